"""Drives a front end the way a turn does."""

import re

from tts_service.limits import Limits
from tts_service.text.frontend import TextFrontend
from tts_service.text.types import TextFormat


def open_frontend(text_format=TextFormat.WRITTEN, language="en-US", pronunciations=()):
    return TextFrontend(text_format, language, pronunciations, Limits().for_text())


def drain(frontend, hurry=False):
    return list(iter(lambda: frontend.read(hurry=hurry), None))


def read(pieces, text_format=TextFormat.WRITTEN, language="en-US", pronunciations=(), hurry=False):
    """The segments for a whole text, or for a list of its pieces."""
    frontend = open_frontend(text_format, language, pronunciations)
    segments = []
    for piece in [pieces] if isinstance(pieces, str) else pieces:
        frontend.write(piece)
        segments += drain(frontend, hurry)
    frontend.end()
    segments += drain(frontend, hurry)
    assert frontend.unread == 0
    return segments


def as_tokens(text):
    """Splits text as a language model does: a space goes with the word after it."""
    return re.findall(r"(?s) ?[^\W\d_]{1,6}| ?\d{1,3}|\n+| ?.", text)


def texts(segments):
    return [segment.text for segment in segments]


def speech(segments):
    return " ".join(segment.spoken_text for segment in segments if segment.words)


def words(segments):
    return [word for segment in segments for word in segment.words]
