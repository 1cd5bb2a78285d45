"""Shares the slots among turns, so that a new one speaks at once and no listener underruns.

Start at `scheduler.py`, which makes every state change and shows the whole loop. It decides
through `admission` (who gets in), `edf` (what runs next) and `steps` (at what quality), which all
read `deadlines` and `costs`. That much is pure. `workers.py` runs it on threads and a real clock.
docs/scheduler.md has the rules.
"""
