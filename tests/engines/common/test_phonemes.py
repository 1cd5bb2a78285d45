import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.engines.speaking import spoken_words_of
from tests.support.random_voices import random_voice, with_config
from tts_service.engines.common.phonemes.espeak import phonemize
from tts_service.engines.common.phonemes.ipa import normalize_ipa
from tts_service.engines.common.phonemes.transcribers import EspeakTranscriber
from tts_service.engines.vits.formats.piper.config import read_config
from tts_service.engines.vits.formats.piper.tokenizer import PiperTokenizer
from tts_service.errors import Reason, TurnError
from tts_service.text.types import IpaHint, SpokenWord


def words(spoken_words, voice="en-us"):
    spoken_words = spoken_words_of(spoken_words) if isinstance(spoken_words, str) else spoken_words
    transcript = EspeakTranscriber(voice).transcribe(spoken_words)
    return [transcript.symbols[start:end] for start, end in transcript.spans]


def tokenizer(folder, **changes):
    model = with_config(random_voice("x_low"), folder, **changes)
    return PiperTokenizer(read_config(model.with_suffix(".onnx.json")))


def test_words_that_espeak_runs_together_are_told_apart():
    assert "ʌvðə" in phonemize("en-us", ["king of the hill"])[0]
    assert words("king of the hill") == ["kˈɪŋ", "ʌv", "ðə", "hˈɪl"]


def test_a_spoken_word_of_several_words_is_one_span_without_its_mark():
    assert words("pay two_hundred,_ten, now.") == ["pˈeɪ", "tˈuː hˈʌndɹɪd, tˈɛn", "nˈaʊ"]


def test_a_spoken_word_that_makes_no_sound_takes_nothing_from_its_neighbours():
    assert words([SpokenWord("one"), SpokenWord(""), SpokenWord("two")]) == ["wˈʌn", "", "tˈuː"]


@pytest.mark.parametrize(
    "text",
    [
        "Plan A is fine.",
        "Plan A works.",
        "A is for apple.",
        "Pick A, then go.",
        "It got an A",
        "six A_M sharp",
        "gate A_twelve",
        "A_P_I's work",
        "Vitamin A Deficiency",
        "First, A and B.",
    ],
)
def test_a_spelled_a_is_the_letter(text):
    index = next(i for i, word in enumerate(text.split()) if word.startswith("A"))
    assert words(text)[index].startswith(("ˈeɪ", "ˌeɪ"))


@pytest.mark.parametrize(
    "text", ["A dog barked.", "Note: A dog barked.", "I read A Tale of Two Cities.", "It is a dog."]
)
def test_the_article_is_left_alone(text):
    transcript = EspeakTranscriber("en-us").transcribe(spoken_words_of(text))
    assert [transcript.symbols] == phonemize("en-us", [text])


def test_other_languages_keep_their_own_a():
    assert words("Plan A ist gut.", "de")[1] == "ˈɑː"


def test_ipa_replaces_the_word_and_its_neighbours_agree_with_it():
    def said(ipa):
        spoken_words = (
            *spoken_words_of("Ask the"),
            SpokenWord("whoever", ",", ipa),
            SpokenWord("please", "."),
        )
        return EspeakTranscriber("en-us").transcribe(spoken_words).symbols

    assert said("/ˈgɜːru/") == "ˈæsk ðə ɡˈɜːɹu, plˈiːz."
    assert said("ˈiːfə") == "ˈæsk ðɪʲ ˈiːfə, plˈiːz."


@pytest.mark.parametrize(
    ("written", "espeak"),
    [
        ("'gi:k", "ɡˈiːk"),
        ("t͡ʃɪp", "tʃɪp"),
        ("[təˈmeɪ.toʊ]", "təmˈeɪtoʊ"),
        (" ˌnjuː  ˈjɔːk", "njˌuː jˈɔːk"),
        ("ˈʤɝm", "dʒˈɜːm"),
        ("bõ", "bo\u0303"),
    ],
)
def test_common_spellings_of_ipa(written, espeak):
    assert normalize_ipa(written) == espeak


@pytest.mark.parametrize("symbol", ["Q", "語", "$"])
def test_ipa_that_the_voice_lacks_is_named(tmp_path, symbol):
    with pytest.raises(TurnError) as refusal:
        tokenizer(tmp_path).tokenize([SpokenWord("x", ipa=f"a{symbol}")])
    assert refusal.value.reason is Reason.BAD_FIELD
    assert f"has {symbol!r}" in str(refusal.value)


def test_a_hint_is_ignored_by_a_voice_that_lacks_one_of_its_phonemes(tmp_path):
    ids = {symbol: [index] for index, symbol in enumerate("_^$ɹˈiːdɛ")}
    voice = tokenizer(tmp_path, phoneme_id_map=ids)

    def said(ipa):
        return voice.tokenize([SpokenWord("reed", hint=IpaHint("reed", ipa, ipa))]).ids.tolist()

    assert said("ɹˈʌd") == voice.tokenize([SpokenWord("reed")]).ids.tolist() != said("ɹˈɛd")


def test_a_phoneme_map_substitutes_before_ids_are_found(tmp_path):
    ids = {symbol: [index] for index, symbol in enumerate("_^$ksa")}
    mapped = tokenizer(tmp_path, phoneme_id_map=ids, phoneme_map={"x": ["k", "s"]})
    assert mapped.tokenize([SpokenWord("", ipa="ax")]).ids.tolist() == [1, 0, 5, 0, 3, 0, 4, 0, 2]


def test_a_voice_that_reads_letters_reads_capitals_and_no_control_tokens(tmp_path):
    letters = tokenizer(tmp_path, phoneme_type="text")
    plain = letters.tokenize(spoken_words_of("hi you")).ids.tolist()
    assert letters.tokenize([SpokenWord("H^i$"), SpokenWord("y_ou")]).ids.tolist() == plain
    assert not letters.takes_ipa


def test_text_is_never_phonemes_or_a_command():
    text, command, broken = phonemize("en-us", ["[[h@l'oU]]", "\x0150S go", "a\0b\ud800c"])
    assert text.startswith("ˈeɪtʃ")
    assert command.startswith("fˈɪfti")
    assert broken.endswith("sˈiː")


@pytest.mark.parametrize("before", ["testing..", "so...", "e.g.", "what?!"])
def test_nothing_leaks_into_the_next_text(before):
    assert phonemize("en-us", [before, "next"])[1] == "nˈɛkst"


@pytest.mark.parametrize("order", ["ours(); stock()", "stock(); ours()"])
def test_espeak_is_started_once_beside_stock_piper(order):
    program = f"""
from piper import PiperConfig, PiperVoice, espeakbridge
from tts_service.engines.common.phonemes.espeak import phonemize
start = espeakbridge.initialize
espeakbridge.initialize = lambda data: (print("started"), start(data))
ours = lambda: phonemize("en", ["hi"])
stock = lambda: PiperVoice(None, PiperConfig(1, 1, 1, "en", {{}}, "espeak")).phonemize("hi")
{order}
"""
    assert subprocess.check_output([sys.executable, "-c", program]) == b"started\n"


def test_threads_with_different_voices_do_not_mix():
    voices = ["en-us", "de", "fr"] * 20
    expected = {voice: phonemize(voice, ["12 345"] * 5) for voice in set(voices)}
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda voice: phonemize(voice, ["12 345"] * 5), voices))
    assert results == [expected[voice] for voice in voices]
