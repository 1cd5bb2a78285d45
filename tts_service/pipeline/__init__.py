"""One turn, from text in to events out."""
