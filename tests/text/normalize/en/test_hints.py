"""Built-in sounds for English words, from the text to the phonemes that a voice is given."""

import pytest

from tests.text.driving import as_tokens, check_segments, read, speech, words
from tts_service.engines.common.phonemes.espeak import phonemize
from tts_service.engines.common.phonemes.hints import in_accent, sounds_alike
from tts_service.engines.common.phonemes.transcribers import EspeakTranscriber, LetterTranscriber
from tts_service.text.normalize.en import heteronyms
from tts_service.text.normalize.en.accents import hint_for
from tts_service.text.types import Pronunciation, TextFormat


def spoken_words(text, **options):
    return [word.spoken_word for word in words(read(text, **options))]


def said(text, voice="en-us", **options):
    transcript = EspeakTranscriber(voice).transcribe(spoken_words(text, **options))
    return [transcript.symbols[start:end] for start, end in transcript.spans]


@pytest.mark.parametrize(
    ("text", "american", "british"),
    [
        ("The shops close at nine.", "klˈoʊz", "klˈəʊz"),
        ("Send your resume today.", "ɹˈɛzəmˌeɪ", "ɹˈɛzjəmˌeɪ"),
        ("Ask for Saoirse today.", "sˈɪɹʃə", "sˈiəʃə"),
        ("It is Tucson's turn.", "tˈuːsɑːnz", "tˈuːsɒnz"),
        ("Buy a Hyundai today.", "hˈʌndeɪ", "hjˈʌndaɪ"),
        ("Use only lead-free solder.", "lˈɛdfɹˈiː", "lˈɛdfɹˈiː"),
        ("Ask for Mary-Niamh today.", "mˈɛɹinˈiːv", "mˈeəɹinˈiːv"),
    ],
)
def test_a_voice_gets_the_sound_in_its_own_accent(text, american, british):
    assert (said(text)[2], said(text, "en")[2]) == (american, british)


def test_an_american_dictionary_is_not_used_for_a_british_voice():
    assert said("Birmingham") == ["bˈɜːmɪŋhˌæm"]
    assert said("Birmingham", "en") == phonemize("en", ["Birmingham"])


@pytest.mark.parametrize("voice", ["en-us", "en", "en-gb-x-rp"])
@pytest.mark.parametrize(
    "text", ["I live in a house near the project.", "We use the record to separate them."]
)
def test_what_espeak_says_right_is_left_alone(text, voice):
    hinted = spoken_words(text)
    assert sum(word.hint is not None for word in hinted) == 3
    assert [EspeakTranscriber(voice).transcribe(hinted).symbols] == phonemize(voice, [text])


@pytest.mark.parametrize("voice", ["en-us", "en", "en-gb-x-rp"])
def test_the_two_sounds_of_every_heteronym_are_told_apart(voice):
    for word, sounds in heteronyms.SOUNDS.items():
        assert not sounds_alike(*(in_accent(hint_for(word, sound), voice) for sound in sounds))


def test_the_model_has_weights_for_every_heteronym():
    for word, sounds in heteronyms.SOUNDS.items():
        assert heteronyms.choose([word], 0) in sounds


def test_a_model_of_another_version_is_refused(monkeypatch):
    monkeypatch.setattr(heteronyms, "MODEL_VERSION", 0)
    with pytest.raises(ValueError, match="has version 1, not 0"):
        heteronyms.load_model()


def test_hints_change_neither_words_nor_offsets_however_the_text_arrives():
    text = "Mm-hmm, Niamh read it yesterday, and they live in Des Moines."
    segments = read(text)
    check_segments(segments, text)
    assert speech(segments) == text
    assert words(read(as_tokens(text), hurry=True)) == words(read(list(text))) == words(segments)


def test_a_voice_that_reads_letters_or_another_language_ignores_hints():
    text = "Shh, Niamh read it."
    assert LetterTranscriber().transcribe(spoken_words(text)).symbols == text
    assert [EspeakTranscriber("de").transcribe(spoken_words(text)).symbols] == phonemize(
        "de", [text]
    )


def test_the_clients_own_reading_wins():
    entries = (Pronunciation("Niamh", ipa="naɪæm"), Pronunciation("nginx", spoken="ginks"))
    assert said("Niamh nginx", pronunciations=entries) == ["naɪæm", said("ginks")[0]]
    ssml = 'I have <phoneme ph="riːd">read</phoneme> it.'
    assert said(ssml, text_format=TextFormat.SSML)[2] == "ɹiːd"


@pytest.mark.parametrize(
    ("role", "word", "sound"),
    [("VB", "present", "pɹɪzˈɛnt"), ("NN", "objects", "ˈɑːbdʒɛkts"), ("SENSE_1", "bass", "bˈæs")],
)
def test_pollys_role_chooses_the_sound(role, word, sound):
    ssml = f'Say <w role="amazon:{role}">{word}</w> now.'
    assert sounds_alike(said(ssml, text_format=TextFormat.SSML)[1], sound)


@pytest.mark.parametrize("options", [{"text_format": TextFormat.VERBATIM}, {"language": "de"}])
def test_verbatim_text_and_other_languages_get_no_hints(options):
    assert not any(word.hint for word in spoken_words("Shh, Niamh read it.", **options))


@pytest.mark.parametrize("text", ["Give it in mm.", "Check the SEO.", "It is chapter XI."])
def test_a_word_that_only_looks_like_a_name_or_interjection_gets_no_hint(text):
    assert not any(word.hint for word in spoken_words(text))
