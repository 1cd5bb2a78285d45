"""The `onset` command, but a file in $PLANTED that is named for a stage makes it slow, once.

The delay is a jump of the service's clock, longer than a test may run. So no slow machine can be
mistaken for it.
"""

import os
import time
from pathlib import Path

from tests.support.never_full import admit_every_turn

DELAY_MS = 1_000_000
FAULT = "fault"

delays = []


def is_planted(name):
    try:
        Path(os.environ["PLANTED"], name).unlink()
    except FileNotFoundError:
        return False
    return True


def slow_down(stage, owner, name, when=lambda *_: True):
    original = getattr(owner, name)

    def slowed(*arguments, **keywords):
        if when(*arguments) and is_planted(stage):
            delays.append(DELAY_MS / 1000)
        if stage == "server.synth" and is_planted(FAULT):
            raise RuntimeError("a planted fault")
        return original(*arguments, **keywords)

    setattr(owner, name, slowed)


def main():
    from tts_service.telemetry import timings

    timings.now = lambda: time.monotonic() + sum(delays)  # Before other modules import it.
    admit_every_turn()
    from tts_service.audio.encoder import Encoder
    from tts_service.cli import main as command
    from tts_service.engines.vits.job import VitsVoice
    from tts_service.pipeline.events import Audio
    from tts_service.rpc import requests, responses
    from tts_service.scheduler.workers import Workers
    from tts_service.text.frontend import TextFrontend

    slow_down("server.recv", requests, "read_config")
    slow_down("server.text", TextFrontend, "read")
    slow_down("server.queue", Workers, "_run_in_slot")
    slow_down("server.synth", VitsVoice, "advance")
    slow_down("server.encode", Encoder, "encode")
    slow_down("server.send", responses, "stream_response", lambda event: isinstance(event, Audio))
    command.main()


if __name__ == "__main__":
    main()
