"""From spoken words to the letters that the network is given."""

import sys
from functools import cache

import pytest

from tests.engines.speaking import spoken_words_of
from tests.engines.vits.formats.mms.checkpoints import LETTERS
from tts_service.engines.vits.formats.mms import alphabet
from tts_service.engines.vits.formats.mms.config import TextConfig, language_tag
from tts_service.engines.vits.formats.mms.tokenizer import MmsTokenizer
from tts_service.errors import SetupError, TurnError
from tts_service.text.types import SpokenWord

LATIN = LETTERS + "äöüéíżţ"
CYRILLIC = "_ абвгдежзийклмнопрстуфхцчшщъыьэюя"


@cache
def tokenizer(language, letters=LATIN, phonemes=False, romanized=False):
    vocabulary = {symbol: number for number, symbol in enumerate(letters)}
    return MmsTokenizer(TextConfig(vocabulary, language_tag(language), True, phonemes, romanized))


def read(language, text, letters=LATIN, **kind):
    ids = tokenizer(language, letters, **kind).tokenize(spoken_words_of(text)).ids
    assert not ids[::2].any()
    return "".join(letters[token] for token in ids[1::2])


@pytest.mark.parametrize(
    ("name", "tag"),
    [("eng", "en"), ("swh", "sw"), ("azj-script_latin", "az"), ("yua", "yua"), ("", "")],
)
def test_language_tags(name, tag):
    assert language_tag(name) == tag


@pytest.mark.parametrize(
    ("language", "text", "letters"),
    [
        ("eng", "Room 101, B2.", "room one hundred one b two"),
        ("eng", "1,250.5 or 007", "one thousand two hundred fifty point five or zero zero seven"),
        ("eng", "-0.5 and 3-4", "minus zero point five and three - four"),
        ("eng", "1½ m²", "one point five m two"),
        ("eng", "9" * 13, " ".join(["nine"] * 13)),
        ("eng", "٤٢", "forty two"),
        ("deu", "1.200 € um 9:30", "eintausendzweihundert euro um neun dreissig"),
        ("deu", "€3,50 sind 7%", "drei komma fünf null euro sind sieben prozent"),
        ("deu", "1.2.3", "eins zwei drei"),
        ("fra", "2 500 000 ou 21, 300", "deux millions cinq cent mille ou vingt et un trois cents"),
        ("pol", "1,2", "jeden przecinek dwa"),
        ("lit", "200000", "du nulis nulis nulis nulis nulis"),
        ("ron", "Țara Ça", "ţara ca"),
        ("eng", "+ !", ""),
    ],
)
def test_readings(language, text, letters):
    assert read(language, text) == letters


def test_another_synthesis_input():
    assert read("rus", "Ёж: 21,5", CYRILLIC) == "еж двадцать один запятая пять"


@pytest.mark.parametrize(
    ("language", "letters", "text", "reason", "cause"),
    [
        ("yua", LATIN, "ba 12", "UNSUPPORTED_OPTION", "no words for '12' in 'yua'"),
        ("", LATIN, "3", "UNSUPPORTED_OPTION", "no words for '3' in this voice's language"),
        ("eng", LATIN, "say Привет", "BAD_FIELD", "'Привет' is not in its letters, abc"),
        ("azj-script_cyrillic", CYRILLIC, "5", "BAD_FIELD", "cannot say '5': 'beş'"),
    ],
)
def test_what_cannot_be_said_is_refused(language, letters, text, reason, cause):
    with pytest.raises(TurnError, match=cause) as error:
        read(language, text, letters)
    assert error.value.reason == reason
    assert len(tokenizer(language, letters).tokenize(sample(language, letters)).ids) > 30


def sample(language, letters):
    return tokenizer(language, letters).sample_input().words


def test_ipa_is_refused():
    with pytest.raises(TurnError, match="no IPA"):
        tokenizer("eng").tokenize([SpokenWord("a", ipa="ə")])


def test_a_checkpoint_that_reads_phonemes():
    assert read("", "Hi, 2.", "_ ,.haɪtuˈː", phonemes=True) == "hˈaɪ, tˈuː."


def test_uroman_is_asked_for_and_then_used(monkeypatch):
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "uroman", None)
        with pytest.raises(SetupError, match=r"pip install .*\[uroman\]"):
            alphabet._romanizer.__wrapped__()
    assert read("kor", "안녕하세요, 3", romanized=True) == "annyeonghaseyo sam"
