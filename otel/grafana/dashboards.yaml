apiVersion: 1

providers:
  - name: Onset
    type: file
    options:
      path: /etc/grafana/dashboards
