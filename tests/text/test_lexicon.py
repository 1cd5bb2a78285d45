import pytest

from tests.text.driving import read, speech, words
from tts_service.errors import TurnError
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
