"""Code that more than one engine uses."""
