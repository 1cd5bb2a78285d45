"""Numbers whose thousands are set off by spaces, such as "1 234,50", as single tokens."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tts_service.text.tokens import Token

_is_first = re.compile(r"[-−+]?(?:[A-Z]{0,2}[€$£])?[1-9]\d{0,2}").fullmatch
_is_later = re.compile(r"\d{3}(?![\d:/]|-\d{4}|\.\d{3})").match
_is_phone_end = re.compile(r"\d{3} \d{4}").fullmatch
_MOST_GROUPS = 8


def group_spaced_numbers(tokens: Sequence[Token], separator: str) -> list[tuple[Token, int]]:
    """The tokens, with each such number joined by `separator`, and how many each stands for."""
    groups: list[tuple[Token, int]] = []
    is_open = False
    for at, token in enumerate(tokens):
        is_plain = not token.substitute
        if is_open and is_plain and not token.lead and _is_later(token.core):
            first, count = groups[-1]
            core = first.core + separator + token.core
            groups[-1] = replace(first, core=core, trail=token.trail), count + 1
            is_open = len(token.core) == 3 and count + 1 < _MOST_GROUPS
        else:
            groups.append((token, 1))
            is_open = is_plain and _is_first(token.core) is not None
            if is_open and _is_phone_end(" ".join(each.core for each in tokens[at + 1 : at + 3])):
                is_open = False
        is_open &= not token.trail
    return groups
