"""Measures a voice's word error rate, by Whisper, and its cost on this machine.

The voice is served and called as in production, so the numbers include the text front end.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, BinaryIO

import numpy as np
import regex
from rapidfuzz.distance import Levenshtein

import onset
from tts_service.audio.types import Samples
from tts_service.engines.common.extras import require_extra
from tts_service.errors import SetupError
from tts_service.text.language import primary_subtag

DEFAULT_STEPS = (8, 12, 16, 32)
SENTENCES = (
    "Sure, I can help with that.",
    "Your table is ready by the window.",
    "Would you like me to send the receipt to your phone?",
    "The ferry leaves at noon, so please be at the harbor a little before that.",
    "I found three flights on Friday, and the cheapest one stops in Chicago.",
    "If the light is still blinking after a minute, unplug the router and try again.",
)

# Scripts that put no spaces between words are scored by the character.
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[\w'--\p{Han}]+", regex.V1)


class Whisper:
    """A Whisper speech recognizer, with its own text normalizer."""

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
        """The text's words, normalized so that "twenty dollars" matches "$20"."""
        if language == "en":
            return str(self._processor.tokenizer.normalize(text)).split()
        return list(_WORD.findall(text.casefold().replace("’", "'")))


@dataclass(frozen=True, slots=True)
class Score:
    """The totals over all lines, for one step count."""

    steps: int | None
    words: int
    errors: int
    real_time_factor: float
    first_audio_ms: float
    """The median over the lines."""


def check(
    voice: str,
    lines: Sequence[str] | None,
    language: str | None,
    steps: Sequence[int] | None,
    asr: str,
    cache_dir: Path,
) -> Iterator[Score]:
    """Yields a score for each step count. Without `lines`, it speaks the built-in sentences."""
    from tts_service.server.app import embedded_service  # Slow to import; listing does without.

    whisper = Whisper(asr)
    with embedded_service(voice, cache_dir) as address, onset.Client(address) as client:
        (loaded,) = client.voices()
        language = language or next(iter(loaded.languages), "en")
        if lines is None and primary_subtag(language) != "en":
            raise SetupError(f"The built-in sentences are English. Give --text in {language}.")
        whisper.check_language(primary_subtag(language))
        for count in _step_counts(loaded, steps):
            yield _score(client, whisper, SENTENCES if lines is None else lines, language, count)


def read_lines(file: BinaryIO) -> list[str]:
    try:
        lines = file.read().decode("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise SetupError("The file given as --text is not UTF-8.") from error
    return [line for line in lines if line.strip()]


def _step_counts(voice: onset.Voice, asked: Sequence[int] | None) -> Sequence[int | None]:
    if not asked:
        return sorted({min(count, voice.max_steps) for count in DEFAULT_STEPS} - {0}) or [None]
    if not voice.max_steps:
        raise SetupError(f"{voice.name} has no steps. Leave --steps out.")
    if max(asked) > voice.max_steps:
        raise SetupError(f"{voice.name} takes at most {voice.max_steps} steps, not {max(asked)}.")
    return asked


def _score(
    client: onset.Client, whisper: Whisper, lines: Sequence[str], language: str, steps: int | None
) -> Score:
    rate, primary = whisper.SAMPLE_RATE, primary_subtag(language)
    words = errors = 0
    summaries: list[onset.Finished] = []
    for line in lines:
        events = list(client.stream(line, language=language, steps=steps, sample_rate_hz=rate))
        summaries += (event for event in events if isinstance(event, onset.Finished))
        pcm = b"".join(event.data for event in events if isinstance(event, onset.Audio))
        heard = whisper.transcribe(np.frombuffer(pcm, "<i2") / np.float32(32_768), primary)
        said = whisper.words(line, primary)
        words += len(said)
        errors += Levenshtein.distance(said, whisper.words(heard, primary))
    if not words:
        raise SetupError("The text has no words to check.")
    factor = sum(s.compute_ms for s in summaries) / sum(s.audio_ms for s in summaries)
    return Score(steps, words, errors, factor, median(s.first_audio_ms for s in summaries))
