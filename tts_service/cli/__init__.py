"""The `onset` command. It parses flags into settings, and calls into `server` or `tools`."""
