"""Citations and footnote marks. Those without brackets are left to `segment.words`."""

import regex

from tts_service.text.markup.constructs import (
    LINK_TARGET,
    Construct,
    Delimited,
    Mask,
    Match,
    Place,
    ending,
)

_NUMBER = r"[1-9]\d{0,2}+"
_NUMBERS = rf"{_NUMBER}(?P<more>\ ?[-–,;]\ ?{_NUMBER}){{0,12}}"
_MAYBE_LINKED = rf"(?:(?P<link>{LINK_TARGET})|(?=[^(]))"
# The commas of "[1], [2]" go with it.
_SERIES = rf"""
    \[{_NUMBERS}\] (?:,\ ?\[{_NUMBER}\]){{0,12}}+
    (?: (?P<link>{LINK_TARGET}) | (?=[^(,] | ,(?:[^\ \[] | \ [^\[] | \ ?\[\D)) )
"""
_SOURCE = r"(?:oai)?cit(?:e|ation)s?|sources?|refs?|references?|footnote"
_NUMBERED_SOURCE = r"""
    (?:doc|document|note|chunk|context|turn)(?:[\ _]|:\ ?)?
  | (?:web|page|post|file|attached_file|id):\ ?
"""
_LABELLED = rf"""
    \[ (?: \^[\w-]{{1,40}}+\^?
         | (?:{_SOURCE}) (?: \ ?: | [\ _]?\#?\d ) [^\[\]\n]{{0,200}}+
         | (?:{_NUMBERED_SOURCE})  \d [\w\ ,:.-]{{0,40}}+
         | \d{{1,3}}+(?::\d{{1,3}}+)?† [^\[\]\n]{{0,80}}+
         | cite_(?:start|end) | (?:citation|clarification)\ needed )
    \] {_MAYBE_LINKED}
"""
_LINK = rf"\[[^\[\]\n]{{1,60}}+\](?:{LINK_TARGET}|\[\d{{1,3}}\])"
_AUTHORS = r"(?-i:\p{Lu})[\p{L}'-]{1,30}+\ et\ al\.?,?\ \d{4}[^()\[\]\n]{0,120}+"
_SURNAME = r"(?-i:\p{Lu}\p{Ll})[\p{L}'-]{0,30}+"
_WORK = (
    rf"{_SURNAME}(?:\ (?:&|and)\ {_SURNAME})?,\ (?:19|20)\d\d[a-c]?(?:,\ pp?\.\ [\d–-]{{1,9}}+)?"
)
_NO_AUTHOR = r"""
    (?: january|february|march|april|may|june|july|august|september|october|november|december
      | spring|summer|fall|autumn|winter ),
"""
_WORKS = rf"[(\[](?!{_NO_AUTHOR}){_WORK}(?:;\ {_WORK}){{0,5}}(?:\)|\](?=[^(]))"
# HTML's "cite" may also hold a title that the sentence needs. With an index, it holds the claim.
_TAGGED = r"<(?P<name>cite|sources?)>(?P<content>[^<\n]{1,200}+)</(?P=name)>"

_introduces_value = ending(
    r"""\n | [:=+×]\ | \b(?-i:[b-z]) | \b(?:
        press|dial|enter|type|select|choose|pick|tap|click|hit|option|key|button|number|step|item
        |index|array|list|vector|interval|range|returns?|equals?|is|are|was|the|an?|or)\ """
)
_introduces_list = ending(r"\b(?:in|on|of|to|from|over|and|like|be|get|gives?|becomes?|sort)\ ")


def _read_numbers(match: Match, place: Place) -> Mask | None:
    """Numbers in brackets are a citation, unless the sentence needs them: "Press [1]"."""
    found = match.groupdict()
    if found.get("link"):
        return Mask()
    numbers = [int(number) for number in regex.findall(r"\d+", match[0])]
    is_list = found.get("more") and (_introduces_list(place.before) or not _may_be_sources(numbers))
    return None if is_list or _introduces_value(place.before) else Mask()


def _read_tagged(match: Match, place: Place) -> Mask | None:
    is_title = match["name"] == "cite" and not regex.search(r"\d|\.[a-z]", match["content"])
    return None if is_title and not place.before.endswith(".") else Mask()


def _may_be_sources(numbers: list[int]) -> bool:
    """Two sources may come in either order, but a longer list is sorted."""
    return len(numbers) < 3 or numbers == sorted(numbers)


CONSTRUCTS = [
    Construct("[", rf"\[\[\^?{_NUMBER}\](?:{LINK_TARGET})?\]{_MAYBE_LINKED}"),
    Construct("[", _SERIES, _read_numbers),
    Construct("[", _LABELLED),
    Construct("[", rf"\[(?:{_SOURCE})\]{_MAYBE_LINKED}", after=r"(?<!\b(?:the|an?|this|our))\W"),
    Construct("[", r"\[(?-i:[a-h])\]", after=r"\p{L}{4}|\p{L}[.,]"),
    Construct("【", r"【(?:[\d:,\ -]{1,20}+|[^【】†\n]{1,40}+†[^【】\n]{0,200}+)】"),
    Construct("【", rf"【(?:(?:{_SOURCE})[:\ ]|turn\d)[^【】\n]{{1,80}}+】"),
    Construct("([", _WORKS),
    Construct("[", r"\[(?-i:[CDRS])\d\d?\](?=[^(])", _read_numbers),
    Construct("<", _TAGGED, _read_tagged),
    Construct("(", rf"\({_LINK}(?:[,;]\ {_LINK}){{0,4}}\)"),
    Construct("([", rf"[(\[](?:{_AUTHORS}|sources?:[^()\[\]\n]{{1,120}}+)[)\]]"),
    Construct("<", rf"<sup>{_NUMBERS}</sup>", after=r"\p{L}{4}|\p{L}[.,;!?]"),
    # ChatGPT wraps its references in private-use characters.
    Construct(
        "\ue200",
        r"\ue200\w{1,20}+\ue202",
        lambda match, place: Mask(block=Delimited(r"[\ue201\n]")),
    ),
]
