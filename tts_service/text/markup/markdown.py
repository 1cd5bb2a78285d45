"""Markdown's constructs, with LaTeX and terminal colours.

Emphasis, backticks and table bars need no state, so they are left to `segment.words`.
"""

import regex

from tts_service.text.characters import HEADING, HIDDEN, ITEM
from tts_service.text.markup import latex
from tts_service.text.markup.constructs import LINK_TARGET, Construct, Delimited, Mask, Match, Place

# With no info string, a fence may hold a drafted message or a code to read out.
_PROSE_FENCE = r"""
    (?:`{3,12}+|~{3,12}+) \ {0,4}+ (?= \r?\n\ {0,8}+
        (?: ["“¿¡]?(?-i:\p{Lu}[\p{Ll}'’]{0,20}+)[,:!]?(?:\ [\p{L}\d]|(?<=[,!])\r?\n|\.\s)
          | \p{Lo} | (?-i:[A-Z\d][A-Z\d-]{2,20}+)\r?\n\ {0,8}+[`~] ) )
"""
_FENCE = r"(?P<fence>`{3,12}+|~{3,12}+)(?P<info>[^`\r\n]{0,200}+)(?=[^`])"
_FENCE_IN_LINE = r"(?P<fence>```)(?P<info>[\w+\#-]{1,20}+)(?=[\r\n])"
_FRONT_MATTER = r"""
    (?:---|\+\+\+)\ {0,4}\r?\n (?:(?-i:[a-z_])[\w-]{0,40}+|title|author|date)(?::|\ ?=)(?=\s|")
"""
_FRONT_MATTER_END = r"\n(?:---|\+\+\+|\.\.\.)|\n\r?\n(?=[\p{Lu}#])"
# With other keys, only the closing line tells front matter from a rule and a "Note:".
_WHOLE_FRONT_MATTER = r"---\r?\n(?:(?:[\w-]{1,40}+:|\#|\ \ )[^\n]{0,120}+\n){2,12}+---"
_ITEM = r"[-*+•](?:\ \[[ x]\](?=\ )|(?=\ (?:[^\[]|\[(?:[^ x]|[ x](?:[^\]]|\][^ ])))))"
_DEFINITION = r"""
    \[ (?: \^[\w-]{1,40}+\]:
         | (?:[^\[\]\n.!?,]|\.(?=\S)){1,60}+\]:\ {0,4}<?
           (?:https?:|mailto:|www\.|\.{0,2}/|\#\w|
           [\w-]{1,60}+(?:/\w|\.(?:md|htm|pdf|png|svg|com|org))) )
"""
_LINE_START = r"\n"
_LONGEST_FENCE = 32


class _Fenced:
    """A fenced block. Models nest others in a `markdown` one without making its fence longer."""

    def __init__(self, fence: str, may_nest: bool) -> None:
        # A fence in quotes is a string in the code.
        self._fence = regex.compile(rf"""(?<=[^"'{fence[0]}]){fence}+(?=(?P<next>[^{fence[0]}]))""")
        self._may_nest = may_nest
        self._depth = 1
        self._tail = ""

    def find_end(self, text: str) -> int | None:
        seen = self._tail + text
        for match in self._fence.finditer(seen):
            if match.end() >= len(self._tail):
                self._depth += 1 if self._may_nest and match["next"].isalpha() else -1
                if not self._depth:
                    return match.end() - len(self._tail)
        self._tail = seen[-_LONGEST_FENCE:]
        return None


def _read_fence(match: Match, place: Place) -> Mask:
    info, fence = match["info"].strip().lower(), match["fence"]
    if fence in info:
        return Mask(" " * len(fence) + match["info"])
    if place.in_fence and not info:
        return Mask(is_fence=True)
    return Mask(block=_Fenced(fence, may_nest=info in ("markdown", "md")))


def _until(closer: str) -> Mask:
    return Mask(block=Delimited(closer))


LINE_CONSTRUCTS = [
    Construct("-+", _FRONT_MATTER, lambda match, place: _until(_FRONT_MATTER_END), after=r"^\n"),
    Construct("-", _WHOLE_FRONT_MATTER, after=r"^\n"),
    Construct("`", r"```json\ ?[\[{]", lambda match, place: _until("```")),
    Construct("`~", _PROSE_FENCE, Mask(is_fence=True), after=_LINE_START),
    Construct("`~", _FENCE, _read_fence, after=_LINE_START),
    Construct("`", _FENCE_IN_LINE, _read_fence, after=r"[\ :]"),
    Construct("#", r"\#{1,6}+(?=\ )", Mask(HEADING), after=_LINE_START),
    Construct("-*+•", _ITEM, Mask(ITEM), after=_LINE_START),
    Construct(">", ">", after=_LINE_START),
    Construct("[", _DEFINITION, lambda match, place: _until(r"(?=[\r\n])"), after=_LINE_START),
]
INLINE_CONSTRUCTS = [
    Construct("]", rf"\](?:{LINK_TARGET}|\[[^\[\]\n]{{0,60}}+\])"),
    Construct("]", r"\]\(data:\w{1,20}+/[^()\]\n]{900}", lambda match, place: _until(r"[)\n]")),
    Construct("~", r"~~[^\s~](?:[^~\n]|~(?=[^~])){0,300}+(?<!\s)~~", after=r"[^~`]"),
    Construct("$\\", latex.FORMULA, lambda match, place: Mask(latex.mask(match[0]))),
    Construct(
        "\x1b", r"\x1b\[[\d;:?]{0,40}+[a-z]", lambda match, place: Mask(HIDDEN * len(match[0]))
    ),
]
