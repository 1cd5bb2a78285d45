"""The verbalizer: turns a clause's tokens into spoken words, each with its mark and offsets."""

from dataclasses import replace
from textwrap import wrap

import regex

from tts_service.text.normalize.protocol import Normalizer
from tts_service.text.romanize import romanize
from tts_service.text.tokens import (
    LONGEST_SPOKEN,
    AlignedWord,
    Clause,
    Token,
    intonation_mark,
    is_full_stop,
    spoken_length,
)
from tts_service.text.types import SpokenWord, WrittenWord

_LONGEST_RUN = 50

# Engines read brackets and bars as phonemes or control tokens.
_UNSAFE = regex.compile(r"[\[\]{}()|\"]|<(?=\S)|(?<=\S)>")
_ENDLESS = regex.compile(rf"[\p{{Latin}}\d]{{{_LONGEST_RUN}}}(?=\S)")


def verbalize(
    clause: Clause, normalizer: Normalizer, text: str, offset: int, in_latin: bool
) -> list[AlignedWord]:
    """The clause's spoken words. `text` is the turn's text from `offset` on.

    A silent token gives no word: its punctuation goes to the word before it. With `in_latin`,
    words in other scripts are transliterated or silent.
    """
    words: list[AlignedWord] = []
    forms = normalizer.normalize(clause.context + clause.tokens)[len(clause.context) :]
    last_of_sentence = clause.tokens[-1] if is_full_stop(clause.ending) else None
    for token, form in zip(clause.tokens, forms, strict=True):
        is_last = token is last_of_sentence
        mark = intonation_mark(token.trail, ends_sentence=is_last)
        ipa = token.substitute.ipa if token.substitute else ""
        spoken = _safe(romanize(form.text) if in_latin and not ipa else form.text)
        if words and _opens_aside(token):
            words[-1] = _with_mark(words[-1], ",")
        if not spoken:
            if words:
                mark = mark or intonation_mark(token.core, ends_sentence=is_last)
                words[-1] = replace(_with_mark(words[-1], mark), outer_end=token.outer_end)
            continue
        end = token.end
        if form.owns_period and text.startswith(".", end - offset):
            end += 1
        if form.is_as_written and token.trail.startswith(".") and not (mark or is_last):
            spoken += "."  # The voice's own rules read "z.B." and "3. Oktober".
        spoken_word = SpokenWord(spoken, mark, ipa, form.hint)
        word = WrittenWord(text[token.start - offset : end - offset], token.start, end, spoken_word)
        words += _in_parts(AlignedWord(word, token.outer_start, token.outer_end, token.prosody))
    if words:
        last = _with_mark(words[-1], ".") if clause.adds_stop else words[-1]
        words[-1] = replace(last, ending=clause.ending)
    return words


def _safe(spoken: str) -> str:
    """The words without characters that an engine would misread, and with endless runs split."""
    if len(spoken) <= _LONGEST_RUN and spoken.isalpha():
        return spoken
    return " ".join(_ENDLESS.sub(r"\g<0> ", _UNSAFE.sub(" ", spoken)).split()).strip("' ")


def _opens_aside(token: Token) -> bool:
    """Whether a dash or bracket opens an aside here. The one in "(415) 555-0163" does not."""
    return "—" in token.lead or ("(" in token.lead and not (token.core.isdigit() and token.trail))


def _with_mark(aligned: AlignedWord, mark: str) -> AlignedWord:
    spoken_word = aligned.word.spoken_word
    if spoken_word.punctuation or not mark:
        return aligned
    return replace(
        aligned, word=replace(aligned.word, spoken_word=replace(spoken_word, punctuation=mark))
    )


def _in_parts(aligned: AlignedWord) -> list[AlignedWord]:
    """The word, split if it is too long for one segment, as a hundred digits are."""
    word, spoken_word = aligned.word, aligned.word.spoken_word
    length = spoken_length(spoken_word.spoken)
    if length < LONGEST_SPOKEN or spoken_word.ipa:
        return [aligned]
    lines = wrap(spoken_word.spoken, LONGEST_SPOKEN // 2 * len(spoken_word.spoken) // length)
    if len(lines) > len(word.text):
        return [aligned]
    parts = []
    for index, line in enumerate(lines):
        first, last = (len(word.text) * edge // len(lines) for edge in (index, index + 1))
        start, end = word.start + first, word.start + last
        mark = spoken_word.punctuation if end == word.end else ""
        part = WrittenWord(word.text[first:last], start, end, SpokenWord(line, mark))
        outer_start = start if index else aligned.outer_start
        parts.append(
            AlignedWord(
                part, outer_start, aligned.outer_end if end == word.end else end, aligned.prosody
            )
        )
    return parts
