"""Undoes hard wrapping, since the service takes a line break for the end of a sentence.

A break is taken for wrapping when the next word would not have fitted on the line, or when the
sentence plainly goes on. Headings, list items, tables and code keep their lines.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import pairwise

from tts_service.tools.say.cutting import last_cut

NARROWEST_WRAP = 30
WIDEST_WRAP = 200
LONGEST_LINE = 50_000
LONGEST_BLOCK = 500

_LINE_END = re.compile(r"\r*\n|[\r\v\f\x85\u2028\u2029]")
_FENCE = re.compile(r"\s*(```|~~~)")
_STANDS_ALONE = re.compile(r"\s*(#{1,6}\s|\||([-=*_]\s*){3,}$)")
_BULLET = re.compile(r"\s*[-*+•◦▪‣·]\s")
_NUMBERED = re.compile(r"\s*\(?(\d{1,3}|[a-z]|[ivx]{2,4})[.)]\s")
_QUOTED = re.compile(r"\s*(>\s?)+")
_CLOSED = re.compile(r"[.!?:…。！？][\"'”’)\]*_]*$")


def unwrap(blocks: Iterable[str]) -> Iterator[str]:
    """The same text in pieces, with "\\n" only where a line was meant to end."""
    paragraph: list[str] = []
    in_code = False
    for line in _lines(blocks):
        is_fence = bool(_FENCE.match(line))
        in_code ^= is_fence
        if in_code or is_fence or not line:
            yield _join(paragraph) + line + "\n"
            paragraph = []
        else:
            paragraph.append(line)
            if _is_long_enough(paragraph):
                yield _join(paragraph)
                paragraph = []
    yield _join(paragraph)


def _is_long_enough(lines: list[str]) -> bool:
    """Whether to stop here, so that a file without blank lines is not held whole."""
    if len(lines) >= 2 * LONGEST_BLOCK or len(lines[-1]) > LONGEST_LINE:
        return True
    is_long = len(lines) >= LONGEST_BLOCK or len(lines[-1]) > WIDEST_WRAP
    return is_long and _is_closed(lines[-1])


def _is_closed(line: str) -> bool:
    return bool(_CLOSED.search(line[-20:]))


def _lines(blocks: Iterable[str]) -> Iterator[str]:
    rest = ""
    for block in blocks:
        text = rest + block
        settled = text.rstrip("\r")  # Its "\n" may be in the next block.
        *lines, rest = _LINE_END.split(settled)
        if len(rest) > LONGEST_LINE:
            cut = last_cut(rest)
            lines, rest = [*lines, rest[:cut]], rest[cut:]
        rest += text[len(settled) :][:2]
        yield from (line.rstrip() for line in lines)
    if rest.strip():
        yield rest.rstrip()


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
    # Not every wrapper fills its lines to the brim.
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
    """Chinese and Japanese are wrapped anywhere and take no space. Korean is spaced."""
    return unicodedata.east_asian_width(character) in ("W", "F") and not "가" <= character <= "힣"
