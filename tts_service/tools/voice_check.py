"""`onset voices check`: how well Whisper understands a voice, and what it costs on this machine.

The voice is served and called as in production, so the figures include the text front end.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any, BinaryIO

import click
import numpy as np
import regex
from rapidfuzz.distance import Levenshtein

from tts_service.audio.types import Samples
from tts_service.cli.options import cache_dir_option, option
from tts_service.engines.common.extras import require_extra
from tts_service.errors import SetupError
from tts_service.text.language import primary_subtag

if TYPE_CHECKING:
    import onset

DEFAULT_STEPS = (8, 12, 16, 32)
SENTENCES = (
    "Sure, I can help with that.",
    "Your table is ready by the window.",
    "Would you like me to send the receipt to your phone?",
    "The ferry leaves at noon, so please be at the harbor a little before that.",
    "I found three flights on Friday, and the cheapest one stops in Chicago.",
    "If the light is still blinking after a minute, unplug the router and try again.",
)

_ROW = "{:<7}{:<21}{:<18}{}"
# Scripts that put no spaces between words are scored by the character.
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\w'--\p{Han}]+", regex.V1)


class Whisper:
    """An independent listener."""

    SAMPLE_RATE = 16_000

    def __init__(self, source: str) -> None:
        require_extra("check", "transformers")
        import transformers

        library: Any = transformers
        library.logging.set_verbosity_error()
        library.logging.disable_progress_bar()
        try:
            self._processor = library.WhisperProcessor.from_pretrained(source)
            self._model = library.WhisperForConditionalGeneration.from_pretrained(
                source, use_safetensors=True
            )
        except Exception as error:  # Its errors for a wrong model are of every kind.
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            raise SetupError(f"Cannot load {source} as a Whisper model: {reason}.") from error
        self._source = source
        self._language_tokens = getattr(self._model.generation_config, "lang_to_id", None)

    def check_language(self, language: str) -> None:
        if f"<|{language}|>" not in (self._language_tokens or ["<|en|>"]):
            raise SetupError(f"{self._source} does not know the language {language!r}.")

    def transcribe(self, samples: Samples, language: str) -> str:
        is_long = len(samples) > self._processor.feature_extractor.n_samples
        features = self._processor(
            samples,
            sampling_rate=self.SAMPLE_RATE,
            truncation=False,
            padding="longest" if is_long else "max_length",
            return_attention_mask=True,
            return_tensors="pt",
        )
        # Past 30 s, Whisper moves on by timestamps. An English-only model takes no language.
        tokens = self._model.generate(
            **features,
            return_timestamps=is_long,
            language=language if self._language_tokens else None,
        )
        return str(self._processor.batch_decode(tokens, skip_special_tokens=True)[0])

    def words(self, text: str, language: str) -> list[str]:
        """In one spelling, so that "twenty dollars" against "$20" is no error."""
        if language == "en":
            return str(self._processor.tokenizer.normalize(text)).split()
        return list(_WORD.findall(text.casefold().replace("’", "'")))


@dataclass(frozen=True, slots=True)
class Trial:
    """One line, spoken and heard."""

    words: int
    errors: int
    summary: "onset.Finished"


def _step_counts(text: str) -> tuple[int, ...]:
    counts = [part.strip() for part in text.split(",")]
    if not all(count.isdecimal() and int(count) for count in counts):
        raise ValueError(f"{text!r} is not a list of step counts such as 8,12,16,32")
    return tuple(map(int, counts))


@click.command(short_help="Measure a voice's word error rate and cost.")
@click.argument("voice")
@option(
    "--text",
    type=click.File("rb"),
    metavar="FILE",
    help="Speak each line of this instead of the built-in English sentences.",
)
@option("--language", metavar="TAG", help="The language of the text. Default: the voice's own.")
@option(
    "--steps",
    type=_step_counts,
    metavar="N,N...",
    show_default=",".join(map(str, DEFAULT_STEPS)),
    help="For a voice with steps: the counts to compare.",
)
@option("--asr", default="openai/whisper-base", metavar="MODEL", help="Whisper's hub id or folder.")
@cache_dir_option
def check(
    voice: str,
    text: BinaryIO | None,
    language: str | None,
    steps: tuple[int, ...] | None,
    asr: str,
    cache_dir: Path,
) -> None:
    """Measure a voice's word error rate and cost, for each step count if it has steps.

    VOICE is anything that `onset serve --voice` takes. The real-time factor is the model's time
    for a second of audio, and first audio is the median over the lines.

    \b
    Examples:
      onset voices check en_US-ljspeech-medium
      onset voices check omnivoice:k2-fsa/OmniVoice --steps 12,16,32
      onset voices check de_DE-thorsten-medium --text german.txt
    """
    # gRPC and the service are slow to import, and listing voices needs neither.
    from onset import Client
    from tts_service.server.embedded import own_service

    lines = _read_lines(text) if text else SENTENCES
    whisper = Whisper(asr)
    with own_service(voice, cache_dir) as address, Client(address) as client:
        (loaded,) = client.voices()
        language = language or next(iter(loaded.languages), "en")
        if not text and primary_subtag(language) != "en":
            raise SetupError(f"The built-in sentences are English. Give --text in {language}.")
        whisper.check_language(primary_subtag(language))
        for row, count in enumerate(_counts_for(loaded, steps)):
            trials = [_try(client, whisper, line, language, count) for line in lines]
            figures = _figures(trials)
            if not row:
                click.echo(_ROW.format("STEPS", "WORD ERRORS", "REAL-TIME FACTOR", "FIRST AUDIO"))
            click.echo(_ROW.format(count or "-", *figures))


def _read_lines(file: BinaryIO) -> list[str]:
    try:
        lines = file.read().decode("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise SetupError("The file given as --text is not UTF-8.") from error
    return [line for line in lines if line.strip()]


def _counts_for(voice: "onset.Voice", asked: Sequence[int] | None) -> Sequence[int | None]:
    if not asked:
        return sorted({min(count, voice.max_steps) for count in DEFAULT_STEPS} - {0}) or [None]
    if not voice.max_steps:
        raise SetupError(f"{voice.name} has no steps. Leave --steps out.")
    if max(asked) > voice.max_steps:
        raise SetupError(f"{voice.name} takes at most {voice.max_steps} steps, not {max(asked)}.")
    return asked


def _try(
    client: "onset.Client", whisper: Whisper, line: str, language: str, steps: int | None
) -> Trial:
    from onset import Audio, Finished

    rate, primary = whisper.SAMPLE_RATE, primary_subtag(language)
    events = list(client.stream(line, language=language, steps=steps, sample_rate_hz=rate))
    pcm = b"".join(event.data for event in events if isinstance(event, Audio))
    (summary,) = (event for event in events if isinstance(event, Finished))
    heard = whisper.transcribe(np.frombuffer(pcm, "<i2") / np.float32(32_768), primary)
    said = whisper.words(line, primary)
    return Trial(len(said), Levenshtein.distance(said, whisper.words(heard, primary)), summary)


def _figures(trials: Sequence[Trial]) -> tuple[str, str, str]:
    words, errors = sum(t.words for t in trials), sum(t.errors for t in trials)
    if not words:
        raise SetupError("The text has no words to check.")
    summaries = [trial.summary for trial in trials]
    factor = sum(s.compute_ms for s in summaries) / sum(s.audio_ms for s in summaries)
    first_audio_ms = median(s.first_audio_ms for s in summaries)
    return (
        f"{errors / words:.1%} ({errors} of {words})",
        f"{factor:.3f}",
        f"{first_audio_ms:.0f} ms",
    )
