"""Speaks one turn after another into one output."""

from tqdm import tqdm

import onset
from tts_service.tools.say.outputs import Output
from tts_service.tools.say.sources import Source
from tts_service.tools.say.subtitles import Subtitles

PROGRESS_AFTER_S = 2


def speak(
    client: onset.Client,
    options: onset.Options,
    source: Source,
    output: Output,
    subtitles: Subtitles | None,
) -> None:
    samples = sample_rate = characters = 0
    with tqdm(
        total=source.characters,
        unit="char",
        unit_scale=True,
        delay=PROGRESS_AFTER_S,
        leave=False,
        disable=None if source.characters else True,  # None: unless stderr is a terminal.
    ) as progress:
        for text in source.turns:
            for event in client.stream(text, **options):
                match event:
                    case onset.Started():
                        sample_rate = event.sample_rate_hz
                        offset_ms, characters = samples * 1000 // sample_rate, int(progress.n)
                        output.write(b"", sample_rate)
                    case onset.Segment():
                        progress.update(characters + event.text_end - progress.n)
                        if subtitles:
                            subtitles.add(event, offset_ms)
                    case onset.Audio():
                        samples += len(event.data) // 2
                        output.write(event.data, sample_rate)
            if subtitles:
                subtitles.flush()
