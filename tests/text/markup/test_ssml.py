import pytest

from tests.text.driving import drain, open_frontend, read, speech, words
from tts_service.errors import Reason, TurnError
from tts_service.text.types import Ending, Pronunciation, SpokenWord, TextFormat

AZURE = 'xmlns:mstts="https://www.w3.org/2001/mstts"'


def read_ssml(pieces, **options):
    return read(pieces, TextFormat.SSML, **options)


@pytest.mark.parametrize(
    ("ssml", "spoken"),
    [
        ("No root, $5 <break/> here.", "No root, five dollars here."),
        ("<speak>One\r\nline &amp; more.</speak>", "One line and more."),
        (
            '\ufeff<?xml version="1.0" encoding="UTF-16"?>\n<s:speak xmlns:s="urn:x" version="1.1">'
            "<s:s>One</s:s><s:s>Two</s:s></s:speak>\n",
            "One. Two.",
        ),
        ('<speak>See <sub alias="the web">WWW</sub>, ok.</speak>', "See the web, ok."),
        ('<sub alias="the web">WWW</sub>\'s end.', "the web's end."),
        ('<say-as interpret-as="digits">12</say-as>!', "one two!"),
        ('<say-as interpret-as="unknown">12 cats</say-as>', "twelve cats"),
        ("<voice>un<emphasis>real</emphasis></voice><x:y>yes</x:y>", "unreal yes"),
        ('<audio src="a.wav"><desc>a bell</desc>Ding</audio>', "Ding"),
        ("Table&nbsp;four &mdash; caf&eacute;", "Table four, café"),
        ('<sub alias="a&nbsp;b">c</sub>', "a b"),
        ('A <phoneme alphabet="x-sampa" ph="t@mA:t@U">tomato</phoneme>.', "A tomato."),
        ('Oh <say-as interpret-as="expletive">darn</say-as> it.', "Oh beep it."),
        ("<think>Be <s>brief</s>.</think>It is <spell>ab</spell>.", "It is A B."),
        ('I <w role="amazon:VBD">read</w> <w role="amazon:NN">books</w>.', "I red books."),
        ("A <!-- note --><![CDATA[cat]]>\0\ud800 sat.", "A cat sat."),
    ],
)
def test_what_is_said(ssml, spoken):
    assert speech(read_ssml(ssml)) == speech(read_ssml(list(ssml))) == spoken


def test_a_sentence_goes_as_soon_as_its_element_closes():
    frontend = open_frontend(TextFormat.SSML, "en")
    for character in "<speak><p><s>Hello there</s>":
        frontend.write(character)
    assert speech(drain(frontend)) == "Hello there."


def test_offsets_point_into_the_markup():
    ssml = (
        '<speak>Café 🎉 <phoneme alphabet="ipa" ph="təˈmɑːtəʊ">tomato</phoneme>, R&amp;D.</speak>'
    )
    cafe, tomato, research = words(read_ssml(ssml))
    assert (cafe.start, tomato.start) == (7, ssml.index("tomato"))
    assert tomato.spoken_word == SpokenWord("tomato", ",", "təˈmɑːtəʊ")
    assert research.text == "R&amp;D"


def test_an_element_wins_over_a_pronunciation():
    entries = [Pronunciation("SQL", spoken="sequel")]
    assert speech(read_ssml('<sub alias="it">SQL</sub> SQL', pronunciations=entries)) == "it sequel"


def test_say_as_adds_no_english_to_other_languages():
    ssml = '<say-as interpret-as="digits">12</say-as> <say-as interpret-as="ordinal">3</say-as>'
    assert speech(read_ssml(ssml, language="sv")) == "1 2 3"


def test_breaks_and_paragraphs():
    segments = read_ssml(
        '<break time="1.5s"/><p>One <break time="20ms"/> two. <break strength="strong"/><break/>'
        "Three</p>"
    )
    assert [(segment.spoken_text, segment.pause_ms) for segment in segments] == [
        ("", 1500),
        ("One", 20),
        ("two.", 700),
        ("", 400),
        ("Three.", None),
    ]
    assert segments[-1].ending is Ending.PARAGRAPH


@pytest.mark.parametrize("text_format", [TextFormat.SSML, TextFormat.WRITTEN])
@pytest.mark.parametrize(
    ("namespace", "attributes", "rate", "volume"),
    [
        ("", 'rate="0%" pitch="0%"', 1, 1),
        ("", 'rate="150" volume="0%"', 1.5, 1),
        ("", 'rate="80%" volume="50%"', 0.8, 0.5),
        ("", 'rate="+0.5" volume="+20"', 1.5, 1.2),
        ("", 'rate="X-Slow" volume="-25.0"', 0.5, 0.75),
        (AZURE, 'rate="20%" volume="50%"', 1.2, 1.5),
        (AZURE, 'rate="-20.00%" volume="0%"', 0.8, 1),
        (AZURE, 'rate="0.5" volume="50"', 0.5, 0.5),
    ],
)
def test_vendors_prosody(text_format, namespace, attributes, rate, volume):
    ssml = f"<speak {namespace}><prosody {attributes}>Hello.</prosody></speak>"
    [segment] = read(ssml, text_format)
    assert (segment.rate, segment.volume) == pytest.approx((rate, volume))


@pytest.mark.parametrize(("time", "pause_ms"), [("750", 750), ("1.5", 1500), ("2 seconds", 2000)])
def test_a_break_without_a_standard_unit(time, pause_ms):
    assert read_ssml(f'Wait<break time="{time}"/>')[0].pause_ms == pause_ms


def test_prosody_nests_and_cuts_the_segment():
    segments = read_ssml(
        'Go <prosody rate="50%" volume="-6dB">very <prosody rate="+50%">slowly</prosody></prosody>.'
        ' <prosody rate="x-fast" volume="silent">Now</prosody>'
        ' <prosody pitch="high">or</prosody> not'
    )
    assert [(p.spoken_text, p.rate, round(p.volume, 2), p.ending) for p in segments] == [
        ("Go", 1, 1, Ending.NONE),
        ("very", 0.5, 0.5, Ending.NONE),
        ("slowly.", 0.75, 0.5, Ending.SENTENCE),
        ("Now", 1.75, 0, Ending.NONE),
        ("or not", 1, 1, Ending.SENTENCE),
    ]


@pytest.mark.parametrize(
    ("ssml", "message"),
    [
        ("<speak>é<s>x</p></speak>", "offset 14: mismatched tag; expected </s>"),
        ("é</speak>", "mismatched tag; no element is open"),
        ("x</onset-root>y", "mismatched tag; no element is open"),
        ("<speak>é & b</speak>", "offset 10: not well-formed.*write & as &amp;"),
        ("<speak>&nope;</speak>", "offset 7: undefined entity"),
        ("<speak>Hello", "offset 12: <speak> is never closed"),
        ("Hello <break", "offset 6: the text ends inside a tag"),
        ("Hello <![CDATA[x", "unclosed CDATA"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><speak>&b;</speak>', "DTDs and entity declarations"),
        ('é <break time="soon"/>', "offset 2: break time 'soon'"),
        ('<break time="-1s"/>', "break time '-1s'"),
        ('<break strength="huge"/>', "break strength 'huge' is not one of none, x-weak"),
        ('<prosody rate="-150%">a</prosody>', "prosody rate '-150%'"),
        ('<prosody rate="nan">a</prosody>', "prosody rate 'nan'"),
        ('<prosody volume="up">a</prosody>', "prosody volume 'up'"),
        ("<sub>a</sub>", "<sub> needs a value for alias"),
        ("<say-as>a</say-as>", "<say-as> needs a value for interpret-as"),
        ('<phoneme ph="">a</phoneme>', "<phoneme> needs a value for ph"),
    ],
)
def test_bad_ssml_is_refused_with_its_cause_and_place(ssml, message):
    for pieces in ssml, list(ssml):
        with pytest.raises(TurnError, match=message) as refusal:
            read_ssml(pieces)
        assert refusal.value.reason is Reason.BAD_SSML


@pytest.mark.parametrize(
    ("ssml", "message"),
    [
        ("<s>" * 33, "nest deeper than 32"),
        ('<break time="11s"/>', "at most 10s"),
        ('<break time="10s"/>' * 61, "600s in all"),
        ("<!--" + "a" * 11_000, "longer than 8192 bytes"),
        (f'<mark name="{"a" * 9000}"/>', "longer than 8192 bytes"),
        (f'<sub alias="{"a" * 301}">b</sub>', "alias is longer than 300"),
        ('<sub alias="a">' + "b" * 301, "holds more than 300"),
    ],
    ids=["depth", "break", "breaks", "comment", "tag", "alias", "span"],
)
def test_limits(ssml, message):
    with pytest.raises(TurnError, match=message) as refusal:
        read_ssml(ssml)
    assert refusal.value.reason is Reason.OVER_LIMIT


def test_a_late_fault_in_a_long_write_comes_before_any_speech():
    frontend = open_frontend(TextFormat.SSML, "en")
    frontend.write("All is well. " * 1000 + "</p>")
    with pytest.raises(TurnError, match="offset 13002"):
        frontend.read()
