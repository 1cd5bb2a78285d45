"""The applications behind `onset serve` and `onset gateway`.

`app` and the modules that it imports load the speech service. `gateway` and the modules that it
imports (`addresses`, `shutdown`, `logs`, `otel`) load no model code.
"""
