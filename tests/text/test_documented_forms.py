"""Every row of a written and spoken table in the docs is true."""

import re
from pathlib import Path

import pytest

from tests.text.driving import read, speech

PAGE = Path(__file__).parents[2] / "docs" / "text.md"


def documented_rows():
    header = []
    for line in PAGE.read_text("utf-8").splitlines():
        cells = [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        if not header or not cells:
            header = cells
        elif "Spoken" in header and not line.startswith("|-"):
            yield dict(zip(header, cells, strict=True))


ROWS = list(documented_rows())


def test_the_tables_were_found():
    assert len(ROWS) > 30


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["Written"])
def test_row(row):
    written = row["Written"].strip("`").replace("⏎", "\n")
    assert speech(read(written, language=row.get("Language") or "en-US")) == row["Spoken"]
