# Somewhere to look at traces and metrics: docker compose -f otel/compose.yaml up
# Nothing here has a password or outlives its container, so every port stays on loopback.
name: onset-otel

services:
  collector:
    image: otel/opentelemetry-collector:0.165.0
    volumes:
      - ./collector.yaml:/etc/otelcol/config.yaml:ro
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    depends_on: [jaeger]

  jaeger:
    image: jaegertracing/jaeger:2.23.0
    ports:
      - 127.0.0.1:16686:16686

  prometheus:
    image: prom/prometheus:v3.15.0
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yaml:/etc/prometheus/alerts.yaml:ro
    ports:
      - 127.0.0.1:9090:9090

  grafana:
    image: grafana/grafana:13.3.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/onset.json
    volumes:
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/onset.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/onset.yaml:ro
      - ./grafana/onset.json:/etc/grafana/dashboards/onset.json:ro
    ports:
      - 127.0.0.1:3000:3000
    depends_on: [prometheus]
