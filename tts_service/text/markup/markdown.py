"""Masks control characters, terminal colours, HTML, Markdown and LaTeX, as the text arrives.

Emphasis, backticks and table bars need no state, so they are left to `segment.words`.
"""

import html

import regex

from tts_service.text.characters import HEADING, HIDDEN, ITEM, REST, mask_controls
from tts_service.text.markup import latex

_BLOCK_NAMES = "br|p|div|li|ul|ol|h[1-6]|hr|tr|table|thead|tbody|blockquote|pre|details|summary"
_SPACED_NAMES = "td|th|img|sup|sub|speak|break|prosody|emphasis|say-as|phoneme"
_INLINE_NAMES = "a|b|i|u|s|em|strong|span|code|kbd|mark|small|del|ins|font|abbr|cite|q|center"
_TAG_NAMES = f"{_BLOCK_NAMES}|{_SPACED_NAMES}|{_INLINE_NAMES}"
_ATTRIBUTES = r"(?:\ [a-z-]{1,20}=[^<>\n]{0,500}|\ ?/?)>"

# Each construct has a bounded length and a definite last character, so more text cannot change a
# match. Its `_START` pattern matches its prefixes: at the end of the text, they wait for more.

# Constructs at the start of a line, after any indentation and quote marks.
_FENCE = r"(?:```|~~~)[`~]{0,5}\ ?(?P<info>[\w+\#.-]{0,20})\ ?(?=[\r\n])"
_FENCE_START = r"[`~]{1,8}\ ?[\w+\#.-]{0,20}\ ?"
_HEADING = r"\#{1,6}(?=\ )"
_HEADING_START = r"\#{1,6}"
_CHECKBOX_START = r"\ (?:\[(?:[ x]\]?)?)?"
_ITEM = rf"[-*+•](?:\ \[[ x]\](?=\ )|(?=\ )(?!{_CHECKBOX_START}\Z))"
_ITEM_START = rf"[-*+•](?:{_CHECKBOX_START})?"
_DEFINITION = r"\[[^\[\]\n]{1,40}\]:\ https?://"
_DEFINITION_START = r"\[[^\[\]\n]{0,40}(?:\](?::(?:\ [htps:/]{0,7})?)?)?"
_QUOTE_MARKS = r"\ {0,24}+>[ >]{0,23}+"

# Constructs anywhere in a line.
_LINK_TARGET = r"\]\([^()\]\n]{0,1000}(?:\([^()\]\n]{0,100}\)[^()\]\n]{0,100})?\)"
_LINK_TARGET_START = r"\](?:\([^\]\n]{0,1202})?"
_FOOTNOTE = r"\[\^\w{1,20}\] | (?<=[\p{L}.,!?\]])\[[1-9]\d?\](?=[^(]) | \[[1-9]\d?\](?=[.,;\[])"
_FOOTNOTE_START = r"\[(?:\^\w{0,20}|\d{1,2}\]?)?"
_SOURCE_MARK = r"【[\d:]{1,9}†[^【】\n]{0,80}】"
_SOURCE_MARK_START = r"【(?:[\d:]{1,9}(?:†[^【】\n]{0,80})?)?"
_BLOCK_TAG = rf"</?(?:{_BLOCK_NAMES}){_ATTRIBUTES}"
_SPACED_TAG = rf"</?(?:{_SPACED_NAMES}){_ATTRIBUTES}"
_INLINE_TAG = rf"</?(?:{_INLINE_NAMES}){_ATTRIBUTES}"
_ATTRIBUTES_START = r"\ (?:/|[a-z-]{0,20}(?:=[^<>\n]{0,500})?)"
_TAG_START = rf"</?[a-z\d-]{{0,10}}/? | </?(?:{_TAG_NAMES}){_ATTRIBUTES_START}"
_CHAT_TOKEN = r"<\|\w{1,40}\|>"
_CHAT_TOKEN_START = r"<\|\w{0,40}\|?"
_COMMENT = r"<!--"
_COMMENT_START = r"<!-?"
_ENTITY = r"&(?:\#\d{1,7}|\#x[\da-f]{1,6}|[a-z][a-z\d]{1,9});"
_ENTITY_START = r"&\#?[a-z\d]{0,10}"
_TERMINAL_CODE = r"\x1b\[[\d;:?]{0,40}[a-z]"
_TERMINAL_CODE_START = r"\x1b(?:\[[\d;:?]{0,40})?"

_AT_LINE_START = rf"""
    [ >]{{0,24}}+(?:
        {_FENCE}
      | (?P<heading>{_HEADING})
      | (?P<item>{_ITEM})
      | (?P<definition>{_DEFINITION})
      | (?P<undecided>(?:{_FENCE_START}|{_HEADING_START}|{_ITEM_START}|{_DEFINITION_START})?\Z)
    )
  | {_QUOTE_MARKS}
"""
_ANYWHERE = rf"""
    {_LINK_TARGET}
  | (?P<citation>{_FOOTNOTE} | {_SOURCE_MARK})
  | (?P<block>{_BLOCK_TAG})
  | {_SPACED_TAG}
  | {_CHAT_TOKEN}
  | (?P<inline>(?:{_INLINE_TAG})+)
  | (?P<terminal>{_TERMINAL_CODE})
  | (?P<comment>{_COMMENT})
  | (?P<formula>{latex.FORMULA})
  | (?P<entity>{_ENTITY})
  | (?P<undecided>(?:
        {_LINK_TARGET_START} | {_FOOTNOTE_START} | {_SOURCE_MARK_START} | {_TAG_START}
      | {_CHAT_TOKEN_START} | {_COMMENT_START} | {_ENTITY_START} | {_TERMINAL_CODE_START}
      | {latex.UNFINISHED}
    )\Z)
  | \x1b
"""
_FIRST_CHARACTER = r"[-<&\[\]【*+>\#`~\ •\x1b$\\]"
"""Every character that a construct can start with. Testing it first skips plain text quickly."""
_MARKUP = regex.compile(
    rf"(?={_FIRST_CHARACTER}) (?: (?<=[\r\n])(?:{_AT_LINE_START}) | {_ANYWHERE} )",
    regex.VERBOSE | regex.IGNORECASE,
)

_PROSE_LANGUAGES = {"", "text", "txt", "plain", "plaintext", "markdown", "md"}
"""The info strings of fences whose content is spoken. Any other fence is silent."""
_ESCAPE = "\x1b"
_FENCE_END = regex.compile(r"```|~~~")
_COMMENT_END = regex.compile(r"-->")
_LINE_END = regex.compile(r"(?=[\r\n])")


class MarkdownMasker:
    """An incremental masker. It holds back only text that may be the start of a construct."""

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
        """The mask for a construct. If it opens a silent block, this starts skipping."""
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
        elif (match["info"] or "").lower() not in _PROSE_LANGUAGES:
            self._skip_to = _FENCE_END
        first = HEADING if match["heading"] else ITEM if match["item"] else " "
        return ("\n" if match["block"] else first).ljust(size)
