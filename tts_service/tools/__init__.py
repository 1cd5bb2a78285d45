"""Applications that use the service."""
