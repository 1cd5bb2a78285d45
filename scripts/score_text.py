"""Scores the text front end on a file of cases, by sound rather than spelling.

    python scripts/score_text.py tests/text/normalize/en/speak.jsonl

Each line is JSON with `text`, a list of readings to `accept` and, optionally, its `kind`. A case
passes if the front end's words and one accepted reading give the same espeak phonemes, ignoring
only stress, spaces and punctuation. So "4" matches "four", but "two fifty" does not match "two
hundred fifty", and one wrong word fails the whole case. A reading may give a word as /IPA/.

A case may have a `word` and a list of `ipa` in place of `accept`. It passes if the phonemes that an
English voice is given for that word differ from one of those only in weak vowels.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any, TextIO

import click
from piper.phonemize_espeak import EspeakPhonemizer

from tts_service.engines.common.phonemes.hints import sounds_alike
from tts_service.engines.common.phonemes.ipa import normalize_ipa
from tts_service.engines.common.phonemes.transcribers import EspeakTranscriber
from tts_service.limits import Limits
from tts_service.text.frontend import TextFrontend
from tts_service.text.types import SpokenWord, TextFormat, TextSegment

# Pauses change the sounds beside them, so they go before espeak sees the text.
_PAUSE = re.compile(r"[,;:.!?](?!\w)|(?<=\w)-(?=\w)")
# espeak puts the glide between two vowels, but only where it takes them to be in one phrase.
_NOT_A_SOUND = re.compile(r"[ˈˌʲ\s,;:.!?]")


def read_aloud(text: str, language: str) -> list[TextSegment]:
    frontend = TextFrontend(TextFormat.WRITTEN, language, (), Limits().for_text())
    frontend.write(text)
    frontend.end()
    return [item for item in iter(frontend.read, None) if isinstance(item, TextSegment)]


def phonemes_at(segments: list[TextSegment], start: int, end: int, voice: str) -> str:
    """The phonemes that a voice is given for the words that overlap a span of the text."""
    found = []
    for segment in segments:
        said = EspeakTranscriber(voice).transcribe([word.spoken_word for word in segment.words])
        for word, (first, last) in zip(segment.words, said.spans, strict=True):
            if word.start < end and start < word.end:
                found.append(said.symbols[first:last])
    return " ".join(found)


def judge(case: dict[str, Any], language: str) -> tuple[bool, str]:
    """Whether the case passes, and what was said."""
    segments = read_aloud(case["text"], language)
    if "word" not in case:
        spoken = " ".join(segment.spoken_text for segment in segments)
        words = [word.spoken_word for segment in segments for word in segment.words]
        return any(_is_reading(words, reading) for reading in case["accept"]), spoken
    word = re.search(rf"\b{re.escape(case['word'])}\b", case["text"])
    if not word:
        raise click.ClickException(f"{case['word']!r} is not in {case['text']!r}")
    said = phonemes_at(segments, *word.span(), "en" if language == "en-GB" else "en-us")
    wanted = (ipa.replace("r", "ɹ") for ipa in case["ipa"])
    return any(sounds_alike(said, normalize_ipa(ipa)) for ipa in wanted), said


def sound(text: str) -> str:
    sentences = _espeak().phonemize("en-us", _PAUSE.sub(" ", text) + " ")
    return _NOT_A_SOUND.sub("", "".join(map("".join, sentences)))


def _is_reading(words: list[SpokenWord], reading: str) -> bool:
    """Whether the words sound like the reading. A hint counts unless both have its word."""
    ours = [
        SpokenWord(word.spoken, hint=word.hint)
        if word.hint and word.hint.word.lower() not in reading.lower()
        else SpokenWord(word.spoken)
        for word in words
    ]
    if not any(word.hint for word in ours):
        return sound(" ".join(word.spoken for word in words)) == sound(reading)
    theirs = [
        SpokenWord(word, ipa=word if word.startswith("/") else "")
        for word in _PAUSE.sub(" ", reading).split()
    ]
    said = (EspeakTranscriber("en-us").transcribe(side).symbols for side in (ours, theirs))
    return len({_NOT_A_SOUND.sub("", phonemes) for phonemes in said}) == 1


@cache
def _espeak() -> EspeakPhonemizer:
    return EspeakPhonemizer()


def _table(results: dict[str, list[bool]]) -> Iterator[str]:
    everything = [passed for kind in results.values() for passed in kind]
    for kind, passes in [*sorted(results.items()), ("all", everything)]:
        yield f"{kind:<16}{sum(passes):>5} of {len(passes):<5}{sum(passes) / len(passes):>7.1%}"


@click.command(help=__doc__)
@click.argument("cases", type=click.File(encoding="utf-8"))
@click.option("--language", default="en-US", show_default=True, help="BCP 47 tag of the cases.")
@click.option("--misses", is_flag=True, help="Also print each case that fails.")
def main(cases: TextIO, language: str, misses: bool) -> None:
    results: dict[str, list[bool]] = defaultdict(list)
    for number, line in enumerate(cases, 1):
        if not line.strip():
            continue
        try:
            case = json.loads(line)
            text, accepted = case["text"], case["ipa" if "word" in case else "accept"]
        except (ValueError, KeyError, TypeError) as error:
            message = f"line {number} is not a JSON object with `text` and `accept`"
            raise click.ClickException(message) from error
        passed, spoken = judge(case, language)
        results[case.get("kind", "other")].append(passed)
        if misses and not passed:
            click.echo(f"written  {text!r}\nspoken   {spoken}\nwanted   {accepted[0]}\n")
    if not results:
        raise click.ClickException(f"{cases.name} holds no cases")
    click.echo("\n".join(_table(results)))


if __name__ == "__main__":
    main()
