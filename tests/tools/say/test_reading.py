"""From files and pipes to turns."""

import io
import os
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tts_service.errors import SetupError
from tts_service.tools.say import sources
from tts_service.tools.say.sources import Decoder
from tts_service.tools.say.splitting import split_turns
from tts_service.tools.say.unwrapping import unwrap

TEXT = "“CAFÉ” prices\n\nA crème brûlée costs €5 – that’s too much.\n"
PARAGRAPH = (
    "It was late when Mr. Holmes came back from Baker Street with Dr. Watson, and neither of them "
    "had eaten. They had walked 12 miles, past St. Paul's and the Bank of England, in the rain. "
    "Mrs. Hudson said that I should never have let them go on a night like that one in March 1894."
)


UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def read(data, is_ssml=False, encoding=None):
    return list(sources.from_file(io.BytesIO(data), "book.txt", is_ssml, encoding).turns)


def piped(data, encoding=None):
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as writer:
        writer.write(data)
    with os.fdopen(reading, "rb") as reader:
        return "".join(map("".join, sources.from_stdin(reader, False, encoding).turns))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
def test_encodings_and_line_ends(encoding, line_end):
    assert read(TEXT.replace("\n", line_end).encode(encoding)) == [TEXT]


@pytest.mark.parametrize("encoding", [*UNICODE, "cp1252"])
@pytest.mark.parametrize("text", ["Hi", "café", "£5", "naïve…", "Ångström ½ ±3° µm"])
def test_short_text_in_a_file_or_a_pipe(text, encoding):
    assert read(text.encode(encoding)) == [text + "\n"]
    assert piped(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("text", ["Привет, как дела?", "Hi 😀", "你好，世界。 OK"])
def test_other_scripts(text, encoding):
    assert read(text.encode(encoding)) == [text + "\n"]
    assert piped(text.encode(encoding)) == text


def test_a_named_encoding_is_obeyed():
    text = "Привет, как у тебя дела?\n"
    assert read(text.encode("cp1251"), encoding="cp1251") == [text]
    assert piped(text.encode("cp1251"), "cp1251") == text
    with pytest.raises(SetupError, match="--encoding does not fit"):
        read(b"No mark.", encoding="utf-16")


def test_a_huge_file_is_refused(monkeypatch):
    monkeypatch.setattr(sources, "MAX_FILE_BYTES", 4)
    assert read(b"Four") == ["Four\n"]
    with pytest.raises(SetupError, match="pipe it in"):
        read(b"Five.")


@pytest.mark.parametrize("padding", ["", " "])
def test_a_stray_zero_byte_does_not_make_it_utf_16(padding):
    text = f"{PARAGRAPH}\0{padding}The end.\n"
    assert read(text.encode()) == [text]


def test_a_stray_windows_byte_in_utf_8():
    assert read(TEXT.encode() + b"\nIt\x92s fine.") == [TEXT + "\nIt’s fine.\n"]


def test_colour_codes_are_dropped_wherever_the_bytes_are_cut():
    data, decoder = b"\x1b[1;32mAll\x1b[0m good [1m\x1b[?25h", Decoder("utf-8")
    assert "".join(decoder.decode(bytes([byte])) for byte in data) == "All good [1m"
    assert read(data) == ["All good [1m\n"]


def test_the_encoding_is_chosen_from_the_whole_file():
    assert read(b"Plain text.\n\n" * 9000 + TEXT.encode("cp1252"))[-1].endswith(TEXT)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "book.txt is empty"),
        (b"\xef\xbb\xbf \r\n", "book.txt is empty"),
        (b"%PDF-1.7\n", "is a PDF"),
        (bytes(range(256)) * 4, "is not text"),
        ("Привет, как у тебя дела?".encode("cp1251"), "save it as UTF-8"),
        ("今日はとても良い天気ですね。".encode("shift_jis"), "save it as UTF-8"),
    ],
)
def test_what_would_be_gibberish_is_refused(data, message):
    with pytest.raises(SetupError, match=message):
        read(data)


@pytest.mark.parametrize("width", [32, 40, 50, 60, 66, 72, 80, 100, 120])
def test_a_wrapped_paragraph_is_one_line(width):
    wrapped = textwrap.fill(PARAGRAPH, width)
    assert unwrap(f"The Return\n{wrapped}\n\n{wrapped}") == (
        f"The Return\n{PARAGRAPH}\n\n{PARAGRAPH}\n"
    )


@pytest.mark.parametrize("marker", ["- ", "1. ", "• ", "> "])
def test_a_wrapped_item_or_quotation_is_one_line(marker):
    indent = marker if marker == "> " else "  "
    item = textwrap.fill(PARAGRAPH, 72, initial_indent=marker, subsequent_indent=indent)
    assert unwrap(item) == f"{marker}{PARAGRAPH}\n"


@pytest.mark.parametrize(
    "text",
    [
        "milk\neggs\nbrown bread\n",
        "Jane Doe\n12 High Street\nLondon\n",
        "# A heading that is as long as the line under it\nand text that follows with no gap\n",
        "A title that is as long as a line of text\n=========================================\n",
        "These are the things that you need to do\n1. turn off the water at the main valve\n"
        "2. drain the pipes into a large bucket\n- and a bullet\n",
        "| a table with long cells | and more |\n| in a second row | as the first |\n",
        "```\nsome_code = that_is_long_enough(to_seem, wrapped)\nmore_code = here()\n```\n",
        f"{PARAGRAPH[:-1]}\n{PARAGRAPH}\n",
    ],
)
def test_lines_that_were_meant_are_kept(text):
    assert unwrap(text) == text


@pytest.mark.parametrize(
    ("before", "glue", "after"),
    [
        ("The house on the corner was a very well-", "", "known place."),
        ("The answer to that can be found on page", " ", "12. Then read on."),
        ("今日はとても良い天気なので公園へ散歩に行", "", "きました。"),
    ],
)
def test_awkward_wraps(before, glue, after):
    assert unwrap(f"{before}\n{after}") == f"{before}{glue}{after}\n"


@given(st.text("ab A.-#1\r\n\f"))
def test_unwrapping_keeps_every_character(text):
    assert "".join(unwrap(text).split()) == "".join(text.split())


@given(st.text("ab A.\n`"), st.integers(2, 30))
def test_turns_are_bounded_and_lose_no_word(text, limit):
    turns = list(split_turns(text, limit))
    assert all(turn.strip() and len(turn) <= limit for turn in turns)
    assert "".join("".join(turns).split()) == "".join(text.split())


@pytest.mark.parametrize("separator", ["\n\n", "\n", " "])
def test_a_book_is_cut_between_sentences(separator):
    turns = read((PARAGRAPH + separator).encode() * 1000)
    assert len(turns) > 10
    assert {turn.split()[-1] for turn in turns} <= {"1894.", "eaten.", "rain."}


def test_an_abbreviation_is_not_taken_for_a_sentence_end():
    first = "The parcel came late on a Monday. "
    assert next(split_turns(first + "It weighs approx. 5 kg or so", 58)).strip() == first.strip()


def test_ssml_is_one_turn_as_written():
    document = f"<speak>\n{PARAGRAPH * 100}\n</speak>"
    assert read(document.encode("utf-16"), is_ssml=True) == [document]


@pytest.fixture
def pipe():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as reader, os.fdopen(writing, "wb", buffering=0) as writer:
        yield iter(sources.from_stdin(reader, False, None).turns), writer


def test_a_pipe_is_passed_on_as_it_arrives_even_inside_a_character(pipe):
    turns, writer = pipe
    writer.write("Olé".encode()[:-1])
    turn = next(turns)
    assert next(turn) == "Ol"
    writer.write("é!".encode()[1:])
    writer.close()
    assert ("".join(turn), list(turns)) == ("é!", [])


def test_a_quiet_or_long_pipe_goes_as_several_turns(pipe, monkeypatch):
    monkeypatch.setattr(sources, "QUIET_S", 0.01)
    monkeypatch.setattr(sources, "TURN_CHARS", 10)
    turns, writer = pipe
    writer.write(b"One.\n")
    assert "".join(next(turns)) == "One.\n"
    writer.write(b"Two, three.\nFour.")
    writer.close()
    assert ["".join(turn) for turn in turns] == ["Two, three.\n", "Four."]
