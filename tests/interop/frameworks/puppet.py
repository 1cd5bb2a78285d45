"""What the programs that a test directs have in common: a command loop, and a clock that it owns.

Both frameworks time their words and their timeouts by the wall clock. While a turn is spoken, the
clock here moves only as its audio is played, so a slow machine changes nothing.
"""

import asyncio
import base64
import json
import re
import sys
import time
from contextlib import contextmanager

STEP_S = 0.01
_LOOP_TURNS_PER_STEP = 10


class Clock:
    def __init__(self):
        self._real, self._offset, self._stopped_at = time.monotonic, 0.0, None
        epoch = time.time() - time.monotonic()
        time.monotonic = self.now
        time.monotonic_ns = lambda: round(self.now() * 1e9)
        time.time = lambda: epoch + self.now()

    def now(self):
        return self._offset + (self._stopped_at or self._real())

    @contextmanager
    def stopped(self):
        self._stopped_at = self._real()
        try:
            yield
        finally:
            self._offset -= self._real() - self._stopped_at
            self._stopped_at = None

    async def step(self, seconds=STEP_S):
        """Moves the clock on, and lets whatever that wakes run."""
        self._offset += seconds
        for _ in range(_LOOP_TURNS_PER_STEP):
            await asyncio.sleep(0)


def made_by(code):
    exec(code, made := {})
    return made["tts"]


def tokens(text):
    """Cuts text as a language model does, also inside a number."""
    return re.findall(r"\s*(?:\w+|\W)", text)


def encoded(audio):
    return base64.b64encode(audio).decode()


def obey(*scenarios):
    """Runs the scenario that each line of input names, and prints the report that it yields.

    The scenario's connections stay open until the next line, so that the test can see what the
    client has told the server by then.
    """
    by_name = {scenario.__name__: scenario for scenario in scenarios}

    async def run(scenario, **arguments):
        async for report in by_name[scenario](**arguments):
            print(json.dumps(report), flush=True)
            await asyncio.to_thread(sys.stdin.readline)
        print("null", flush=True)

    while line := sys.stdin.readline():
        asyncio.run(run(**json.loads(line)))
