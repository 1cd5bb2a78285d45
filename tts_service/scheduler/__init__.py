"""Shares the slots among turns, so that a new one speaks at once and no listener runs dry.

`policy` holds the state changes, and decides through `admission`, `picking` and `ordering`. All
of that is pure. `slots` is the shell that runs it. docs/scheduler.md has the rules.
"""
