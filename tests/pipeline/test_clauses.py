import pytest

from tts_service.text.frontend import TextFrontend
from tts_service.text.segment.clauses import clauses_of
from tts_service.text.types import Ending, TextFormat


@pytest.mark.parametrize(
    "expected",
    [
        ["Yes, that is all, thanks."],
        ["If you can wait,", "“we will call you”;", "**then** it is done."],
    ],
)
def test_a_text_segment_is_cut_into_clauses_of_a_few_words(expected):
    text = "  " + " ".join(expected)
    reader = TextFrontend(TextFormat.WRITTEN, "en-US")
    reader.write(text)
    reader.end()
    text_segment = reader.read()
    *inner, last = clauses = clauses_of(text_segment)
    assert [clause.text for clause in clauses] == expected
    assert all(text[clause.start : clause.end] == clause.text for clause in clauses)
    assert sum((clause.words for clause in clauses), ()) == text_segment.words
    assert all(clause.ending is Ending.CLAUSE for clause in inner)
    assert last.ending is Ending.SENTENCE


def test_a_clause_without_marks_is_cut_into_even_parts():
    reader = TextFrontend(TextFormat.WRITTEN, "en-US")
    reader.write("and on " * 36)
    reader.end()
    assert [len(clause.words) for clause in clauses_of(reader.read())] == [36, 36]
