"""Names of people, places and products: their sounds, and how they are read in capitals."""

import re
from pathlib import Path

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import acronyms, grammar
from tts_service.text.normalize.rules import Match, RuleResult, rule
from tts_service.text.wordlists import words


def _read(name: str) -> dict[str, str]:
    lines = (Path(__file__).parent / "data" / name).read_text("utf-8").splitlines()
    fields = " ".join(line for line in lines if not line.startswith("#")).split()
    return dict(zip(fields[::2], fields[1::2], strict=True))


_SOUNDS = _read("names.txt")
_CMUDICT = _read("cmudict_names.txt")

_NAMES = words("""
    ABE ALI AMY ANN AVA BEN BOB CHO COX DAN DEB DEE DON EVA FAY GUS HAL IAN JAY JEN JIM JOE JON KAI
    KAY KEN KIM LEE LEO LES LEW LIM LIN LIU LIZ LOU LUZ MEG MEL MIA MOE NED PAM RAJ REX RON ROY SAL
    SAM SUE TED TIM TOM VIC WES YEE ZAC ZOE ORR POE UMA ZED ABU ADE BAO BEV JED KIP LEN LEV
    LYN NAN OLA PIA REY TIA YAN ZAK
""")
_ALSO_INITIALS = words("""
    AL ANA BEA BO CHU DEL DES DOE ED ELI GIL HAN HO HU IDA JAN JO KAT LAM LAS LAU LE LI LOS LU LUC
    LY MAE MO NG RAO SAN SU TY VAL VON VU WEI WU XU YI YU ADA ARI ASA BAE CAI CAL DAS DEV FU GAO GUO
    HUI IKE IVO JI JIN JUN KO LAI LO LUO MAI MEI NAT NGO NIA NOA OZ PHO RIO ROE SAI SEO TAI TAO
    VAN WEN WOO XIA XIE YAO YOO ZHU
""")
"""Names when another word in capitals stands beside them."""
_LIKE_A_NAME = re.compile("[^AEIOU][AEIOU][A-Z]|[AEIOU][^AEIOU][AEIOUY]")
_NEVER_NAMES = words("API CEO CIO COO DOB ETA USA VIP")
_CUES = words("hello hi hey dear welcome thanks mr mrs ms miss dr named passenger patient")


def sound_of(word: str, before: str, after: str) -> str:
    """A name's sound in the notation of `accents`, or "" if espeak's will do."""
    if not word[:1].isupper():
        return _SOUNDS.get(word, "")
    name = word.capitalize()
    keys = (f"{name}>{after.capitalize()}", f"{before.capitalize()}<{name}", name, word.lower())
    return next((_SOUNDS[key] for key in keys if key in _SOUNDS), _CMUDICT.get(name, ""))


@rule(r"((?:[OD]')?[A-Z]{2,})('[sS])?")
def in_capitals(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "AMY KIM" and "MR WU" as names, not as initials."""
    name, neighbours = match[1], (token.previous, token.next)
    is_cued = token.before.lower in _CUES or any(other.text in _NAMES for other in neighbours)
    if name in _ALSO_INITIALS:
        is_name = is_cued or any(map(_could_be_name, neighbours))
    elif is_cued and _LIKE_A_NAME.fullmatch(name):
        is_name = name not in _NEVER_NAMES and name.lower() not in grammar.FUNCTION_WORDS
    else:
        is_name = name in _NAMES or "'" in name
    return name.title() + ("'s" if match[2] else "") if is_name else None


def _could_be_name(token: LinkedToken) -> bool:
    if not (token.text.isupper() and token.text.isalpha()) or token.lower in grammar.FUNCTION_WORDS:
        return False
    return token.text in _ALSO_INITIALS or acronyms.is_word(token.text)
