"""Words in capitals: spelled if they are initials, said if they are acronyms or shouting."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en.grammar import FUNCTION_WORDS
from tts_service.text.normalize.en.spelling import letters
from tts_service.text.normalize.rules import Match, RuleResult, rule
from tts_service.text.wordlists import glossary, words

_SHORT_WORDS = words("""
    ace act add age ago ah aha aid aim air ale all am an and ant any ape app apt are arm art as ash
    ask at ate awe axe bad bag ban bar bat bay be bed bee beg bet bid big bin bit bow box boy bug
    bun bus but buy by bye cab can cap car cat cop cow cry cue cup cut dad day dew did die dig dim
    dip do doc dog dot dry due dye ear eat egg ego elf end eve eye fan far fat fax fed fee few fin
    fit fix flu fly fog for fox fry fun fur gap gas gem gen get gif go god got gum gun gut guy gym
    ha had ham has hat he hen her hey hi hid him hip his hit hop hot how hub hug huh hut ice if ill
    in ink inn is it its ivy jam jar jaw jet job joy key kid kit lab lag lan lap law lay leg let lid
    lie lip lit log lot low mac mad man map mat max may me men met mid min mix mom mop mud mug mum
    my nap net new no nod non nor not now nut oak oat odd of off oh oil old on one opt or ore our
    out owe owl own pad pal pan pat paw pay pea pen per pet pie pig pin pit pod pop pot pro pub pup
    put rag ram ran rap rat raw ray red rib rid rim rip rob rod rom rot row rub rug run sad sat saw
    say sea see set she shy sim sin sip sir sit six ski sky so sob son soy spa spy sum sun tab tad
    tag tan tap tar tax tea tee ten the tie tin tip to toe ton too top tow toy try tub two ugh uh um
    up us use van vet via vow war was wax way we web wet who why wig win wit won wow yay yep yes yet
    you yum zap zen zip zoo
""")
_SPELLED = words("""
    aarp aclu asap aspca eeoc emea ieee imei imho nyse
    ucla uefi usaa usaf uscis usda usps uuid ymca ywca
""")
_ALSO_INITIALS = words("US IT")
_INITIALS_AFTER_ARTICLE = words("WHO SAT ACT")
_SAID_OTHERWISE = glossary("""
    OK = okay, AAA = triple A, JPEG JPG = jay peg, WIFI = wifi, HVAC = H vac, IBAN = eye ban,
    JSON = json, MPEG = M peg, HMM = hmm, CPAP = C pap, NSAID = N sed, OLED = O led
""")
_FIRST_CONSONANTS = """
    [^aeiou] | [bcfgps]l | [bcdfgptw]r | [cgprstw]h | s[ckmnpqtw] | [dt]w | [gk]n | ps | s[cpt][rl]
    | [cpst]hr | sch[lmnrw]? | [bdkz]h | k[lrw] | [bf]j | sv | vl | ts | ng | mc[a-z]{1,2}
"""
_LAST_CONSONANTS = r"""
    [hlmnrw]?[^aeiouy]? | [cgpstw]h | [lnrt]ch | (?:[dflmnprx]|ng|gh)th | ght | ck | gn | s[kmpt]
    | [bcfpx]t | [lnr][cs]t | mpt | rld | ([bdfgpstz])\1
    | [lnr]?tz | [lnr]?dt | [lnr]?sch | n?gh | [cs]z | nck
"""
_PRONOUNCEABLE = re.compile(
    f"(?:{_FIRST_CONSONANTS})? [aeiouy] (?:.*[aeiouy])? (?:{_LAST_CONSONANTS})s?", re.VERBOSE
)
_JOINT = re.compile(f"(?:{_LAST_CONSONANTS}) s? (?:{_FIRST_CONSONANTS})?", re.VERBOSE)


@rule(r"([A-Z]{2,}|[B-HJ-LN-TV-Z](?=s$))('?s|'[A-Z]{1,2})?|I'[A-Z]{1,2}")
def capitals(match: Match, token: LinkedToken) -> RuleResult:
    if not match[1]:
        return token.text.capitalize()
    word, ending = match[1], (match[2] or "").lower()
    if ending not in ("", "s", "'s"):
        return token.lower
    if word in _ALSO_INITIALS:
        is_word = _is_shouted(token) or (word == "IT" and ending == "'s")
        spoken = word.lower() if is_word else letters(word)
    elif word in _INITIALS_AFTER_ARTICLE and token.previous.text in ("the", "The", "your", "my"):
        spoken = letters(word)
    else:
        spoken = spell(word)
    return spoken + ("'s" if ending and spoken[-1].isupper() else ending)


@rule(r"([A-Z]{1,3})&([A-Z]{1,2})('?s)?|([A-G])#")
def with_symbol(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "AT&T" and "C#"."""
    if match[4]:
        return f"{match[4]} sharp"
    return f"{letters(match[1])} and {letters(match[2])}" + ("'s" if match[3] else "")


@rule("A")
def article(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "A" among words in capitals as the article, not the letter."""
    return "a" if len(token.next.text) > 1 and token.previous.text and _is_shouted(token) else None


def spell(word: str) -> str:
    """How a word in capitals is said, with no context to go by."""
    lower = word.lower()
    if word in _SAID_OTHERWISE:
        return _SAID_OTHERWISE[word]
    if len(word) <= 3:
        return lower if lower in _SHORT_WORDS else letters(word)
    return lower if _is_pronounceable(lower) and lower not in _SPELLED else letters(word)


def is_word(capitals: str) -> bool:
    """Whether a word in capitals is said as a word."""
    return spell(capitals).islower()


def is_jumble(capitals: str) -> bool:
    """Whether no English word could be spelled so: "ABCDEF" has consonants that none joins."""
    word = capitals.lower()
    joints = re.findall("(?<=[aeiouy])[^aeiouy]+(?=[aeiouy])", word)
    is_joined = all(map(_JOINT.fullmatch, joints)) and not re.search("q(?!u)", word)
    return not (is_joined and _PRONOUNCEABLE.fullmatch(word))


def spell_name(word: str) -> str:
    """How a part of an address or a code is said, in any case: "pdf" is spelled, "docs" is not."""
    if word.isupper():
        return spell(word)
    return word if re.search("[aeiouy]", word.lower()) else letters(word)


def _is_pronounceable(word: str) -> bool:
    is_long = len(word) > 5 and len(re.findall("[aeiouy]", word)) > 1
    return is_long or _PRONOUNCEABLE.fullmatch(word) is not None


def _is_shouted(token: LinkedToken) -> bool:
    """Whether a neighbour is an ordinary word in capitals, and none is in lower case."""
    neighbours = [other.text for other in (token.previous, token.next) if other.text]
    if not all(text.isupper() for text in neighbours):
        return False
    if token.previous.text == "THE":
        return False
    return any(text.lower() in FUNCTION_WORDS or is_word(text) for text in neighbours)
