import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tts_service.text.normalize.en import EnglishNormalizer

CASES = [
    ("characters", "", "Ab1-c d@.", "A B one dash C, D at dot"),
    ("spell-out", "", "it's!", "I T apostrophe S exclamation mark"),
    ("digits", "", "1204", "one two zero four"),
    ("cardinal", "", "1984", "one thousand nine hundred and eighty four"),
    ("number", "", "-1,000.5", "minus one thousand point five"),
    ("cardinal", "", "XIV", "fourteen"),
    ("ordinal", "", "22", "twenty second"),
    ("ordinal", "", "VIII", "eighth"),
    ("fraction", "", "3/14", "three fourteenths"),
    ("fraction", "", "1+1/2", "one and a half"),
    ("fraction", "", "2¾", "two and three quarters"),
    ("date", "mdy", "03/04/2025", "March fourth twenty twenty five"),
    ("date", "dmy", "03/04/2025", "April third twenty twenty five"),
    ("date", "yyyymmdd", "20250314", "March fourteenth twenty twenty five"),
    ("date", "ym", "2025-03", "March twenty twenty five"),
    ("date", "y", "1999", "nineteen ninety nine"),
    ("date", "d", "2", "second"),
    ("date", "", "3/4", "March fourth"),
    ("date", "", "Mar 5, 2020", "March fifth twenty twenty"),
    ("time", "hms12", "2:30pm", "two thirty P M"),
    ("time", "hms24", "1405", "fourteen oh five"),
    ("time", "", "1'21\"", "one minute twenty one seconds"),
    ("telephone", "", "4155550163", "four one five, five five five, zero one six three"),
    ("telephone", "", "555-0199 x12", "five five five, zero one nine nine, extension one two"),
    ("currency", "", "USD45", "forty five U S dollars"),
    ("unit", "", "10 ft", "ten feet"),
]


def say_as(text, kind, form, language):
    return EnglishNormalizer(language).say_as(text, kind, form)


@pytest.mark.parametrize(("kind", "form", "text", "spoken"), CASES)
def test_reads(kind, form, text, spoken):
    assert say_as(text, kind, form, "en-US") == spoken


def test_a_date_with_no_format_follows_the_region():
    assert say_as("3/4", "date", "", "en-GB") == "the third of April"


@pytest.mark.parametrize(
    ("kind", "form", "text"),
    [
        ("interjection", "", "wow"),
        ("characters", "", " "),
        ("cardinal", "", "many"),
        ("digits", "", "abc"),
        ("ordinal", "", "1.5"),
        ("fraction", "", "12"),
        ("date", "md", "2/30"),
        ("date", "mdy", "3/4"),
        ("time", "", "25:00"),
        ("telephone", "", "home"),
        ("currency", "", "free"),
    ],
)
def test_declines_what_does_not_fit(kind, form, text):
    assert say_as(text, kind, form, "en-US") is None


@settings(max_examples=250)
@given(
    st.text("0123456789٣/:.-+ x½", max_size=12) | st.text(max_size=8),
    st.sampled_from([case[:2] for case in CASES]),
)
def test_any_text_gives_words_or_nothing(text, hint):
    spoken = say_as(text, *hint, "en-US")
    assert spoken is None or (spoken and not any(map(str.isdigit, spoken)))
