import pytest

from tts_service.engines.common.phonemes.transcribers import EspeakTranscriber
from tts_service.text.types import SpokenWord


@pytest.mark.parametrize(
    ("voice", "word", "sounds"),
    [
        ("de", "vierundvierzig", "fiːɾtsɪ"),
        ("de", "zweihundertvier", "fiːɾ"),
        ("de", "zweitausendsiebenundzwanzig", "taʊzəntziːbən"),
        ("de", "sechste", "zɛkstə"),
        ("de", "circa", "tsɪɾk"),
        ("de", "Gigabyte", "baɪt"),
        ("fr", "quatre-vingt-onze", "vɛ̃ɔ̃z"),
        ("it", "duemilaventisette", "sɛtːe"),
        ("it", "gigabyte", "baɪt"),
        ("nl", "zesentwintig", "zɛs"),
        ("nl", "zevenentachtig", "zeːvən"),
        ("nl", "negentienhonderdvier", "vir"),
    ],
)
def test_espeak_is_given_a_spelling_that_it_reads_right(voice, word, sounds):
    transcript = EspeakTranscriber(voice).transcribe([SpokenWord(word, "")])
    ((start, end),) = transcript.spans
    assert sounds in transcript.symbols[start:end].translate(str.maketrans("", "", "ˈˌ "))
