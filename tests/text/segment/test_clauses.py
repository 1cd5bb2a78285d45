import pytest

from tests.text.driving import open_frontend
from tts_service.text.segment.clauses import clauses_of
from tts_service.text.types import Ending


@pytest.mark.parametrize(
    "expected",
    [
        ["Yes, that is all, thanks."],
        ["If you can wait,", "“we will call you”;", "**then** it is done."],
    ],
)
def test_a_segment_is_split_into_clauses_of_a_few_words(expected):
    text = "  " + " ".join(expected)
    frontend = open_frontend()
    frontend.write(text)
    frontend.end()
    segment = frontend.read()
    *inner, last = clauses = clauses_of(segment)
    assert [clause.text for clause in clauses] == expected
    assert all(text[clause.start : clause.end] == clause.text for clause in clauses)
    assert sum((clause.words for clause in clauses), ()) == segment.words
    assert all(clause.ending is Ending.CLAUSE for clause in inner)
    assert last.ending is Ending.SENTENCE


def test_a_clause_without_marks_is_split_into_even_parts():
    frontend = open_frontend()
    frontend.write("and on " * 36)
    frontend.end()
    assert [len(clause.words) for clause in clauses_of(frontend.read())] == [36, 36]
