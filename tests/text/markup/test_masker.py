"""What language models leave in plain text, and the tags that users put there."""

import json
from pathlib import Path

import pytest

from tests.text.driving import (
    as_tokens,
    check_segments,
    drain,
    frontend_with,
    read,
    speech,
    words,
)

# Model-labelled.
CASES = [
    json.loads(line)
    for line in Path(__file__).with_name("model_output.jsonl").read_text("utf-8").splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_what_is_said_however_it_arrives(case):
    text = case["text"]
    for pieces in text, as_tokens(text), list(text):
        segments = read(pieces)
        check_segments(segments, text)
        assert speech(segments) == case["spoken"]


@pytest.mark.parametrize(
    ("tag", "pause_ms"),
    [
        ("<break>", 400),
        ('<break time="1.5s" />', 1500),
        ("<break time=250ms/>", 250),
        ('<break time=\\"2s\\"/>', 2000),
        ("<break strength='weak'></break>", 200),
        ('<break time="soon"/>', 400),
        ('<break time="99s"/>', 10_000),
        ("[pause]", 700),
        ("[Pause]", 700),
        ("[long pause]", 1200),
        ("(short pause)", 200),
        ("[pause:2s]", 2000),
        ("[pause 1.5]", 1500),
        ("[pause=300]", 300),
        ("[3 second pause]", 3000),
        ("<#0.5#>", 500),
    ],
)
def test_a_pause(tag, pause_ms):
    segments = read(list(f"It is {tag} four."))
    assert [(s.spoken_text, s.pause_ms) for s in segments] == [("It is", pause_ms), ("four.", None)]


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("They want the time. Be brief.\n</think>\n\nIt is noon.", "It is noon."),
        ("Hi. <think>Be brief.</think> It is noon.", "Hi. It is noon."),
        ("It ends with </think> there.", "It ends with there."),
    ],
)
def test_reasoning_with_no_opening_tag_is_silent_if_it_comes_whole(text, spoken):
    segments = read(text)
    check_segments(segments, text)
    assert speech(segments) == spoken


def test_a_turns_pauses_are_bounded():
    assert sum(segment.pause_ms for segment in read("[pause:9s]" * 100)) == 600_000


def test_ssml_applies_only_inside_speak():
    element = '<sub alias="the web">net</sub>'
    assert speech(read(f"<speak>{element}</speak> {element}")) == "the web net"


def test_a_spelled_word_keeps_its_offsets():
    _, spelled = words(read("Code <spell>R&amp;D</spell>."))
    assert (spelled.text, spelled.start) == ("R&amp;D", 12)


@pytest.mark.parametrize(
    "opening", ["<think>", "<|channel|>analysis", '[TOOL_CALLS][{"a": "', "<del>", "```{r}\n"]
)
def test_an_unclosed_block_is_not_buffered(opening):
    frontend = frontend_with(opening + "On and on. " * 2000)
    assert frontend.read() is None
    assert frontend.unread == 0


def test_a_flush_inside_a_closing_tag_does_not_lose_it():
    frontend = frontend_with("<think>Hmm.</thi")
    frontend.flush()
    frontend.write("nk>Hello. ")
    assert drain(frontend)[-1].spoken_text == "Hello."


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("Let me check<tool_call>", "Let me check."),
        ("It is done.[1] ", "It is done."),
        ("*It is done. And", "It is done."),
        ("*Of course, that works, and ", "Of course, that works,"),
        ("(It is done. And", "It is done."),
        ("[It is done. And", "It is done."),
        ("So a <b and it is done. ", "So a less than b and it is done."),
        ("---\nNote: we are shut.\nCome back", "Note: we are shut."),
        ("<speak><s>Hello there</s>", "Hello there."),
    ],
)
def test_speech_does_not_wait_for_markup_that_cannot_change_it(text, spoken):
    assert speech(drain(frontend_with(text), hurry=True)) == spoken


@pytest.mark.parametrize(
    "text", ['<img src="data:image/png;base64,{}">', "![](data:image/png;base64,{})"]
)
def test_an_embedded_image_is_silent(text):
    assert speech(read(f"See {text.format('iVBOR' * 900)} here.")) == "See here."
