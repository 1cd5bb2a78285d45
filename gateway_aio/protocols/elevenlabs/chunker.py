"""`NumberJoiner`, which undoes the harm that ElevenLabs' text chunker does to numbers.

The chunker, in their SDK and their examples, adds a space after each mark that ends a token. So the
tokens of "$1,247.50" arrive as "$1, ", "247. " and "50 ". A space of the text's own comes as the
start of the next message, unless the client's tokens end in their spaces.
"""

import re

_MAY_BE_CUT = re.compile(r"\d[.,:-] ")
_CUT_NUMBER = re.compile(r"\d(?:[.-] \d|, \d{3}\b|: \d\d\b)")
_OWN_SPACE = re.compile(r"[a-z](?:, [A-Za-z]|[.!?] [A-Z])")


class NumberJoiner:
    def __init__(self) -> None:
        self._tail = ""
        self._holds_space = False
        self._tokens_end_in_spaces = False

    def add(self, text: str) -> str:
        """Returns a message's text. A space that may be inside a number waits for the next."""
        seam, self._tail = self._tail + text[:4], text[-3:]
        space = " " if self._holds_space and not _CUT_NUMBER.match(seam) else ""
        self._tokens_end_in_spaces |= bool(_OWN_SPACE.match(seam))
        self._holds_space = not self._tokens_end_in_spaces and bool(_MAY_BE_CUT.match(self._tail))
        return space + (text[:-1] if self._holds_space else text)
