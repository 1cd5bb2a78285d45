import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onset import Segment, Word
from tests.text.driving import read
from tts_service.text.types import TextFormat
from tts_service.tools.say.subtitles import Subtitles


def segment(text, start_ms=0, word_ms=300, timed=True):
    words = tuple(
        Word(match[0], *match.span(), start_ms + i * word_ms, start_ms + (i + 1) * word_ms)
        for i, match in enumerate(re.finditer(r"\S+", text))
    )
    end_ms = words[-1].end_ms
    return Segment(0, text, text, 0, len(text), start_ms, end_ms, 0, words if timed else ())


def render(*segments, is_vtt=False, text_format="written", offset_ms=0):
    subtitles = Subtitles(file := io.BytesIO(), is_vtt, TextFormat(text_format))
    for one in segments:
        subtitles.add(one, offset_ms)
    subtitles.flush()
    return file.getvalue().decode()


def cues(text):
    return [cue.split("\n")[2:] for cue in text.strip("\n").split("\n\n")]


def test_a_cue_is_a_sentence_even_if_it_was_spoken_by_clauses():
    segments = segment("Well then,"), segment("here we are.", 600), segment("Good.", 2000)
    assert render(*segments, offset_ms=3_600_000) == (
        "1\n01:00:00,000 --> 01:00:01,500\nWell then, here we are.\n\n"
        "2\n01:00:02,000 --> 01:00:02,300\nGood.\n\n"
    )


def test_a_long_sentence_is_cut_at_its_commas():
    text = (
        "When the rain had stopped at last, and the streets began to dry, "
        "we walked down to the harbour and watched the boats come in."
    )
    assert cues(render(segment(text))) == [
        ["When the rain had stopped at last,", "and the streets began to dry,"],
        ["we walked down to the harbour", "and watched the boats come in."],
    ]


def test_text_is_never_markup():
    text = segment(r"<b>a</b> --> b &amp; {\an8}")
    assert render(text, is_vtt=True) == (
        "WEBVTT\n\n1\n00:00:00.000 --> 00:00:01.500\n"
        "&lt;b&gt;a&lt;/b&gt; --&gt; b &amp;amp; {\\an8}\n\n"
    )
    [[line]] = cues(render(text))
    assert not re.search(r"<b|</|-->|&amp;|\{\\", line)
    assert line.replace("\N{WORD JOINER}", "") == text.text


def test_a_voice_without_word_timing_and_ssml():
    text = segment("<s>Tom &amp; <emphasis>Jerry</emphasis>.</s>", timed=False)
    assert cues(render(text, text_format="ssml")) == [["Tom & Jerry."]]
    assert "00:00:00,000 --> 00:00:00,900" in render(text, text_format="ssml")


@pytest.mark.parametrize(
    ("text", "text_format", "shown"),
    [
        ("Read [the manual][man] now.", "written", "Read the manual now."),
        ("[![Build](a.svg)](https://x.org/a) passes.", "written", "Build passes."),
        ("The [![Build](a.svg)](https://x.org/a) passes.", "written", "The Build passes."),
        ("Bees [3-5] count (laughs) ~~badly, or~~ well.", "written", "Bees count well."),
        ("# Take the **noon** `ferry_2`[^1] <b>now</b> 🙂", "written", "Take the noon ferry_2 now"),
        ("It is 3 * 4 in C#, or $5.", "written", "It is 3 * 4 in C#, or $5."),
        ("One\0two.", "verbatim", "One two."),
        ("Say ~~this~~ too.", "verbatim", "Say ~~this~~ too."),
    ],
)
def test_silent_markup_is_not_shown(text, text_format, shown):
    [said] = read(text, TextFormat(text_format))
    words = tuple(Word(word.text, word.start, word.end, 0, 1) for word in said.words)
    for timing in words, ():
        one = Segment(0, said.text, said.spoken_text, said.start, said.end, 0, 1, 0, timing)
        assert cues(render(one, text_format=text_format)) == [[shown]]


@pytest.mark.parametrize(
    "text", ["你好，世界。", "¿Qué pasa, «María»?", "مرحبا بالعالم؟", "Ça coûte 3,50 €."]
)
def test_any_language_is_shown_as_written_without_word_timing(text):
    assert cues(render(segment(text, timed=False))) == [[text]]


@given(st.lists(st.text("ab,", min_size=1, max_size=42), min_size=1), st.integers(1, 3000))
def test_every_word_is_shown_once_in_a_readable_cue(words, word_ms):
    shown = cues(render(segment(" ".join(words), word_ms=word_ms)))
    assert [word for cue in shown for line in cue for word in line.split()] == words
    for cue in shown:
        assert len(cue) <= 2
        assert max(map(len, cue)) <= 42
        assert len(" ".join(cue).split()) * word_ms <= 7000
