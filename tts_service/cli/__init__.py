"""The `onset` command: the only code that reads settings and wires the parts together."""
