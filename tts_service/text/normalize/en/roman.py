"""Roman numerals, told from the pronoun "I" and from initials by the word before them."""

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import grammar
from tts_service.text.normalize.en.spelling import cardinal, ordinal
from tts_service.text.normalize.rules import Match, RuleResult, rule
from tts_service.text.wordlists import words

NUMERAL = r"(?=[IVXLCDM])M{0,3}(?:C[MD]|D?C{0,3})(?:X[CL]|L?X{0,3})(?:I[XV]|V?I{0,3})"

_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100, "D": 500, "M": 1000}
_NUMBERED = words("""
    act appendix article book bowl category chapter class division episode grade level mark part
    phase scene schedule section stage tier title type vol volume war
""")
_NUMBERED_IN_PROSE = words("chapter phase stage type volume")
_RULERS = words("king queen pope emperor empress tsar czar prince pharaoh sultan kaiser")
_REGNAL_NAMES = words("""
    alexander benedict carlos catherine charles clement constantine david edward elizabeth felipe
    ferdinand francis frederick george gregory henry innocent ivan james john leo louis mary
    napoleon nicholas paul peter philip pius ramesses ramses richard robert thomas wilhelm william
""")
_BEFORE_A_RULER = words("under of by when after before until") | {""}
_AFTER_A_RULER = words("was is had has became took won lost led built ruled reigned died and in")
_AFTER_INTRAVENOUS = words("""
    access antibiotics bag drip fluid fluids infusion injection line medication push therapy
""")
_ALSO_LETTERS = words("I V X XX XXX")


@rule(rf"({NUMERAL})('s)?")
def numeral(match: Match, token: LinkedToken) -> RuleResult:
    written, ending = match[1], match[2] or ""
    if token.text == "I" and not _is_one(token):
        return None
    if _is_regnal(written, token):
        return f"the {ordinal(value(written))}{ending}"
    return cardinal(value(written)) + ending if _is_number(written, token) else None


def value(written: str) -> int:
    values = [_VALUES[letter] for letter in written]
    following = [*values[1:], 0]
    return sum(-this if this < then else this for this, then in zip(values, following, strict=True))


def _is_regnal(written: str, token: LinkedToken) -> bool:
    name = token.previous
    is_initial = len(written) == 1 and token.trail == "." and grammar.is_capitalized(token.after)
    if is_initial or not _is_small(written) or not grammar.is_capitalized(name):
        return False
    first = name.previous.lower
    is_heir = first in _REGNAL_NAMES and len(written) > 1
    return name.lower in _REGNAL_NAMES or first in _RULERS or is_heir


def _is_number(written: str, token: LinkedToken) -> bool:
    previous = token.previous
    if previous.lower in _NUMBERED:
        # "Part D" and "Class C" are letters.
        return len(written) > 1 or _is_small(written)
    if written in ("IV", "VI"):
        # A sentence's first word has its capital anyway.
        may_be_verb = previous.before.is_edge and grammar.could_be_noun(token.next)
        is_drip = may_be_verb or token.next.lower in _AFTER_INTRAVENOUS
        return grammar.is_capitalized(previous) and not is_drip
    is_year = len(written) > 4 and written.startswith("M")
    return is_year or (_is_small(written) and written not in _ALSO_LETTERS)


def _is_small(written: str) -> bool:
    return not written.strip("IVX")


def _is_one(token: LinkedToken) -> bool:
    """Tells "Part I covers" and "King Charles I" from "the part I like" and "tell Mary I am"."""
    label = token.previous
    if label.trail:
        return False
    if label.lower not in _NUMBERED:
        following = token.next.lower
        acts = following in _AFTER_A_RULER or following.endswith("ed")
        is_subject = label.previous.lower in _BEFORE_A_RULER and acts and following != "need"
        return is_subject or label.previous.lower in _RULERS or following in ("", "of")
    if label.text.istitle():
        return label.lower not in ("mark", "book")
    return label.previous.lower not in grammar.DETERMINERS and label.lower in _NUMBERED_IN_PROSE
