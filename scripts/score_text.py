"""Scores the text front end on a file of cases, by sound rather than spelling.

    python scripts/score_text.py tests/text/normalize/en/speak.jsonl

Each line is JSON with `text`, a list of readings to `accept` and, optionally, its `kind`. A case
passes if the front end's words and one accepted reading give the same espeak phonemes, ignoring
only stress, spaces and punctuation. So "4" matches "four", but "two fifty" does not match "two
hundred fifty", and one wrong word fails the whole case.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import TextIO

import click
from piper.phonemize_espeak import EspeakPhonemizer

from tts_service.limits import Limits
from tts_service.text.frontend import TextFrontend
from tts_service.text.types import TextFormat, TextSegment

# Pauses change the sounds beside them, so they go before espeak sees the text.
_PAUSE = re.compile(r"[,;:.!?](?!\w)|(?<=\w)-(?=\w)")
# espeak puts the glide between two vowels, but only where it takes them to be in one phrase.
_NOT_A_SOUND = re.compile(r"[ˈˌʲ\s,;:.!?]")


def read_aloud(text: str, language: str) -> str:
    frontend = TextFrontend(TextFormat.WRITTEN, language, (), Limits().for_text())
    frontend.write(text)
    frontend.end()
    items = iter(frontend.read, None)
    return " ".join(item.spoken_text for item in items if isinstance(item, TextSegment))


def sound(text: str) -> str:
    sentences = _espeak().phonemize("en-us", _PAUSE.sub(" ", text) + " ")
    return _NOT_A_SOUND.sub("", "".join(map("".join, sentences)))


def sounds_right(spoken: str, accepted: list[str]) -> bool:
    return sound(spoken) in map(sound, accepted)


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
            text, accepted = case["text"], case["accept"]
        except (ValueError, KeyError, TypeError) as error:
            message = f"line {number} is not a JSON object with `text` and `accept`"
            raise click.ClickException(message) from error
        spoken = read_aloud(text, language)
        passed = sounds_right(spoken, accepted)
        results[case.get("kind", "other")].append(passed)
        if misses and not passed:
            click.echo(f"written  {text!r}\nspoken   {spoken}\nwanted   {accepted[0]}\n")
    if not results:
        raise click.ClickException(f"{cases.name} holds no cases")
    click.echo("\n".join(_table(results)))


if __name__ == "__main__":
    main()
