"""Finds where a word ends in masked text, and separates it from its punctuation."""

import regex

from tts_service.text.characters import HIDDEN, PICTURE, REST, UNSPACED, has_unspaced, tidy
from tts_service.text.tokens import Token

LONGEST = 200
"""The longest word, in characters. A longer one is split."""
_LONGEST_UNSPACED = 40

_STOPS = "。｡！？।॥۔؟።။។"
_PAUSES = "，、､；：،؛—―"
_CLOSERS = rf"""\p{{Pe}}\p{{Pf}}"'*_`.,;:!?…⋯|{_STOPS}{_PAUSES}{HIDDEN}{REST}"""
# A word ends at a space, or after a mark that needs none: "wait—what", "好。", "Sure!Here".
_END = regex.compile(
    rf"""(?=[\ \r\n{PICTURE}])
    | (?: [{_STOPS}…⋯] | \.\.\. | (?<=^[^/@]*\p{{L}})-- | \|(?=[^>])
        | (?<!\d)[{_PAUSES}] | [{_PAUSES}](?=\D)
        | (?<=[{UNSPACED}])[.,;:!?] | (?<=^\p{{L}}+)[!?]
      ) [{_CLOSERS}]*+ (?=.)""",
    regex.VERBOSE | regex.DOTALL,
)
_CLOSING_RUN = regex.compile(f"[{_CLOSERS}]*")
_WHOLE_GRAPHEMES = regex.compile(rf".{{1,{_LONGEST_UNSPACED}}}(?=\P{{M}})|.")

_EDGE = rf"""\p{{Ps}}\p{{Pe}}\p{{Pi}}\p{{Pf}}"'´,;:!?¿¡‼⁉…⋯|{_STOPS}{_PAUSES}{HIDDEN}\u200c\u200d"""
_MARKDOWN = r"*_`\\"
# A sign or point before a number belongs to it, as in "-8", ".5", "<5" and "~10".
_LEAD = rf"[\p{{Pd}}](?![\d\p{{Sc}}.])|\.(?![\p{{L}}\d])|(?<=\.)\.|<(?=[/|]|\p{{L}}[^.,])|{REST}"
_TRAIL = r"[\p{Pd}.։]|(?<=[\p{L}\d/|])>|(?<=[.!?。！？][*_`]*)[*_`]"
_LEADS = {
    False: regex.compile(rf"(?:[{_EDGE}]|{_LEAD})*+"),
    True: regex.compile(rf"(?:[{_EDGE}{_MARKDOWN}]|~~+|!?\[|{_LEAD})*+"),
}
_TRAILS = {
    False: regex.compile(rf"(?r)(?:(?:[{_EDGE}]|{_TRAIL}){REST}*)*+"),
    True: regex.compile(rf"(?r)(?:(?:[{_EDGE}{_MARKDOWN}~]|{_TRAIL}){REST}*)*+"),
}
_INNER_MARKDOWN = regex.compile(r"(?<![\d*])\*++|\*++(?!\d)|`|~~|\\(?=\p{P})")
_OUTER_MARKDOWN = regex.compile(r"!\[|[*_`~\\\[\]<>]")

# Footnote numbers, and what is left of ChatGPT's references when they are copied as text.
_CITATION = regex.compile(
    r"""(?:file)?citeturn\d[\w-]* | :?contentReference | \{index=\d+\}
    | (?: (?<=\p{L}[.,;:!?”"]+) | (?<=\p{L}{4})(?<!met(?:er|re)s?|inch|inches|feet|miles?|second) )
      [⁰¹²³⁴-⁹]+ (?:[,˒⁻–][⁰¹²³⁴-⁹]+)*""",
    regex.VERBOSE,
)

_STAR_KEY = regex.compile(r"""(?:["“'‘`(]|\*\*)*\\?(\*(?:\d\d\d?#?)?)(?:["”'’`)]|\*\*)*[.,;:!?]?""")
_BEFORE_STAR = regex.compile(r"(?i)(?:press|dial)(?:l?ing)?|tap|push|hit|enter|by|then|or|the")
_BEFORE_STAR_CODE = regex.compile(r"(?i)(?:press|dial)(?:l?ing)?")
_WELL_KNOWN_CODES = ("*67", "*69", "*82", "*611")


def word_length(window: str) -> int | None:
    """The length of the word that `window` starts with, or None if more of it may follow."""
    end = _END.search(window)
    length = end.end() if end else len(window)
    if length > _LONGEST_UNSPACED and has_unspaced(window, 0, _LONGEST_UNSPACED):
        graphemes = _WHOLE_GRAPHEMES.match(window)
        return graphemes.end() if graphemes else _LONGEST_UNSPACED
    return min(length, LONGEST) if end or length > LONGEST else None


def closers_length(masked: str) -> int:
    """How much of the text would have gone with the stop just before it."""
    run = _CLOSING_RUN.match(masked)
    return run.end() if run else 0


def parse_star_key(masked: str, offset: int, before: str) -> Token | None:
    """The token for a star that is a phone's key and no Markdown: "press *", "dial *67"."""
    if not (match := _STAR_KEY.fullmatch(masked)):
        return None
    key, (start, end) = match[1], match.span(1)
    # A number needs the stronger cue, since "the *10 best*" opens an emphasis.
    cue = _BEFORE_STAR if key == "*" else _BEFORE_STAR_CODE
    if not (cue.fullmatch(before) or key in _WELL_KNOWN_CODES):
        return None
    trail = _OUTER_MARKDOWN.sub("", tidy(masked[end:]))
    return Token("", key, trail, offset + start, offset + end, offset, offset + len(masked))


def parse_word(masked: str, offset: int, *, markdown: bool) -> Token:
    """Make the token for a word that starts at `offset`."""
    if markdown and not masked.isalpha():
        masked = _CITATION.sub(lambda mark: HIDDEN * len(mark[0]), masked)
    outer_end = offset + len(masked.rstrip(HIDDEN))
    if masked.isascii() and masked.isalnum():
        return Token("", masked, "", offset, outer_end, offset, outer_end)
    opening = _LEADS[markdown].match(masked)
    start = opening.end() if opening else 0
    closing = _TRAILS[markdown].match(masked, start)
    end = closing.start() if closing else len(masked)
    if masked.startswith(")", end) and "(" in masked[start:end]:
        end += 1
    lead, core, trail = tidy(masked[:start]), tidy(masked[start:end]), tidy(masked[end:])
    if markdown:
        core = _INNER_MARKDOWN.sub("", core)
        lead, trail = _OUTER_MARKDOWN.sub("", lead), _OUTER_MARKDOWN.sub("", trail)
    if not core:
        lead, trail = "", lead + trail
    return Token(lead, core, trail, offset + start, offset + end, offset, outer_end)
