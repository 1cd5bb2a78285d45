"""Speaks a source's turns, one after another, into one output."""

import os
import signal
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

import onset
from tts_service.limits import Limits
from tts_service.text.language import covers
from tts_service.text.types import TextFormat
from tts_service.tools.say.outputs import EncodedOutput, open_atomic, open_audio
from tts_service.tools.say.sources import Source
from tts_service.tools.say.speakers import open_speakers
from tts_service.tools.say.subtitles import Subtitles

RETRIES = 6
"""About five seconds of retries, for a server that is busy or restarting."""
PROGRESS_AFTER_S = 2


@dataclass(frozen=True, slots=True)
class SaySettings:
    options: onset.Options
    output: Path | None
    """None: the speakers."""
    audio_format: str | None
    sample_rate: int | None
    subtitles: Path | None
    trace: bool
    embedded_voice: str | None
    """The voice to load when there is no server."""
    cache_dir: Path
    pronunciations: Path | None = None


def say(source: Source, settings: SaySettings, client: onset.Client | None) -> None:
    """Speaks through `client`, or else through a service that it starts in this process."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that partial files are removed.
    # The outputs open first, so that a mistake in them shows before a service's slow start.
    with ExitStack() as stack:
        subtitles = None
        if path := settings.subtitles:
            is_vtt = path.suffix.lower() == ".vtt"
            text_format = TextFormat(settings.options["text_format"] or "written")
            subtitles = Subtitles(stack.enter_context(open_atomic(path)), is_vtt, text_format)
        output = stack.enter_context(
            open_audio(settings.output, settings.audio_format, settings.sample_rate or 0)
            if settings.output
            else open_speakers()
        )
        stack.enter_context(_telemetry(settings.trace))
        options = settings.options
        if client is None:
            from tts_service.server.app import embedded_service  # Slow to import.

            service = embedded_service(
                settings.embedded_voice, settings.cache_dir, settings.pronunciations
            )
            client = stack.enter_context(
                onset.Client(stack.enter_context(service), retries=RETRIES)
            )
        elif settings.pronunciations:
            entries = _entries_for(client, options, settings.pronunciations)
            options = options | {"pronunciations": entries}
        _speak(client, options, source, output, subtitles)


def _entries_for(
    client: onset.Client, options: onset.Options, path: Path
) -> list[onset.Pronunciation]:
    """The entries of a file that suit a server's voice, to send as each request's own."""
    from tts_service.server.pronunciation_file import pronunciation_file  # Slow to import.

    entries = pronunciation_file(path, Limits()).read().entries
    name = (options.get("voice") or "").partition("#")[0]
    voice = next((each for each in client.voices() if name in ("", each.name)), None)
    if voice is None:
        return []  # The turn's own error will list the voices.
    language = options.get("language") or next(iter(voice.languages), "en-US")
    return [
        onset.Pronunciation(each.written, each.spoken or None, each.ipa or None, each.match_case)
        # The last of equal entries wins, so the most specific language goes last.
        for each in sorted(entries, key=lambda each: len(each.language))
        if covers(each.language, language) and (voice.takes_ipa or not each.ipa)
    ]


def _telemetry(trace: bool) -> AbstractContextManager[None]:
    if not trace and not any(name.startswith("OTEL_EXPORTER_OTLP_") for name in os.environ):
        return nullcontext()
    # Slow to import.
    from tts_service.server.otel import exporting_telemetry
    from tts_service.tools.say.waterfall import Waterfall

    return exporting_telemetry("onset-say", Waterfall() if trace else None)


def _speak(
    client: onset.Client,
    options: onset.Options,
    source: Source,
    output: EncodedOutput,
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
                        segment = event
                        if subtitles and segment.end_ms:
                            subtitles.add(segment, offset_ms)
                    case onset.SegmentEnd() if subtitles:
                        subtitles.add(replace(segment, end_ms=event.end_ms), offset_ms)
                    case onset.Audio():
                        samples += len(event.data) // 2
                        output.write(event.data, sample_rate)
            if subtitles:
                subtitles.flush()
