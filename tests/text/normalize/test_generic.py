import pytest

from tests.text.driving import read, speech


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        ("de-DE", "Am **3. Mai** kostet es z.B. 12,50 € 🎉.", "Am 3. Mai kostet es z.B. 12,50 €."),
        ("fr", "« Ça va ? » Oui, à 50 %.", "Ça va? Oui, à 50 %."),
        ("zh-CN", "**你好**，共２５元。", "你好, 共25元."),
        ("de", r"Also \(3 \times 4\).", "Also 3 × 4."),
        ("hi", "टिकट तैयार है।", "टिकट तैयार है."),
        ("fa", "می\u200cخواهم بروم؟", "می\u200cخواهم بروم?"),
    ],
)
def test_other_languages_are_cleaned_but_get_no_english(language, written, spoken):
    assert speech(read(written, language=language)) == spoken
