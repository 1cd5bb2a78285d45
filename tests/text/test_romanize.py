import pytest

from tests.text.driving import check_segments, drain, read, speech, words
from tts_service.engines.common.phonemes.transcribers import EspeakTranscriber
from tts_service.limits import Limits
from tts_service.text.frontend import TextFrontend
from tts_service.text.types import Pronunciation, TextFormat


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("He said спасибо.", "He said spasibo."),
        ("Buy a シャツ in とうきょう.", "Buy a shatsu in tokyo."),
        ("It says 出口.", "It says."),
        ("Visit 東京Tower in Việt Nam.", "Visit Tower in Viet Nam."),
        ("It says:\nПривет.\n你好。", "It says: privet."),
        ("The α version of the café.", "The α version of the café."),
    ],
)
def test_english_transliterates_other_scripts_or_leaves_them_out(text, spoken):
    segments = read(text)
    check_segments(segments, text)
    assert speech(segments) == spoken


def test_a_pronunciation_wins():
    entries = (Pronunciation("東京", spoken="Tokyo"), Pronunciation("大阪", ipa="oʊsɑːkə"))
    assert speech(read("From 東京 to 大阪.", pronunciations=entries)) == "From Tokyo to 大阪."


def test_other_languages_and_voices_that_read_any_script_keep_the_words():
    assert speech(read("Это Москва.", language="ru")) == "Это Москва."
    limits = Limits().for_text()
    frontend = TextFrontend(TextFormat.WRITTEN, "en", (), limits, reads_any_script=True)
    frontend.write("It says 出口 there.")
    frontend.end()
    assert speech(drain(frontend)) == "It says 出口 there."


def test_a_sentence_in_another_script_keeps_its_segment_and_makes_no_sound():
    (segment,) = read("你好。")
    spoken_words = [word.spoken_word for word in segment.words]
    assert not EspeakTranscriber("en-us").transcribe(spoken_words).symbols.strip(" .")


def test_verbatim_text_keeps_its_words_but_espeak_does_not_name_their_letters():
    spoken_words = [word.spoken_word for word in words(read("Go 出口 now.", TextFormat.VERBATIM))]
    assert spoken_words[1].spoken == "出口"
    assert EspeakTranscriber("en-us").transcribe(spoken_words).symbols == "ɡˌoʊ nˈaʊ."
