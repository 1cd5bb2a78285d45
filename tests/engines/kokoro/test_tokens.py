from functools import cache
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from hypothesis import given
from hypothesis import strategies as st

from tests.engines.speaking import spoken_words_of
from tts_service.engines.common.tokens import Tokens
from tts_service.engines.kokoro.files import REPOSITORY, VOCABULARY, KokoroFiles
from tts_service.engines.kokoro.job import split
from tts_service.engines.kokoro.languages import LANGUAGES
from tts_service.engines.kokoro.tokenizer import KokoroTokenizer
from tts_service.errors import Reason, TurnError
from tts_service.text.types import IpaHint, SpokenWord


@cache
def vocabulary():
    return KokoroFiles(Path(hf_hub_download(REPOSITORY, VOCABULARY)).parent).read_vocabulary()


def spelled(letter, spoken_words):
    """The symbols of the whole, and of each saying."""
    symbols = {number: symbol for symbol, number in vocabulary().items()}
    tokens = KokoroTokenizer(vocabulary(), LANGUAGES[letter]).tokenize(spoken_words)
    whole = "".join(symbols[number] for number in tokens.ids)
    return whole, [whole[start:end] for start, end in tokens.spans]


@pytest.mark.parametrize(
    ("letter", "word", "symbols"),
    [
        # These are the examples in misaki's table of English phonemes.
        ("a", "jump", "ʤˈʌmp"),
        ("a", "lunch", "lˈʌnʧ"),
        ("a", "hey", "hˈA"),
        ("a", "high", "hˈI"),
        ("a", "soy", "sˈY"),
        ("a", "easy", "ˈizi"),
        ("a", "pixel", "pˈɪksᵊl"),
        ("a", "boxes", "bˈɑksᵻz"),
        ("b", "ash", "ˈaʃ"),
        # And these follow from its rules.
        ("a", "butter", "bˈʌTəɹ"),
        ("a", "button", "bˈʌtᵊn"),
        ("a", "along", "əlˈɔŋ"),
        ("a", "radio", "ɹˈAdiˌO"),
        ("a", "girl", "ɡˈɜɹl"),
        ("b", "hair", "hˈɛː"),
        ("b", "slowly", "slˈQli"),
        ("e", "muchos", "mˈuʧos"),
        ("e", "día", "dˈia"),
        ("f", "jardin", "ʒaʁdˈɛ̃"),
        ("h", "जल्दी", "ɟˈʌldi"),
        ("i", "adesso", "adˈɛSo"),
        ("i", "grazie", "ɡrˈaʦje"),
    ],
)
def test_words_are_spelled_as_kokoro_was_trained(letter, word, symbols):
    assert spelled(letter, spoken_words_of(word)) == (symbols, [symbols])


@pytest.mark.parametrize(("letter", "own"), [("a", "OæTᵻ"), ("b", "Qaɒː")])
def test_english_stays_within_the_symbols_that_it_was_trained_on(letter, own):
    text = Path(__file__).parents[3].joinpath("LICENSE").read_text()
    whole, _ = spelled(letter, spoken_words_of(" ".join(filter(str.isalpha, text.split()))))
    assert set(whole) <= set("AIWYbdfhijklmnpstuvwzðŋɑɔəɛɜɡɪɹʃʊʌʒʤʧˈˌθᵊɐ " + own)


def test_each_spoken_word_keeps_its_place_among_merged_symbols():
    whole, words = spelled("a", spoken_words_of("Joy, twenty_five chairs,"))
    assert words == ["ʤˈY", "twˈɛnti fˈIv", "ʧˈɛɹz"]
    assert whole == "ʤˈY, twˈɛnti fˈIv ʧˈɛɹz,"


@pytest.mark.parametrize("letter", "ab")
def test_the_pronoun_i_and_the_article_have_their_own_spellings(letter):
    _, words = spelled(letter, spoken_words_of("I think I'm a bit like an idea"))
    assert [words[place] for place in (0, 2, 3, 6)] == ["ˌI", "ˌIm", "ɐ", "ɐn"]
    assert words[-1].startswith("Id")


def test_given_ipa_is_respelled_too():
    assert spelled("a", [SpokenWord("Siobhan", ipa="/ʃɪˈvɔːn dʒeɪ/")])[1] == ["ʃɪvˈɔn ʤA"]


@pytest.mark.parametrize("ipa", ["ʘa", "a$", "ɮ"])
def test_ipa_that_kokoro_lacks_is_refused(ipa):
    with pytest.raises(TurnError, match="not one of this voice's phonemes") as caught:
        spelled("a", [SpokenWord("x", ipa=ipa)])
    assert caught.value.reason is Reason.BAD_FIELD


@given(st.lists(st.integers(1, 300), min_size=1, max_size=60))
def test_long_runs_are_split_within_the_limit_and_between_words(lengths):
    *starts, total = np.cumsum(lengths).tolist()
    parts = split(Tokens(np.arange(total), [], starts), 200)
    assert np.concatenate(parts).tolist() == list(range(total))
    assert all(0 < len(part) <= 200 for part in parts)
    if max(lengths) <= 200:
        assert all(part[0] in starts for part in parts[1:])


def test_a_run_just_over_the_limit_leaves_no_scrap():
    parts = split(Tokens(np.arange(210), [], range(5, 210, 5)), 200)
    assert [len(part) for part in parts] == [105, 105]


def test_a_hint_is_said_in_the_speakers_accent_unless_a_phoneme_is_lacking():
    word = SpokenWord("close", hint=IpaHint("close", "klˈoʊz", "klˈəʊz"))
    assert [spelled(letter, [word])[0] for letter in "ab"] == ["klˈOz", "klˈQz"]
    unsayable = SpokenWord("close", hint=IpaHint("close", "kl語z", ""))
    assert spelled("a", [unsayable]) == spelled("a", [SpokenWord("close")])
