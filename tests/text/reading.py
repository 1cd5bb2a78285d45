"""Drives a reader the way a turn does."""

import re

from tts_service.text import Reader
from tts_service.values import TextFormat


def drain(reader, hurry=False):
    return list(iter(lambda: reader.read(hurry=hurry), None))


def read(pieces, text_format=TextFormat.WRITTEN, language="en-US", pronunciations=(), hurry=False):
    """The passages for a whole text, or for a list of its pieces."""
    reader = Reader(text_format, language, pronunciations)
    passages = []
    for piece in [pieces] if isinstance(pieces, str) else pieces:
        reader.write(piece)
        passages += drain(reader, hurry)
    reader.end()
    passages += drain(reader, hurry)
    assert reader.unread == 0
    return passages


def as_tokens(text):
    """Cuts text as a language model does: a space goes with the word after it."""
    return re.findall(r"(?s) ?[^\W\d_]{1,6}| ?\d{1,3}|\n+| ?.", text)


def texts(passages):
    return [passage.text for passage in passages]


def speech(passages):
    return " ".join(passage.spoken_text for passage in passages if passage.words)


def words(passages):
    return [word for passage in passages for word in passage.words]
