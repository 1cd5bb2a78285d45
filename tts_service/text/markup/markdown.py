"""Masks control characters, terminal colours, HTML, Markdown and LaTeX, as the text arrives.

Emphasis, backticks and table bars need no state, so they are left to `words`.
"""

import html

import regex

from tts_service.text.characters import HEADING, HIDDEN, ITEM, REST, mask_controls
from tts_service.text.markup import latex

_BLOCK_TAGS = "br|p|div|li|ul|ol|h[1-6]|hr|tr|table|thead|tbody|blockquote|pre|details|summary"
_SPACED_TAGS = "td|th|img|sup|sub|speak|break|prosody|emphasis|say-as|phoneme"
_INLINE_TAGS = "a|b|i|u|s|em|strong|span|code|kbd|mark|small|del|ins|font|abbr|cite|q|center"
_TAGS = f"{_BLOCK_TAGS}|{_SPACED_TAGS}|{_INLINE_TAGS}"
_ATTRIBUTES = r"(?:\ [a-z-]{1,20}=[^<>\n]{0,500}|\ ?/?)>"

# Every construct has a bounded length and a definite last character, so more text cannot change
# a match. `undecided` matches the start of each at the end of the text, which then waits.
_MARKUP = regex.compile(
    rf"""(?=[-<&\[\]【*+>\#`~\ •\x1b$\\])(?:
      (?<=[\r\n])(?:
          [ >]{{0,24}}+(?:
              (?:```|~~~)[`~]{{0,5}}\ ?(?P<language>[\w+\#.-]{{0,20}})\ ?(?=[\r\n])
            | (?P<heading>\#{{1,6}})(?=\ )
            | (?P<item>[-*+•](?:\ \[[ x]\](?=\ )|(?=\ )(?!\ (?:\[(?:[ x]\]?)?)?\Z)))
            | (?P<definition>\[[^\[\]\n]{{1,40}}\]:\ https?://)
            | (?P<undecided>(?:
                  [`~]{{1,8}}\ ?[\w+\#.-]{{0,20}}\ ? | \#{{1,6}} | [-*+•](?:\ (?:\[(?:[ x]\]?)?)?)?
                | \[[^\[\]\n]{{0,40}}(?:\](?::(?:\ [htps:/]{{0,7}})?)?)?
              )?\Z)
          )
        | \ {{0,24}}+>[ >]{{0,23}}+
      )
    | \]\([^()\]\n]{{0,1000}}(?:\([^()\]\n]{{0,100}}\)[^()\]\n]{{0,100}})?\)
    | (?P<citation>
          \[\^\w{{1,20}}\] | (?<=[\p{{L}}.,!?\]])\[[1-9]\d?\](?=[^(])
        | \[[1-9]\d?\](?=[.,;\[])
        | 【[\d:]{{1,9}}†[^【】\n]{{0,80}}】
      )
    | (?P<block></?(?:{_BLOCK_TAGS}){_ATTRIBUTES})
    | </?(?:{_SPACED_TAGS}){_ATTRIBUTES} | <\|\w{{1,40}}\|>
    | (?P<inline>(?:</?(?:{_INLINE_TAGS}){_ATTRIBUTES})+)
    | (?P<terminal>\x1b\[[\d;:?]{{0,40}}[a-z])
    | (?P<comment><!--)
    | (?P<formula>{latex.FORMULA})
    | (?P<entity>&(?:\#\d{{1,7}}|\#x[\da-f]{{1,6}}|[a-z][a-z\d]{{1,9}});)
    | (?P<undecided>(?:
          \](?:\([^\]\n]{{0,1202}})? | \[(?:\^\w{{0,20}}|\d{{1,2}}\]?)?
        | 【(?:[\d:]{{1,9}}(?:†[^【】\n]{{0,80}})?)?
        | </?[a-z\d-]{{0,10}}/? | </?(?:{_TAGS})\ (?:/|[a-z-]{{0,20}}(?:=[^<>\n]{{0,500}})?)
        | <\|\w{{0,40}}\|? | <!-? | &\#?[a-z\d]{{0,10}} | \x1b(?:\[[\d;:?]{{0,40}})?
        | {latex.UNFINISHED}
      )\Z)
    | \x1b
    )""",
    regex.VERBOSE | regex.IGNORECASE,
)
_PROSE_LANGUAGES = {"", "text", "txt", "plain", "plaintext", "markdown", "md"}
_ESCAPE = "\x1b"
_FENCE_END = regex.compile(r"```|~~~")
_COMMENT_END = regex.compile(r"-->")
_LINE_END = regex.compile(r"(?=[\r\n])")


class Markdown:
    def __init__(self) -> None:
        self._previous = "\n"
        self._held = ""
        self._skip_to: regex.Pattern[str] | None = None

    def mask(self, more: str, *, final: bool = False) -> str:
        """Return the next stretch of masked text. `final` settles what is undecided."""
        more = _ESCAPE.join(map(mask_controls, more.split(_ESCAPE)))
        # A last space decides every construct that can be decided, as the next word's would.
        text = self._previous + self._held + more + " " * final
        parts: list[str] = []
        position = 1
        while position < len(text):
            if self._skip_to:
                closer = self._skip_to.search(text, position)
                # The last two characters may be the start of the closer.
                end = closer.end() if closer else max(position, len(text) - 2 * (not final))
                parts.append(" " * (end - position))
                position = end
                if not closer:
                    break
                self._skip_to = None
            match = _MARKUP.search(text, position)
            end = match.start() if match else len(text)
            parts.append(text[position:end])
            position = end
            if not match or (match["undecided"] is not None and not final):
                break
            parts.append(self._replace(match))
            position += len(parts[-1])
        masked = "".join(parts)
        if final:
            masked, text, position = masked[:-1], text[:-1], len(text) - 1
        self._previous, self._held = text[position - 1], text[position:]
        return masked

    def _replace(self, match: regex.Match[str]) -> str:
        size = len(match[0])
        if match["undecided"] is not None:
            return match[0][0]
        if match["formula"]:
            return latex.mask(match[0])
        if match["entity"]:
            character = html.unescape(match[0])
            return mask_controls(character).ljust(size, REST) if len(character) == 1 else "&"
        if match["inline"] or match["citation"] or match["terminal"]:
            return HIDDEN * size
        if match["comment"]:
            self._skip_to = _COMMENT_END
        elif match["definition"]:
            self._skip_to = _LINE_END
        elif (match["language"] or "").lower() not in _PROSE_LANGUAGES:
            self._skip_to = _FENCE_END
        first = HEADING if match["heading"] else ITEM if match["item"] else " "
        return ("\n" if match["block"] else first).ljust(size)
