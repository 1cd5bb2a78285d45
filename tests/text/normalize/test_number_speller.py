import pytest
from unicode_rbnf import RbnfEngine

from tts_service.text.normalize.number_speller import NumberSpeller


@pytest.mark.parametrize("language", RbnfEngine.get_supported_languages())
def test_no_digit_is_lost_in_any_language(language):
    speller = NumberSpeller(language)
    written = ["0", "7", "20", "27", "2000", "3000", "20000", "200", "200000", "20000000"]
    if language != "zu":  # It has no words for a sign or a point.
        written += ["-7", "7.0", "7.2", "7.3", "7.02", "-7.2", "-0.2", "0.2"]
    spelled = [speller.spell(number) for number in written]
    assert len(set(spelled)) == len(written)
    assert not any(map(str.isdecimal, "".join(spelled)))
