"""Drives a front end the way a turn does, and checks what it returns."""

import re
import unicodedata
from itertools import pairwise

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


def split_randomly(text, random):
    """Splits text at random: into characters, or into pieces of about four."""
    edges = sorted(random.sample(range(len(text)), random.choice([len(text), len(text) // 4])))
    return [text[start:end] for start, end in pairwise([0, *edges, len(text)])]


def check_segments(segments, text):
    position = 0
    for segment in segments:
        assert position <= segment.start < segment.end
        assert segment.text == text[segment.start : segment.end]
        assert segment.words or segment.pause_ms is not None
        assert len(segment.spoken_text) <= 400 or len(segment.words) == 1
        position = segment.start
        for word in segment.words:
            assert position <= word.start < word.end <= segment.end
            assert word.text == text[word.start : word.end]
            check_spoken_word(word.spoken_word)
            position = word.end
        position = segment.end


def check_spoken_word(spoken_word):
    assert spoken_word.spoken
    assert spoken_word.spoken == spoken_word.spoken.strip()
    assert spoken_word.punctuation in ("", *",;:.?!")
    assert not {"Cc", "Cs"} & {
        unicodedata.category(c) for c in spoken_word.spoken + spoken_word.ipa
    }
    assert not set(spoken_word.spoken) & set("[]|")


def frontend_with(text, language="en-US"):
    frontend = open_frontend(TextFormat.WRITTEN, language)
    frontend.write(text)
    return frontend
