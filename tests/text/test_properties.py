from xml.sax.saxutils import escape

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.text.driving import check_segments, drain, open_frontend, read, split_randomly, words
from tts_service.errors import Reason, TurnError
from tts_service.text.markup.chat import mask_headless_reasoning
from tts_service.text.types import FlushPoint, Pronunciation, TextFormat, TextSegment

thorough = settings(max_examples=200)

PIECES = """
    the cat Hello NO STOP I A but Dr. St. p.m. etc. No. October 22, 2027 Tue, $6.2 million 3/14
    1. 2. (415) 555-0163 5'11" -8 % www.example.com/a?b=c a@b.org New York SQL 's
    予約 完了 。 ！ 、 「 」 है । « » ** * _ ` ~~ # - > [ ] ](http://x.y/z) ![ [1] [^a] [x] | <|end|>
    <b> </b> <br> <!-- --> &amp; &nbsp; &#10; &quot; & < [[ ]] ``` ```py
    $ $$ $x \\( \\) \\[ \\] \\pi \\frac{1}{2} \\ ^ { }
    <think> </think> <|im_start|> assistant <|channel|> analysis [TOOL_CALLS] {"tool":
    <spell> </spell>
    <speak> </speak> <s> </s> <break/> [pause] sighs *nods* [2], --- title: <del> ¹ \ue200
    🎉 👍🏽 … ... — -- “ ” " ' ( ) . , ! ? : ; = \0 \u200b \u200d \ud800 \u0301
"""
FRAGMENTS = [
    *PIECES.split(),
    *["\n", "\n\n", "\r\n", "\t", "\n## ", "\n- ", "\n> ", '<a href="x y">'],
    *[" "] * 40,
    "word " * 30,
    "7" * 90,
]
ELEMENTS = [
    "{}",
    "<s>{}</s>",
    "<p>{}</p>",
    "<emphasis>{}</emphasis>",
    '<prosody rate="slow">{}</prosody>',
    '<sub alias="an alias">{}</sub>',
    '<phoneme ph="wɜːd">{}</phoneme>',
    '<say-as interpret-as="characters">{}</say-as>',
    '{}<break time="5ms"/>',
    "<!-- é -->{}",
]
PRONUNCIATIONS = [
    Pronunciation("New York", spoken="the big apple"),
    Pronunciation("SQL", ipa="siːkwəl"),
    Pronunciation("完了", spoken="かんりょう"),
]

any_text = st.text(st.characters(exclude_categories=()), max_size=60)
likely_text = st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join)
plain_turns = st.tuples(
    likely_text | any_text, st.sampled_from([TextFormat.WRITTEN] * 3 + [TextFormat.VERBATIM])
)
element = st.builds(
    lambda shape, parts: shape.format(escape("".join(parts))),
    st.sampled_from(ELEMENTS),
    st.lists(st.sampled_from(FRAGMENTS[:-2]), max_size=6),
)
ssml_turns = st.tuples(
    st.lists(element, max_size=6).map(lambda parts: f"<speak>{''.join(parts)}</speak>"),
    st.just(TextFormat.SSML),
)
turns = plain_turns | ssml_turns
languages = st.sampled_from(["en-US", "en-GB", "de", "ja"])


@thorough
@given(turns, languages, st.randoms(use_true_random=True))
def test_any_tokenization_and_hurry_say_the_same_words(turn, language, random):
    text, text_format = turn
    assume(mask_headless_reasoning(text) == text)
    whole = read(text, text_format, language, PRONUNCIATIONS)
    check_segments(whole, text)

    frontend = open_frontend(text_format, language, PRONUNCIATIONS)
    live = []
    for piece in split_randomly(text, random):
        frontend.write(piece)
        live += drain(frontend, hurry=random.random() < 0.5)
    frontend.end()
    live += drain(frontend)
    check_segments(live, text)

    assert [(w.start, w.end, w.spoken_word.spoken) for w in words(live)] == [
        (w.start, w.end, w.spoken_word.spoken) for w in words(whole)
    ]


@thorough
@given(turns, languages, st.randoms(use_true_random=True))
def test_offsets_hold_whenever_flushes_and_the_timer_come(turn, language, random):
    text, text_format = turn
    frontend = open_frontend(text_format, language, PRONUNCIATIONS)
    items, flushed_at, written = [], [], 0
    for piece in split_randomly(text, random):
        frontend.write(piece)
        written += len(piece)
        if random.random() < 0.1:
            frontend.flush()
            flushed_at.append(written)
        if random.random() < 0.1:
            frontend.release()
        if random.random() < 0.5:
            items += drain(frontend, hurry=random.random() < 0.5)
    frontend.end()
    items += drain(frontend)

    check_segments([item for item in items if isinstance(item, TextSegment)], text)
    assert [item.text_end for item in items if isinstance(item, FlushPoint)] == flushed_at
    assert frontend.unread == 0
    if text_format is not TextFormat.SSML:
        edges = [item.text_end if isinstance(item, FlushPoint) else item.start for item in items]
        assert edges == sorted(edges)


@thorough
@given(likely_text | any_text)
def test_any_text_as_ssml_is_read_or_refused_as_such(text):
    try:
        check_segments(read(text, TextFormat.SSML), text)
    except TurnError as error:
        refusal = error
    else:
        return
    assert refusal.reason in (Reason.BAD_SSML, Reason.OVER_LIMIT)
    assert 0 <= int(str(refusal).split()[3].rstrip(":")) <= len(text)


@thorough
@given(any_text, any_text, any_text)
def test_any_pronunciation_is_safe(written, spoken, ipa):
    text = f"Say {written} now."
    for entry in Pronunciation(written, spoken=spoken), Pronunciation(written, ipa=ipa):
        check_segments(read(text, pronunciations=[entry]), text)


@pytest.mark.parametrize(
    "unit",
    [
        "* ",
        "7 ",
        "a ",
        ". ",
        "\n",
        "A. ",
        "$",
        "*",
        "[",
        "](",
        "7",
        "a",
        "好",
        "🎉",
        "<b>",
        "&",
        "\\(",
        "(a ",
        "*a ",
        "~~a ",
        "<a b='",
        "[1], ",
        "[pause]",
        "<speak><prosody rate='90%'>",
    ],
)
def test_endless_runs_come_out_in_bounded_segments(unit):
    text = f"Start {unit * 1500} end."
    segments = read(text)
    check_segments(segments, text)
    assert all(len(segment.spoken_text) <= 400 for segment in segments)
    assert segments[-1].words[-1].text == "end"
