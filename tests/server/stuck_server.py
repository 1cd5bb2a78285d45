"""`onset`, with voices that never return from the word "freeze".

They raise for the word "fail", and for everything once they have met "die". With
FREEZE_AT_ONCE set, they never return to a slot at all.
"""

import math
import os
import threading
from dataclasses import dataclass, field

from tests.support.never_full import admit_every_turn
from tts_service.cli import main
from tts_service.scheduler.workers import Workers
from tts_service.server import app

has_frozen = threading.Event()


@dataclass
class Faulty:
    voice: object
    words: dict = field(default_factory=dict)
    is_dead: bool = False

    def __getattr__(self, name):
        return getattr(self.voice, name)

    def start(self, synthesis_input):
        job = self.voice.start(synthesis_input)
        self.words[job] = {spoken_word.spoken for spoken_word in synthesis_input.words}
        return job

    def advance(self, jobs, threads=1):
        words = set().union(*(self.words[job] for job in jobs))
        self.is_dead |= "die" in words
        if self.is_dead or "fail" in words:
            raise RuntimeError("no device")
        is_in_slot = threading.current_thread().name.startswith("slot")
        if "freeze" in words or (is_in_slot and os.environ.get("FREEZE_AT_ONCE")):
            has_frozen.set()
            threading.Event().wait()
        return self.voice.advance(jobs)


def give_up_only_once_frozen(workers, stuck_s, give_up=Workers.give_up_on_stuck):
    """On a slow machine, a sound pass could outlast `stuck_s` too."""
    return give_up(workers, stuck_s if has_frozen.is_set() else math.inf)


if __name__ == "__main__":
    admit_every_turn()
    Workers.give_up_on_stuck = give_up_only_once_frozen
    load_voice = app.load_voice
    app.load_voice = lambda *arguments, **flags: Faulty(load_voice(*arguments, **flags))
    main.main()
