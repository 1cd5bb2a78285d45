import pytest

from tests.text.driving import (
    check_segments,
    drain,
    frontend_with,
    open_frontend,
    read,
    speech,
    texts,
    words,
)
from tts_service.engines.common.phonemes.espeak import phonemize
from tts_service.text.types import FlushPoint, Pronunciation, TextFormat
from tts_service.text.verbalizer import verbalize


def test_flush_ends_the_word_and_follows_its_speech():
    frontend = frontend_with("One. Hel")
    frontend.flush()
    frontend.flush()
    frontend.write("lo there. ")
    one, hel, first, second, rest = drain(frontend)
    assert texts([one, hel, rest]) == ["One.", "Hel", "lo there."]
    assert first == second == FlushPoint(8)


@pytest.mark.parametrize(
    ("held", "released", "rest"),
    [
        ("It is done.", "It is done.", ""),
        ("**It is done.**", "**It is done.**", ""),
        ("It is **done**", "It is **done**", ""),
        ("你好世界", "你好世界", ""),
        ("Let me see,", "Let me see,", " yes."),
        ("The total is 42 ", "The total is 42", "dollars."),
        ("The total is $7.99.", "The total is $7.99.", ""),
        ("It is due on 3/14.", "It is due on 3/14.", ""),
        ("Come at 6 p.m.", "Come at 6 p.m.", ""),
        ("I said Hel", "I said", "lo."),
        ("It costs $1,2", "It costs", "47.50."),
        ("It costs $1,", "It costs", "247."),
        ("It costs 3.", "It costs", "50."),
        ("Come at 6:", "Come at", "45."),
        ("Come at 6 p.", "Come at", "m. today."),
        ("It was $6.2 mil", "It was", "lion."),
        ("Please ask Dr. Ch", "Please ask", "en."),
        ("Then ask Dr.", "Then ask", " Chen."),
        ("Well, I have", "Well,", " it."),
        ("Please ask Mrs.", "Please ask", " Chen."),
        ("Go to www.", "Go to", "example.com."),
        ("Go to https://example.", "Go to", "com."),
    ],
)
def test_the_timer_releases_only_what_is_whole(held, released, rest):
    frontend = frontend_with(held)
    frontend.release()
    early = drain(frontend)
    assert texts(early) == [released]
    frontend.write(rest)
    frontend.end()
    assert speech(early + drain(frontend)) == speech(read(held + rest))


@pytest.mark.parametrize("held", ["I have", "The weath", "Ask Dr.", "<thi", "[laug", "*sigh"])
def test_the_timer_speaks_no_lone_word_and_no_half_of_a_tag(held):
    frontend = frontend_with(held)
    frontend.release()
    assert drain(frontend) == []


def test_unread_counts_what_is_still_to_be_said():
    frontend = frontend_with("Done. Next")
    assert frontend.unread == 10
    drain(frontend)
    assert frontend.unread == len("Next")


def test_silent_text_is_not_left_unread():
    frontend = frontend_with("```python\n" + "print(1)\n" * 500)
    assert frontend.read() is None
    assert frontend.unread <= 2


def test_a_long_silent_stretch_can_be_passed_in_small_pieces():
    frontend = frontend_with("* " * 5000 + "Here. ")
    assert sum(1 for _ in iter(frontend.prepare, False)) > 50
    assert speech(drain(frontend)) == "Here."


FIGURES = "$1,234.56 " * 20


@pytest.mark.parametrize(
    ("text", "text_format"),
    [
        ("a " * 40, TextFormat.WRITTEN),
        ("a-" * 39 + "a", TextFormat.WRITTEN),
        (f'<sub alias="{FIGURES}">a</sub> ' * 40, TextFormat.SSML),
    ],
    ids=["words", "parts", "subs"],
)
def test_one_step_normalizes_few_long_respellings(text, text_format, monkeypatch):
    counts = []

    def counting(clause, *rest):
        counts[-1] += len(clause.context + clause.tokens)
        return verbalize(clause, *rest)

    monkeypatch.setattr("tts_service.text.frontend.verbalize", counting)
    frontend = open_frontend(text_format, pronunciations=[Pronunciation("a", spoken=FIGURES)])
    frontend.write(text)
    frontend.end()
    segments = []
    while len(segments) < 40:
        counts.append(0)
        if not frontend.prepare():
            segments.append(frontend.read())
    check_segments(segments, text)
    assert frontend.read() is None
    assert max(counts) <= 3


@pytest.mark.parametrize("language", ["en-us", "fi", "ru"])
def test_espeak_says_every_digit_that_is_left_to_it(language):
    segments = read("123456789 " * 28, TextFormat.VERBATIM, language)
    said = " ".join(phonemize(language, [segment.spoken_text for segment in segments]))
    assert len(said.split()) == 28 * len(phonemize(language, ["123456789"])[0].split())


def test_words_are_as_written():
    [segment] = read("“**Dr. Chen’s**” invoice (the last) came to $1,247.50, due on 3/14.")
    assert " ".join(word.text for word in segment.words) == (
        "Dr. Chen’s invoice the last came to $1,247.50 due on 3/14"
    )
    assert "".join(word.spoken_word.punctuation for word in segment.words) == ",,,."


def test_the_region_orders_day_and_month():
    assert "March" in speech(read("It is due on 3/4/2025.", language="en-US"))
    assert "April" in speech(read("It is due on 3/4/2025.", language="en-GB"))


def test_verbatim_is_split_and_safe_but_not_rewritten():
    segments = read("Dr. Lee paid $5 * 3 🎉. Say [[a]]\0<|b|> now.", TextFormat.VERBATIM)
    assert [segment.spoken_text for segment in segments] == [
        "Dr. Lee paid $5 * 3 🎉.",
        "Say a, b, now.",
    ]


def test_an_endless_number_is_split_and_nothing_is_lost():
    digits = "1234567890" * 30
    assert "".join(word.text for word in words(read(digits))) == digits
