import pytest

from tests.text.driving import check_segments, drain, read, speech, words
from tts_service.errors import TurnError
from tts_service.limits import Limits
from tts_service.text.frontend import TextFrontend
from tts_service.text.lexicon import PronunciationIndex
from tts_service.text.types import Pronunciation, SpokenWord, TextFormat

LEXICON = [
    Pronunciation("SQL", spoken="sequel"),
    Pronunciation("SQL Server", spoken="the database"),
    Pronunciation("New York City Hall", spoken="the hall"),
    Pronunciation("York", spoken="yawk"),
    Pronunciation("Smith, Jones & Co", spoken="the firm"),
    Pronunciation("St. John", spoken="SIN-jin"),
    Pronunciation("C++", spoken="see plus plus"),
    Pronunciation("Addr.", spoken="address"),
    Pronunciation("$5", spoken="a fiver"),
    Pronunciation("dozen", spoken="12"),
    Pronunciation("Straße", spoken="street"),
    Pronunciation("東京", spoken="とうきょう"),
    Pronunciation("Nguyen", ipa="/ŋwɪn/"),
]


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("Use **sql**, not SQLite.", "Use sequel, not " + speech(read("SQLite."))),
        ("Use SQL  server now.", "Use the database now."),
        ("Use SQL. Server two is down.", "Use sequel. Server two is down."),
        ("It is SQL-based, in SQL's way.", "It is sequel based, in sequel's way."),
        ("In New York City today.", "In New yawk City today."),
        ("At New York City Hall.", "At the hall."),
        ("We went to see Smith, Jones & Co today.", "We went to see the firm today."),
        ("Ask St. John about C++.", "Ask SIN-jin about see plus plus."),
        ("The Addr. line is empty.", "The address line is empty."),
        ("It is $5 a dozen.", "It is a fiver a twelve."),
        ("STRASSE", "street"),
        ("明日東京へ", "明日 とうきょう へ"),
    ],
)
def test_entries_match_whole_and_in_any_case(written, spoken):
    for pieces in written, list(written):
        assert speech(read(pieces, pronunciations=LEXICON, hurry=True)) == spoken


@pytest.mark.parametrize("text_format", TextFormat)
def test_entries_apply_in_every_format(text_format):
    phrase, name = words(read("SQL Server, Nguyen's?", text_format, pronunciations=LEXICON))
    assert (phrase.text, phrase.spoken_word) == ("SQL Server", SpokenWord("the database", ","))
    assert (name.text, name.spoken_word) == ("Nguyen's", SpokenWord("Nguyen's", "?", "ŋwɪnz"))


def test_the_length_limit_never_splits_a_phrase():
    segments = read("New York City Hall " * 100, pronunciations=LEXICON)
    assert len(segments) > 1
    assert [word.text for word in words(segments)] == ["New York City Hall"] * 100


def test_a_phrase_has_a_bounded_length():
    with pytest.raises(TurnError, match="more than 12 words"):
        read("Hello.", pronunciations=[Pronunciation("la " * 13, spoken="song")])


def with_operators(text, entries, own=(), language="en-US", can_say=bool):
    """The speech for a text that arrives a character at a time."""
    index = PronunciationIndex()
    for entry in entries:
        index.add(entry)
    frontend = TextFrontend(
        TextFormat.WRITTEN,
        language,
        own,
        Limits().for_text(),
        operator_pronunciations=index.for_voice(can_say),
    )
    segments = []
    for character in text:
        frontend.write(character)
        segments += drain(frontend)
    frontend.end()
    segments += drain(frontend)
    check_segments(segments, text)
    return speech(segments)


def test_match_case_holds_in_phrases_possessives_and_compounds():
    entries = [Pronunciation("US", "states", match_case=True), Pronunciation("us", "uss")]
    entries.append(Pronunciation("New Deal", "plan", match_case=True))
    text = "US, us, the US's US-made New Deal, a new deal"
    assert with_operators(text, entries) == "states, uss, the states's states made plan, a new deal"


@pytest.mark.parametrize(
    ("language", "spoken"), [("en-GB", "british"), ("en-US", "english"), ("fr", "any")]
)
def test_the_most_specific_language_wins(language, spoken):
    readings = {"en_gb": "british", "en": "english", "": "any", "f": "never"}
    entries = [Pronunciation("x", said, language=tag) for tag, said in readings.items()]
    assert with_operators("x", entries, language=language) == spoken


def test_a_request_wins_even_inside_the_operators_longer_phrase():
    entries = [Pronunciation("New York", "gotham"), Pronunciation("big old", "grand")]
    own = [Pronunciation("York", "yawk"), Pronunciation("old town hall", "hall")]
    assert with_operators("big old town, New York", entries, own) == "grand town, New yawk"


def test_ipa_that_the_voice_cannot_say_gives_way_to_an_earlier_entry():
    entries = [Pronunciation("Nguyen", "win"), Pronunciation("Nguyen", ipa="ŋwɪn")]
    assert with_operators("Nguyen", entries) == "Nguyen"
    assert with_operators("Nguyen", entries, can_say=lambda ipa: "ŋ" not in ipa) == "win"
