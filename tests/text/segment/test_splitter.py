import json
from pathlib import Path

import pytest

from tests.text.driving import (
    as_tokens,
    drain,
    frontend_with,
    read,
    texts,
    words,
)
from tts_service.text.types import Ending

# Model-labelled.
CASES = [
    json.loads(line)
    for line in Path(__file__).with_name("split.jsonl").read_text("utf-8").splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_sentences_token_by_token(case):
    assert texts(read(as_tokens(case["text"]))) == case["sentences"]


@pytest.mark.parametrize(
    ("language", "marked"),
    [
        ("en", "Go with Plan B.|Bring a coat."),
        ("en", "So do I.|Then we agree."),
        ("en", "The U.S. Army left the U.S.|It rained."),
        ("en", "It is on Main St.|Turn left."),
        ("en", "We saw Dr. Who at 8 a.m. Monday."),
        ("en", "Call at 9 a.m. EST today."),
        ("en", "Go to Apt. B at Acme Co. Ltd. now."),
        ("en", "It took 20 ms.|Fast."),
        ("en", "The mgmt. team met J.R.R. Tolkien."),
        ("en", "We use Node.js.|It works."),
        ("en", "all done.|see you soon."),
        ("en", "Really?!|Yes!!!|Fine."),
        ("en", "I wonder...|Maybe not."),
        ("en", "(It is late.)|We left."),
        ("en", "Steps: 1. Open it.|2. Add water."),
        ("en", "Sure!|Let me look."),
        ("en", "We are at 42 N. Main St.|Come in."),
        ("en", "The answer is no.|5 people agreed.|Take bus no. 9."),
        ("en", "Actually, no.|3 is enough."),
        ("en", "You got an A.|Well done."),
        ("en", "It is in the U.S.|Shipping is free."),
        ("en", "A J. Good won the U.S. Open."),
        ("en", "Solve for x.|5 is right."),
        ("en", "Pick one: a. Tea.|b. Coffee."),
        ("en", "See the Dr.|She read the Dr. Seuss book."),
        ("en", "We are on Elm Dr.|Buses stop there."),
        ("en", "Write to 12 Main St. Austin, TX today."),
        ("en", "We hiked on Mount St. Helens.|On Monday Dr. Lee came."),
        ("en", "It is $9/mo. for two.|We open Mon.-Fri. only."),
        ("en", "Stay Jan. 5–Feb. 2 with us.|It ends on the 3rd.|4 are left."),
        ("en", "That is the check-in.|2 bags are free."),
        ("en", "Add 1 tsp. Dijon mustard.|Add 8 oz.|Stir."),
        ("en", "Ask a Sr. Engineer or a sales rep.|Maria knows."),
        ("en", "At 5 p.m. I will call.|It ends at 6 p.m.|I will wait."),
        ("en", "Hmm... I think so.|P.S. Call me."),
        ("en", "It was on Yahoo! Finance.|Try Yahoo!|It is free."),
        ("en", "Run `git add .` and commit.|Then push."),
        ("en", "A. Open it.|Then wait."),
        ("en", "It is sold in the U.S.|Canada is next for those in the U.S. Army."),
        ("en", "Come on in.|2 seats are 18 in. wide."),
        ("en", "Choose A or B.|Delta is closed."),
        ("hi", "ठीक है।|डॉ. शर्मा आएंगे।"),
        ("de", "Das sind z. B. 5 Euro.|Danke."),
        ("de", "Am 3. Oktober kam z.B. Dr. Müller.|Es war der 3.|Dann ging er."),
        ("fr", "Il dit : « Bonjour ! »|Puis M. Dupont part."),
        ("es", "¿Qué tal?|¡Bien, Sr. López!"),
        ("ru", "Это ул. Ленина.|Идём."),
        ("ar", "هل أنت بخير؟|نعم."),
        ("ja", "「はい。」と言った。|3.5です。"),
    ],
)
def test_sentences_character_by_character(language, marked):
    text = marked.replace("|", "" if language == "ja" else " ")
    assert texts(read(list(text), language=language)) == marked.split("|")


@pytest.mark.parametrize("text", ["It is done. ", "Is it? ", "It was 1987. ", "No mark\n"])
def test_a_clear_end_does_not_wait_for_the_next_word(text):
    assert texts(drain(frontend_with(text))) == [text.strip()]


@pytest.mark.parametrize("text", ["See example.", "Ask Dr. ", "At 6 p.m. ", '"Is it?" ', "1. "])
def test_a_doubtful_end_waits(text):
    assert drain(frontend_with(text), hurry=True) == []


@pytest.mark.parametrize("text", ["Sure!", "Is that all?", "好的。"])
def test_in_a_hurry_an_exclamation_does_not_wait_for_its_space(text):
    frontend = frontend_with(text)
    assert frontend.read() is None
    assert frontend.read(hurry=True).text == text


@pytest.mark.parametrize("text", ['He said "go home!', "**Very good!", "Open x.org/find?"])
def test_an_exclamation_waits_if_more_may_belong_to_it(text):
    assert frontend_with(text).read(hurry=True) is None


@pytest.mark.parametrize(
    ("text", "clause", "ending"),
    [
        ("Of course, that works, and ", "Of course, that works,", Ending.CLAUSE),
        ("It comes to $5, due ", "It comes to $5,", Ending.CLAUSE),
        ("Thank you, Maria, and ", "Thank you, Maria,", Ending.CLAUSE),
        ("One more thing—we ", "One more thing—", Ending.CLAUSE),
        ("I can look that up today but ", "I can look that up today", Ending.NONE),
    ],
)
def test_in_a_hurry_a_clause_is_enough(text, clause, ending):
    frontend = frontend_with(text)
    assert frontend.read() is None
    segment = frontend.read(hurry=True)
    assert (segment.text, segment.ending) == (clause, ending)


@pytest.mark.parametrize(
    "text", ["Sure, I ", "It is due October 22, 2027 ", "Your slot is Tue, Sep ", "It is $1,247"]
)
def test_no_clause_is_too_short_or_splits_a_number(text):
    assert frontend_with(text).read(hurry=True) is None


def test_no_clause_ends_inside_an_address():
    assert frontend_with("We are on Elm Street, Portland, OR 97201 ").read(hurry=True) is None


def test_a_complete_sentence_stays_whole_in_a_hurry():
    sentence = "When you get there, ring the bell twice; if no one comes, " * 3 + "call me: I can!"
    [segment] = read(sentence, hurry=True)
    assert segment.text == segment.spoken_text == sentence


def test_a_long_sentence_is_split_at_its_clauses():
    segments = read("and the rain kept falling on the hills, " * 20 + "all night.")
    assert {segment.ending for segment in segments[:-1]} == {Ending.CLAUSE}
    assert all(200 < len(segment.text) <= 310 for segment in segments[:-1])


def test_text_without_punctuation_is_split_between_words_before_it_ends():
    segments = drain(frontend_with("endless talk " * 200))
    assert len(segments) >= 7
    assert all(len(segment.text) <= 300 and segment.ending is Ending.NONE for segment in segments)
    assert {word.text for word in words(segments)} == {"endless", "talk"}


def test_chinese_segments_are_shorter():
    assert max(len(segment.text) for segment in read("今天天气很好" * 100, language="zh")) <= 75
