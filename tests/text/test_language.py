import pytest

from tts_service.text.language import primary_subtag, region_subtag


@pytest.mark.parametrize(
    ("tag", "primary", "region"),
    [
        ("en", "en", ""),
        ("en-US", "en", "US"),
        ("PT_br", "pt", "BR"),
        ("en-Latn-IN", "en", "IN"),
        ("sr-Latn", "sr", ""),
        ("es-419", "es", "419"),
        ("en-gb-x-rp", "en", "GB"),
        ("en-x-gb", "en", ""),
        ("", "", ""),
    ],
)
def test_subtags(tag, primary, region):
    assert (primary_subtag(tag), region_subtag(tag)) == (primary, region)
