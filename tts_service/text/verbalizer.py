"""Gives each token of a clause its spoken form and the mark that follows it."""

from dataclasses import dataclass, replace
from textwrap import wrap

import regex

from tts_service.text.normalize import en
from tts_service.text.tokens import Clause, Prosody, Token, is_full_stop
from tts_service.text.types import Ending, SpokenWord, WrittenWord

LONGEST_SPOKEN = 400
_LONGEST_RUN = 50

# Engines read brackets and bars as phonemes or control tokens.
_UNSAFE = regex.compile(r"[\[\]{}()|\"]|<(?=\S)|(?<=\S)>")
_ENDLESS = regex.compile(rf"[\p{{Latin}}\d]{{{_LONGEST_RUN}}}(?=\S)")
_SOFT_PAUSE = regex.compile(r"\.\.|[-–—|()]")
_MARK = regex.compile(r"[?!]|[,;:]|(?<!\.)\.(?!\.)")


@dataclass(frozen=True, slots=True)
class AlignedWord:
    """A word, with what a segment needs to know to end after it."""

    word: WrittenWord
    outer_start: int
    outer_end: int
    prosody: Prosody
    ending: Ending | None = None
    """Set on the last word of a clause."""


class Verbalizer:
    def __init__(self, language: str, *, normalizes: bool) -> None:
        self._language = language
        self._normalizes = normalizes

    def say(self, clause: Clause, text: str, offset: int) -> list[AlignedWord]:
        """`text` is the turn's text from `offset` on."""
        said: list[AlignedWord] = []
        ends_sentence = is_full_stop(clause.ending)
        for token, reading in zip(clause.tokens, self._read(clause), strict=True):
            is_last = ends_sentence and token is clause.tokens[-1]
            mark = _mark(token.trail, is_last=is_last)
            spoken = _safe(reading.spoken)
            if said and _opens_aside(token):
                said[-1] = _with_mark(said[-1], ",")
            if not spoken:
                if said:
                    last = _with_mark(said[-1], mark or _mark(token.core, is_last=is_last))
                    said[-1] = replace(last, outer_end=token.outer_end)
                continue
            end = token.end
            if not reading.keeps_period and text.startswith(".", end - offset):
                end += 1
            if not (self._normalizes or mark or is_last) and token.trail.startswith("."):
                spoken += "."  # The voice's own rules read "z.B." and "3. Oktober".
            spoken_word = SpokenWord(spoken, mark, token.substitute.ipa if token.substitute else "")
            word = WrittenWord(
                text[token.start - offset : end - offset], token.start, end, spoken_word
            )
            said += _in_parts(AlignedWord(word, token.outer_start, token.outer_end, token.prosody))
        if said:
            last = _with_mark(said[-1], ".") if clause.adds_stop else said[-1]
            said[-1] = replace(last, ending=clause.ending)
        return said

    def _read(self, clause: Clause) -> list[en.Reading]:
        if not self._normalizes:
            return [en.Reading(_as_written(token), True) for token in clause.tokens]
        tokens = clause.context + clause.tokens
        groups = [_for_normalizer(token) for token in tokens]
        parts = iter(en.normalize([part for group in groups for part in group], self._language))
        readings = []
        for token, group in zip(tokens, groups, strict=True):
            own = [next(parts) for _ in group]
            if token.substitute and token.substitute.is_spoken_form:
                readings.append(en.Reading(token.substitute.text, True))
            elif len(own) == 1:
                readings.append(own[0])
            else:
                marks = [_mark(part[-1], is_last=False) for part in group[:-1]] + [""]
                spoken = " ".join(part.spoken + mark for part, mark in zip(own, marks, strict=True))
                readings.append(en.Reading(spoken, own[-1].keeps_period))
        return readings[len(clause.context) :]


def _as_written(token: Token) -> str:
    if token.substitute:
        return token.substitute.text
    return "" if token.core in ("-", "–") else token.core


def _for_normalizer(token: Token) -> list[str]:
    substitute = token.substitute
    core = substitute.text if substitute and not substitute.is_spoken_form else token.core
    trail = token.trail.replace("|", ",")  # A table's bar may touch the word.
    return f"{token.lead}{core}{trail}".split() or [""]


def _safe(spoken: str) -> str:
    if len(spoken) <= _LONGEST_RUN and spoken.isalpha():
        return spoken
    return " ".join(_ENDLESS.sub(r"\g<0> ", _UNSAFE.sub(" ", spoken)).split()).strip("' ")


def _mark(trail: str, *, is_last: bool) -> str:
    """A period counts only at the end of a sentence: elsewhere it is an abbreviation's."""
    if not trail:
        return ""
    marks = _MARK.findall(trail)
    if mark := next((mark for mark in marks if mark != "."), ""):
        return str(mark)
    if is_last:
        return "." if marks or _SOFT_PAUSE.search(trail) else ""
    return "," if _SOFT_PAUSE.search(trail) else ""


def _opens_aside(token: Token) -> bool:
    """A bracket before a figure, as in "(415) 555-0163", is no aside."""
    return "—" in token.lead or ("(" in token.lead and not (token.core.isdigit() and token.trail))


def _with_mark(said: AlignedWord, mark: str) -> AlignedWord:
    spoken_word = said.word.spoken_word
    if spoken_word.punctuation or not mark:
        return said
    return replace(
        said, word=replace(said.word, spoken_word=replace(spoken_word, punctuation=mark))
    )


def _in_parts(said: AlignedWord) -> list[AlignedWord]:
    """Share out a word that is too long for one segment, such as a hundred digits."""
    word, spoken_word = said.word, said.word.spoken_word
    if len(spoken_word.spoken) < LONGEST_SPOKEN or spoken_word.ipa:
        return [said]
    lines = wrap(spoken_word.spoken, LONGEST_SPOKEN // 2)
    if len(lines) > len(word.text):
        return [said]
    parts = []
    for index, line in enumerate(lines):
        first, last = (len(word.text) * edge // len(lines) for edge in (index, index + 1))
        start, end = word.start + first, word.start + last
        mark = spoken_word.punctuation if end == word.end else ""
        part = WrittenWord(word.text[first:last], start, end, SpokenWord(line, mark))
        outer_start = start if index else said.outer_start
        parts.append(
            AlignedWord(part, outer_start, said.outer_end if end == word.end else end, said.prosody)
        )
    return parts
