"""The written and spoken forms in docs/text.md are true."""

import pytest

from tests.support.docs import table
from tests.text.driving import read, speech


@pytest.mark.parametrize("row", table("text.md", "Written"), ids=lambda row: row["Written"])
def test_written_form_is_spoken_as_documented(row):
    written = row["Written"].strip("`").replace("⏎", "\n")
    assert speech(read(written, language="en-US")) == row["Spoken"]


@pytest.mark.parametrize("row", table("text.md", "Language"), ids=lambda row: row["Language"])
def test_other_languages_are_spoken_as_documented(row):
    language, written = row["Language"].strip("`"), row["Written"].strip("`")
    assert speech(read(written, language=language)) == row["Spoken"]
