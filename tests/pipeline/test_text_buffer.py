"""When a turn's text is released."""

import math

import pytest

from tts_service.errors import TurnError
from tts_service.limits import Limits
from tts_service.pipeline.text_buffer import HURRY_S, TextBuffer
from tts_service.text.types import FlushPoint
from tts_service.tools.simulation import options

PLENTY = math.inf


def buffer(*pieces, by_clause=False, limits=None, **config):
    text = TextBuffer(options(**config), limits or Limits(), by_clause, now=0)
    for piece in pieces:
        text.write(piece, now=0)
    return text


def test_a_sentence_is_released_when_the_next_begins():
    text = buffer("Let me check. One")
    assert text.read(0, PLENTY).text == "Let me check."
    assert text.read(0, PLENTY) is None
    assert text.unread == len("One")


def test_held_text_is_released_once_the_writer_is_idle():
    text = buffer("One moment ", idle_flush_ms=500)
    text.write("please ", now=0.25)
    assert text.read(0.5, PLENTY) is None
    assert text.next_timer(0.5, PLENTY) == 0.75
    assert text.read(0.75, PLENTY).text == "One moment please"
    assert text.next_timer(0.75, PLENTY) == math.inf


def test_an_idle_flush_of_zero_never_releases():
    text = buffer("One moment ", idle_flush_ms=0)
    assert (text.read(1e6, PLENTY), text.next_timer(1e6, PLENTY)) == (None, math.inf)


def test_a_clause_is_released_only_when_the_listener_is_about_to_underrun():
    text = buffer("If you have a ", "moment to spare, ", "and", idle_flush_ms=0)
    assert text.read(0, ahead_s=2) is None
    assert text.next_timer(0, ahead_s=2) == 2 - HURRY_S
    assert text.read(2 - HURRY_S, HURRY_S).text == "If you have a moment to spare,"


def test_a_block_of_text_gets_a_moment_for_its_end_to_arrive():
    text = buffer("If you have a moment to spare, do call")
    assert text.read(0, ahead_s=0) is None
    assert text.next_timer(0, ahead_s=0) == 0.01
    text.end()
    assert text.read(0.001, ahead_s=0).text == "If you have a moment to spare, do call"


def test_a_voice_that_takes_clauses_gets_clauses():
    text = buffer("If you can wait, we will call you.", by_clause=True)
    text.end()
    assert text.read(0, PLENTY).text == "If you can wait,"
    assert text.unread >= len("we will call you.")
    assert text.read(0, PLENTY).text == "we will call you."
    assert (text.read(0, PLENTY), text.is_drained) == (None, True)


def test_a_flush_point_follows_the_text_before_it():
    text = buffer("One second")
    text.flush(0)
    assert (text.read(0, PLENTY).text, text.read(0, PLENTY)) == ("One second", FlushPoint(10))


def test_a_long_silent_stretch_is_read_a_little_at_a_time():
    text = buffer(" " * 5000 + "Hello.")
    text.end()
    assert text.read(0, PLENTY) is None
    assert (text.is_preparing, text.next_timer(7, PLENTY)) == (True, 7)
    while (segment := text.read(0, PLENTY)) is None:
        assert text.is_preparing
    assert segment.text == "Hello."


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda text: text.write("Too long.", 0), "too many characters"),
        (lambda text: [text.flush(0) for _ in range(9)], "too many flushes"),
        (lambda text: (text.end(), text.write("a", 0)), "text came after end"),
        (lambda text: (text.end(), text.flush(0)), "flush came after end"),
    ],
)
def test_bad_input_is_named(act, message):
    with pytest.raises(TurnError, match=message):
        act(buffer(limits=Limits(turn_characters=8)))
