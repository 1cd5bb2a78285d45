"""`onset`, with voices that never return from the word "freeze"."""

import threading
from dataclasses import dataclass, field

from tts_service.cli import main
from tts_service.server import app


@dataclass
class Freezing:
    voice: object
    frozen: set = field(default_factory=set)

    def __getattr__(self, name):
        return getattr(self.voice, name)

    def start(self, synthesis_input):
        job = self.voice.start(synthesis_input)
        if any(spoken_word.spoken == "freeze" for spoken_word in synthesis_input.words):
            self.frozen.add(job)
        return job

    def advance(self, jobs, threads=1):
        if self.frozen.intersection(jobs):
            threading.Event().wait()
        return self.voice.advance(jobs)


if __name__ == "__main__":
    load_voice = app.load_voice
    app.load_voice = lambda *arguments: Freezing(load_voice(*arguments))
    main.main()
