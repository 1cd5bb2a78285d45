global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  # A container cannot reach a server that listens on the host's loopback, so Onset pushes to the
  # collector. Where Prometheus can reach it, name its HTTP port here instead.
  - job_name: onset
    honor_labels: true
    static_configs:
      - targets: [collector:8889]
