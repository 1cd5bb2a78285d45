# For the Prometheus Operator, which ignores the pods' prometheus.io annotations.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: onset
  labels:
    # Must match your Prometheus's podMonitorSelector. kube-prometheus-stack wants its release's name.
    release: kube-prometheus-stack
spec:
  selector:
    matchExpressions:
      - key: app.kubernetes.io/name
        operator: In
        values: [onset-speech, onset-gateway]
  podMetricsEndpoints:
    - port: http
      interval: 30s
