"""The first few turns: they warm the server, prove that it works, and show how fast it talks."""

from collections.abc import Iterator

from tts_service.tools.bench.plans import closed_loop
from tts_service.tools.bench.runner import run
from tts_service.tools.bench.targets import Failed, Target
from tts_service.tools.bench.timeline import Outcome, listen

TURNS = 4


async def warm_up(target: Target, texts: Iterator[str]) -> float:
    """Returns the characters in a second of speech. Raises `Failed` unless every turn is spoken."""
    characters, audio_s = 0, 0.0
    for _ in range(TURNS):
        (sample,) = (await run(target, closed_loop([next(texts)]))).samples
        if sample.timeline.outcome is not Outcome.SPOKEN:
            raise Failed(sample.timeline.error)
        characters += len(sample.turn.text)
        audio_s += listen(sample.timeline).audio_s
    return characters / audio_s
