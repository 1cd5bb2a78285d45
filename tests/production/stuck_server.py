"""`onset`, with voices that never return from the word "freeze"."""

import threading
from dataclasses import dataclass, field

from tts_service.cli import main, service


@dataclass
class Freezing:
    voice: object
    frozen: set = field(default_factory=set)

    def __getattr__(self, name):
        return getattr(self.voice, name)

    def start(self, script):
        job = self.voice.start(script)
        if any(saying.spoken == "freeze" for saying in script.sayings):
            self.frozen.add(job)
        return job

    def advance(self, jobs):
        if self.frozen.intersection(jobs):
            threading.Event().wait()
        return self.voice.advance(jobs)


if __name__ == "__main__":
    load_voice = service.load_voice
    service.load_voice = lambda *arguments: Freezing(load_voice(*arguments))
    main.main()
