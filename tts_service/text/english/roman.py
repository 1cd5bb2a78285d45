"""Roman numerals, told from the pronoun "I" and from initials by the word before them."""

from tts_service.text.english import grammar
from tts_service.text.english.rule import Match, Said, rule, words
from tts_service.text.english.spelling import cardinal, ordinal
from tts_service.text.english.tokens import Token

_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
_NUMBERED = words("""
    act appendix article book bowl category chapter class division episode grade level mark part
    phase scene schedule section stage tier title type vol volume war
""")
_RULERS = words("king queen pope emperor empress tsar czar prince pharaoh sultan kaiser")
_REGNAL_NAMES = words("""
    alexander benedict carlos catherine charles clement constantine david edward elizabeth felipe
    ferdinand francis frederick george gregory henry innocent ivan james john leo louis mary
    napoleon nicholas paul peter philip pius ramesses ramses richard robert thomas wilhelm william
""")
_ALSO_LETTERS = words("I V X IV VI XX XXX")


@rule(r"(?=[IVXLCDM])(M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3}))('s)?")
def numeral(match: Match, token: Token) -> Said:
    written, ending = match[1], match[2] or ""
    previous = token.previous
    if previous.trail and previous.lower != "vol":
        return None
    if written == "I" and not ending and not _is_one(token):
        return None
    is_small = set(written) <= set("IVX")
    if (
        is_small
        and _follows_name(token)
        and not (len(written) == 1 and token.trail == "." and grammar.is_capitalized(token.after))
    ):
        return f"the {ordinal(value(written))}{ending}"
    labelled = previous.lower in _NUMBERED and (
        is_small or len(written) > 2 or previous.lower == "bowl"
    )
    titled = (
        written in ("IV", "VI")
        and grammar.is_capitalized(previous)
        and not grammar.could_be_noun(token.next)
    )
    unmistakable = is_small and written not in _ALSO_LETTERS
    if labelled or titled or unmistakable or (len(written) > 4 and written.startswith("M")):
        return cardinal(value(written)) + ending
    return None


def value(written: str) -> int:
    values = [_VALUES[letter] for letter in written]
    following = [*values[1:], 0]
    return sum(-this if this < then else this for this, then in zip(values, following, strict=True))


def _follows_name(token: Token) -> bool:
    name = token.previous
    if not grammar.is_capitalized(name) or name.lower in _NUMBERED:
        return False
    first = name.previous.lower
    return (
        name.lower in _REGNAL_NAMES
        or first in _RULERS
        or (first in _REGNAL_NAMES and len(token.text) > 1)
    )


def _is_one(token: Token) -> bool:
    """Tells "Part I covers" and "King Charles I" from "the part I like" and "tell Mary I called"."""
    previous = token.previous
    if not previous.text.istitle():
        return (
            previous.lower in _NUMBERED
            and previous.previous.lower not in grammar.DETERMINERS
            and (previous.lower in ("phase", "type", "stage", "chapter") or not token.next.text)
        )
    if previous.lower in _NUMBERED:
        return previous.lower not in ("mark", "book")
    return previous.previous.lower in _RULERS or token.next.lower in ("", "of")
