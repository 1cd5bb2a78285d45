"""Piper's voices: finding and reading their files, to run them on the VITS engine."""
