"""Rewrites simple LaTeX as the signs that a person would type, in the same number of characters.

It gives signs and not words, so that each language can read them in its own way.
"""

import unicodedata

import regex

from tts_service.text.characters import HIDDEN

# A formula must be recognizable from its start, or every price would wait for a closing "$".
_OPENING = r"(?=\\|[a-z](?![a-z])|\d{1,3}[xyn^\\])"
_IN_DOLLARS = rf"\${_OPENING}[^$\n]{{1,200}}"
_IN_TWO_DOLLARS = rf"\$\$\s{{0,2}}{_OPENING}[^$]{{1,200}}"
_IN_BRACKETS = r"\\[(\[](?:[^\\]|\\[^()\[\]]){0,200}"

FORMULA = rf"{_IN_TWO_DOLLARS}\$\$|{_IN_DOLLARS}(?<!\s)\$|{_IN_BRACKETS}\\[)\]]"
"""A pattern for a whole formula. It is to be matched ignoring case."""

_SIGNS = {
    "times": "×",
    "cdot": "×",
    "div": "÷",
    "pm": "±",
    "le": "≤",
    "leq": "≤",
    "ge": "≥",
    "geq": "≥",
    "ne": "≠",
    "neq": "≠",
    "approx": "≈",
    "to": "→",
    "rightarrow": "→",
    "sqrt": "√",
    "infty": "∞",
}
_STYLING = regex.compile(r"text\w*|math\w+|left|right|q?quad|boxed|displaystyle|[lc]?dots")
_PART = regex.compile(
    r"""\\[dt]?frac\{(?P<top>(?:[^{}]|\{[^{}]*\})*)\}\{(?P<bottom>(?:[^{}]|\{[^{}]*\})*)\}
    | (?P<degree>\^\{?\\circ)
    | \\(?P<command>[A-Za-z]+)
    | (?P<space>\\[,;:!\\\ ]|[&\r\n])
    | (?P<minus>-)
    | ^\$\$? | \$\$?$ | \\[()\[\]]? | [{}_]""",
    regex.VERBOSE,
)


def mask(formula: str) -> str:
    return _PART.sub(lambda part: _rewrite(part).ljust(len(part[0]), HIDDEN), formula)


def _rewrite(part: regex.Match[str]) -> str:
    if part["top"] is not None:
        top, bottom = mask(part["top"]), mask(part["bottom"])
        return f" {top}⁄{bottom}" if (top + bottom).isdecimal() else f" {top} ÷ {bottom}"
    if part["command"]:
        return _command(part["command"])
    return "°" if part["degree"] else "−" if part["minus"] else " " if part["space"] else ""


def _command(name: str) -> str:
    if name in _SIGNS:
        return f" {_SIGNS[name]} "
    if _STYLING.fullmatch(name):
        return ""
    try:
        return f" {unicodedata.lookup(f'GREEK SMALL LETTER {name}')}"
    except KeyError:
        return f" {name}"
