"""What the adapters for other vendors' protocols share."""
