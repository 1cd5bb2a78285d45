"""German, Spanish, French, Portuguese, Italian and Dutch, against model-labelled readings."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.text.driving import as_tokens, check_segments, read, speech, words
from tts_service.text.types import Pronunciation, TextFormat

HERE = Path(__file__).parent
SENTENCES = [json.loads(line) for line in (HERE / "speak.jsonl").read_text("utf-8").splitlines()]
READINGS = [
    line.split(" | ") for line in (HERE / "readings.txt").read_text("utf-8").splitlines()[1:]
]


def letters(text):
    return re.sub(r"\W", "", text.lower())


@pytest.mark.parametrize("case", SENTENCES, ids=lambda case: case["text"])
def test_everyday_sentences(case):
    segments = read(as_tokens(case["text"]), language=case["language"])
    check_segments(segments, case["text"])
    assert len(segments) == 1
    assert letters(speech(segments)) in map(letters, case["accept"])


@pytest.mark.parametrize(("language", "written", "spoken"), READINGS)
def test_readings_and_sentence_ends_character_by_character(language, written, spoken):
    segments = read(list(written), language=language)
    assert " ‖ ".join(segment.spoken_text for segment in segments) == spoken


def test_each_part_of_a_spaced_number_keeps_its_offsets():
    text = "Soit 1\u202f234,50\u00a0€."
    found = words(read(list(text), language="fr"))
    assert [(text[word.start : word.end], word.spoken_word.spoken) for word in found] == [
        ("Soit", "Soit"),
        ("1", "mille deux"),
        ("234,50", "cent trente-quatre"),
        ("€", "euros cinquante"),
    ]


def test_a_pronunciation_wins_and_is_normalized_in_the_language():
    entries = [Pronunciation("km", spoken="Kilo"), Pronunciation("Preis", spoken="3 €")]
    assert (
        speech(read("5 km Preis", language="de", pronunciations=entries)) == "fünf Kilo drei Euro"
    )


@pytest.mark.parametrize(
    ("language", "attributes", "text", "spoken"),
    [
        ("de", '"ordinal"', "am [3] Mai", "am dritten Mai"),
        (
            "de",
            '"date" format="mdy"',
            "am [5/3/1987]",
            "am dritten Mai neunzehnhundertsiebenundachtzig",
        ),
        ("de", '"date" format="dm"', "der [3/5]", "der dritte Mai"),
        ("de", '"cardinal"', "[1987]", "eintausendneunhundertsiebenundachtzig"),
        ("de", '"characters"', "[a7-k]", "A sieben Bindestrich K"),
        ("de", '"date"', "[morgen]", "morgen"),
        ("es", '"ordinal"', "la [3] vez", "la tercera vez"),
        ("es", '"date" format="my"', "[4/2027]", "abril de dos mil veintisiete"),
        ("es", '"currency"', "[21 €]", "veintiún euros"),
        ("fr", '"telephone"', "[01234567]", "zéro un, vingt-trois, quarante-cinq, soixante-sept"),
        ("fr", '"cardinal"', "[XIV]", "quatorze"),
        ("it", '"time"', "[9.30]", "nove e trenta"),
        ("nl", '"digits"', "[120]", "één twee nul"),
        ("pt", '"fraction"', "[15/20]", "quinze vinte avos"),
    ],
)
def test_say_as(language, attributes, text, spoken):
    ssml = text.replace("[", f"<say-as interpret-as={attributes}>").replace("]", "</say-as>")
    assert speech(read(ssml, TextFormat.SSML, language)) == spoken


PIECES = """
    0 1 2 00 01 12 24 31 234 1987 999999999999999 1000000000000000000 ٣ ² ½ . , : / - – ' + € $ R$
    % ° º e er h km min M Mio Uhr Mai de am z B p m x @ ( ) = II XIV Ludwig Nr Mo www ,- l' PIN
"""
KINDS = ["cardinal", "ordinal", "date", "time", "telephone", "digits", "characters", "fraction"]
odd_text = st.lists(st.sampled_from([*PIECES.split(), *" " * 15]), max_size=12).map("".join)
languages = st.sampled_from(["de", "de-CH", "es", "es-MX", "fr", "it", "nl", "pt-PT", "ru", "ja"])


@settings(max_examples=300)
@given(odd_text, languages, st.sampled_from(KINDS))
def test_any_mix_of_numbers_and_marks_is_read_with_its_offsets(text, language, kind):
    whole = read(text, language=language)
    check_segments(whole, text)
    assert speech(read(list(text), language=language)) == speech(whole)
    ssml = f'<say-as interpret-as="{kind}">{text}</say-as>'
    check_segments(read(ssml, TextFormat.SSML, language), ssml)


@pytest.mark.parametrize("unit", ["123 ", "0 ", "1.", "1-", "z. ", "€", "9"])
def test_endless_runs_come_out_in_bounded_segments(unit):
    text = f"Start {unit * 400} Ende."
    segments = read(text, language="de")
    check_segments(segments, text)
    assert segments[-1].words[-1].text == "Ende"
