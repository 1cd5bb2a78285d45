"""Turns a voice's samples into the bytes that a client asked for."""
