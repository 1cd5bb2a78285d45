"""The manual's code blocks and tables."""

import re
from itertools import zip_longest
from pathlib import Path

ROOT = Path(__file__).parents[2]


def read_page(page):
    return (ROOT / "docs" / page).read_text("utf-8")


def blocks(language, page="clients.md"):
    found = re.findall(rf"^```{language}\n(.*?)^```", read_page(page), re.MULTILINE | re.DOTALL)
    assert found
    return found


def aimed_at(server, code):
    http_address = server.http.removeprefix("http://")
    return code.replace("127.0.0.1:50051", server.grpc).replace("127.0.0.1:8080", http_address)


def table(page, first_heading):
    """The rows of the one table that opens with this heading, as dicts by column."""
    pattern = rf"^\| {re.escape(first_heading)} \|.*\n(?:\|.*\n)+"
    (found,) = re.findall(pattern, read_page(page), re.MULTILINE)
    headings, _, *rows = map(_cells, found.splitlines())
    return [dict(zip_longest(headings, row, fillvalue="")) for row in rows]


def _cells(line):
    return [cell.strip().replace(r"\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
