import pytest

from tests.text.driving import read, speech


@pytest.mark.parametrize(
    ("language", "written", "spoken"),
    [
        ("pl", "Od **3. maja** np. 12,50 🎉.", "Od 3. maja np. 12,50."),
        ("oc", "« Va plan ? » Òc, a 50 %.", "Va plan? Òc, a 50 %."),
        ("zh-CN", "**你好**，共２５元。", "你好, 共25元."),
        ("sv", r"Also \(3 \times 4\).", "Also 3 × 4."),
        ("hi", "टिकट तैयार है।", "टिकट तैयार है."),
        ("fa", "می\u200cخواهم بروم؟", "می\u200cخواهم بروم?"),
    ],
)
def test_other_languages_are_cleaned_but_get_no_english(language, written, spoken):
    assert speech(read(written, language=language)) == spoken
