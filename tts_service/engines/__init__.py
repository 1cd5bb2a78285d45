"""Engines turn a script into audio, one short quantum at a time."""
