"""Shares the slots among turns, so that a new one speaks at once and no listener underruns.

Start at `scheduler.py`, which shows the whole loop. It decides through `room` and `admission` (who
gets in, and when), `edf` (what runs next) and `steps` (at what quality), which read `demand`,
`deadlines` and `costs`. That much is pure. `workers.py` runs it on threads and a real clock.
docs/scheduler.md has the rules.
"""
