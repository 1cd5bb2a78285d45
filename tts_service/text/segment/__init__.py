"""Splits text into tokens, clauses and segments as it arrives."""
