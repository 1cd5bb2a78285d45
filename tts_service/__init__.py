"""The Onset service. Internal: only the `onset` command and the contract are stable."""
