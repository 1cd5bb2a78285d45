"""Splits masked text into tokens and line breaks as it arrives."""

from dataclasses import replace

import regex

from tts_service.text.characters import HEADING, HIDDEN, ITEM, PICTURE, REST, UNSPACED
from tts_service.text.segment.words import (
    LONGEST,
    closers_length,
    parse_star_key,
    parse_word,
    word_length,
)
from tts_service.text.tokens import Boundary, Prosody, Token
from tts_service.text.types import Ending

_GAP = regex.compile(rf"[ \r\n{HIDDEN}{REST}{PICTURE}{HEADING}{ITEM}\u200c\u200d]+")
_WORDLESS = regex.compile(r"[^\p{L}\p{N}]*[ \r\n]")
_MOST_SYMBOLS = 6
"""The most wordless tokens in a row that are read. The rest are decoration, and are skipped."""
_has_word = regex.compile(r"[\p{L}\p{N}]").search
_is_symbol = regex.compile(r"[\p{Sc}\p{Sm}&%@#°§©/^℃℉№]{1,3}|[-=]{1,2}>|<-|!=|\+/-").fullmatch
_is_emoticon = regex.compile(r"[:;]-?[()DP]|<3").fullmatch
_ends_number = regex.compile(r"(?i)(?:\d|\b[ap]\.?m|\d[ap]m|%)$").search

_EXCLAIMED = regex.compile(r"\p{L}+[!?]|[\p{L}\p{N}]+[。！？]")
_has_opener = regex.compile(r"""[\p{Ps}\p{Pi}"*_`]|^'""").search
# A word that ends in a mark and does not start an address, a time, "p.m." or a longer number.
_FINISHED = regex.compile(
    rf"""(?! www\.$ | [aepiU]\.$ | .*(?://|@)[^.]*\.$ | https?:$ | (?:.*\W)?\d+[,:]$
           | (?!.*(?:\d[/:]\d+|\p{{Sc}}.*\.\d+)\.$) .*\d\.$ )
        .*(?: [.,;:!?…—。！？，、।؟،{UNSPACED}] | \p{{L}}[)”»*`] )
        [\p{{Pe}}\p{{Pf}}"'*_`{HIDDEN}]*""",
    regex.VERBOSE,
)


class Scanner:
    """An incremental tokenizer. It holds back only a word that may be unfinished."""

    def __init__(self, *, markdown: bool) -> None:
        self.prosody = Prosody()
        self.offset = 0
        """Where the held text starts in the turn's text."""
        self.held = ""
        self._markdown = markdown
        self._line = ""
        """HEADING or ITEM, if the current line is one."""
        self._line_feeds = 0
        """Line feeds since the last token."""
        self._symbols = 0
        """Wordless tokens since the last word."""
        self._previous = ""
        """The core of the last token on this line."""
        self._may_be_enclosed = False
        self._in_spaced_quote = False
        self._stopped_early = False

    @property
    def is_in_block(self) -> bool:
        return bool(self._line)

    @property
    def holds_finished_word(self) -> bool:
        """Whether the held word looks whole: "done." does, and "Hel" and "3." do not."""
        return _FINISHED.fullmatch(self.held) is not None

    def scan(self, masked: str, *, final: bool = False) -> list[Token | Boundary]:
        """Add text, and return the tokens and line breaks that it completes.

        `final` ends the current word.
        """
        text = self.held + masked
        found: list[Token | Boundary] = []
        position = closers_length(text) if self._stopped_early else 0
        self._stopped_early &= position == len(text)
        while position < len(text):
            gap = _WORDLESS.match(text, position) if self._symbols >= _MOST_SYMBOLS else None
            if gap := gap or _GAP.match(text, position):
                found += self._read_gap(gap[0], self.offset + position)
                position = gap.end()
                continue
            window = text[position : position + LONGEST + 1]
            length = word_length(window) or (len(window) if final else None)
            if length is None:
                break
            found += self._read_word(window[:length], self.offset + position)
            position += length
        self.held = text[position:]
        self.offset += position
        return found

    def take_exclamation(self) -> list[Token | Boundary]:
        """Return a held word like "Sure!" without waiting for a space, if no quote is open."""
        if self._may_be_enclosed or not _EXCLAIMED.fullmatch(self.held):
            return []
        found = self.scan("", final=True)
        self._stopped_early = True
        return found

    def _read_gap(self, gap: str, offset: int) -> list[Token | Boundary]:
        if gap == " ":
            return []
        found: list[Token | Boundary] = []
        lines = gap.replace("\r", "\n").split("\n")
        if pictures := lines[0].rfind(PICTURE) + 1:
            found.append(Token("", "", "", offset, offset, offset, offset + pictures))
        if len(lines) > 1:
            self._line_feeds += gap.count("\n")
            is_paragraph = self._line_feeds > 1 or self._line == HEADING
            ending = Ending.PARAGRAPH if is_paragraph else Ending.SENTENCE
            found.append(Boundary(ending, adds_stop=True))
            self._line = self._previous = ""
            self._may_be_enclosed = self._in_spaced_quote = False
        self._line = HEADING if HEADING in lines[-1] else ITEM if ITEM in lines[-1] else self._line
        return found

    def _read_word(self, masked: str, offset: int) -> list[Token]:
        key = parse_star_key(masked, offset, self._previous) if "*" in masked else None
        token = key or parse_word(masked, offset, markdown=self._markdown)
        self._line_feeds = 0
        if not masked.isalnum():
            token = self._note_quotes(masked, token)
        if self._markdown and _is_emoticon(masked):
            token = replace(token, core="", trail="")
        if key or _has_word(token.core):
            self._symbols = 0
        else:
            self._symbols += 1
            if self._symbols > _MOST_SYMBOLS or masked == "«":
                return []
            token = self._read_symbol(masked, token)
        self._previous = token.core
        return [token if self.prosody == token.prosody else replace(token, prosody=self.prosody)]

    def _note_quotes(self, masked: str, token: Token) -> Token:
        self._may_be_enclosed |= _has_opener(masked) is not None
        self._in_spaced_quote = masked == "«" or (self._in_spaced_quote and "»" not in masked)
        if self._in_spaced_quote and token.trail.endswith((".", "!", "?")):
            # French puts a space before the closing quote, so any stop may turn out to have one.
            return replace(token, trail=token.trail + '"')
        if masked == ".`":
            # The backtick is dropped, but "`git add .` and commit" goes on as after a quote.
            return replace(token, trail='."')
        return token

    def _read_symbol(self, masked: str, token: Token) -> Token:
        is_product = masked == "*" and len(self._previous) == 1 and self._previous.isalpha()
        if is_product or (masked in ("-", "–", "*") and _ends_number(self._previous)):
            # The normalizer tells a range or a sum from a pause.
            start = token.outer_start
            return replace(token, core=masked, trail="", start=start, end=start + 1)
        return replace(token, core="") if self._markdown and not _is_symbol(token.core) else token
