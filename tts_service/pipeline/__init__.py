"""One turn, from text in to events out. `state.py` explains it, and `driver.py` runs it."""
