"""Undoes hard wrapping, since the service takes a line break for the end of a sentence.

A break is taken for wrapping when the next word would not have fitted on the line, or when the
sentence plainly goes on. Headings, list items, tables and code keep their lines.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import pairwise

NARROWEST_WRAP = 30
WIDEST_WRAP = 200
LONGEST_BLOCK = 500

_LINE_END = re.compile(r"\r{0,2}\n|[\r\v\f\x85\u2028\u2029]")
_FENCE = re.compile(r"\s*(```|~~~)")
_STANDS_ALONE = re.compile(r"\s*(#{1,6}\s|\||([-=*_]\s*){3,}$)")
_BULLET = re.compile(r"\s*[-*+•◦▪‣·]\s")
_NUMBERED = re.compile(r"\s*\(?(\d{1,3}|[a-z]|[ivx]{2,4})[.)]\s")
_QUOTED = re.compile(r"\s*(>\s?)+")
_CLOSED = re.compile(r"[.!?:…。！？][\"'”’)\]*_]*$")


def unwrap(text: str) -> str:
    """The same text, with "\\n" only where a line was meant to end."""
    *lines, last = (line.rstrip() for line in _LINE_END.split(text))
    return "".join(_unwrap_blocks([*lines, last] if last else lines))


def _unwrap_blocks(lines: list[str]) -> Iterator[str]:
    paragraph: list[str] = []
    in_code = False
    for line in lines:
        is_fence = bool(_FENCE.match(line))
        in_code ^= is_fence
        if in_code or is_fence or not line:
            yield _join(paragraph) + line + "\n"
            paragraph = []
        else:
            paragraph.append(line)
            if _ends_block(paragraph):
                yield _join(paragraph)
                paragraph = []
    yield _join(paragraph)


def _ends_block(lines: list[str]) -> bool:
    """Whether to end a block that has no blank line. Each block has its own wrapping width."""
    if len(lines) >= 2 * LONGEST_BLOCK:
        return True
    is_long = len(lines) >= LONGEST_BLOCK or len(lines[-1]) > WIDEST_WRAP
    return is_long and _is_closed(lines[-1])


def _is_closed(line: str) -> bool:
    return bool(_CLOSED.search(line[-20:]))


def _join(lines: list[str]) -> str:
    if not lines:
        return ""
    width = max(map(_columns, lines))
    pieces = [lines[0]]
    in_list = bool(_NUMBERED.match(lines[0]))
    for line, following in pairwise(lines):
        if _QUOTED.match(line) and (quote := _QUOTED.match(following)):
            words = following[quote.end() :].lstrip()
        else:
            words = following.lstrip()
        if words and _is_wrapped(line, words, width, in_list):
            pieces += (_glue(line, words), words)
        else:
            pieces += ("\n", following)
            in_list |= bool(_NUMBERED.match(following))
    return "".join(pieces) + "\n"


def _is_wrapped(line: str, following: str, width: int, in_list: bool) -> bool:
    if _STANDS_ALONE.match(line) or _STANDS_ALONE.match(following):
        return False
    if _BULLET.match(following) or _QUOTED.match(following):
        return False
    next_word = following[0] if _is_wide(following[0]) else following.split()[0]
    reach = _columns(f"{line} {next_word}")
    # Some editors wrap a little short of the full width.
    is_full = width <= WIDEST_WRAP and reach > max(0.85 * width, NARROWEST_WRAP)
    if _NUMBERED.match(following):  # An item, or "…on page\n12. Then"?
        return is_full and not in_list and not _is_closed(line) and following[:2] != "1."
    goes_on = following[0].islower() and (reach > NARROWEST_WRAP or line.endswith(","))
    return is_full or goes_on


def _glue(line: str, following: str) -> str:
    is_hyphenated = line[-1] in "-\xad" and line[-2:-1].isalpha()
    return "" if is_hyphenated or (_is_wide(line[-1]) and _is_wide(following[0])) else " "


def _columns(line: str) -> int:
    return len(line) if line.isascii() else len(line) + sum(map(_is_wide, line))


def _is_wide(character: str) -> bool:
    """Whether it is Chinese or Japanese: two columns wide, and written without spaces."""
    return unicodedata.east_asian_width(character) in ("W", "F") and not "가" <= character <= "힣"
