"""The application that `onset serve` runs: listeners, TLS, shutdown, logs and telemetry."""
