import pytest

from tests.text.driving import read, speech
from tts_service.text.types import TextFormat


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        ("ru", "5 км, 21 кг и 2 km", "5 километров, 21 килограмм и 2 километра"),
        ("ru", "1 001 км за €5", "1 001 километр за 5 евро"),
        ("pl", "22 kg od 15.04.2027", "22 kilogramy od 15 kwietnia 2027"),
        ("ru", "15.04.2027", "15 апреля 2027"),
        ("tr", "100 ₺ ve 5km", "100 Türk lirası ve 5 kilometre"),
        ("zh-CN", "20 °C 2024-05-01", "20 摄氏度 2024年5月1日"),
    ],
)
def test_units_currencies_and_months_are_named(language, written, spoken):
    assert speech(read(written, language=language)) == spoken


@pytest.mark.parametrize(
    ("language", "written"),
    [
        ("sw", "5 km"),  # The name goes before the number.
        ("ru", "$5 и 2 м"),  # Whose dollars, and metres or minutes?
        ("ru", "31.02.2027"),
        ("ja", "03/04/2027"),  # The day does not come first here.
    ],
)
def test_what_is_uncertain_is_left_to_the_voice(language, written):
    assert speech(read(written, language=language)) == written


@pytest.mark.parametrize("language", ["ru", "de"])
def test_verbatim_text_is_left_alone(language):
    assert speech(read("5 km", TextFormat.VERBATIM, language)) == "5 km"
