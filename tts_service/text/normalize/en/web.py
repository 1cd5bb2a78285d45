"""Links, e-mail addresses, file names and paths, read so that a listener could type them."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import acronyms, symbols, technical
from tts_service.text.normalize.en.spelling import digits, join, letters, pairs
from tts_service.text.normalize.rules import Match, RuleResult, rule
from tts_service.text.wordlists import glossary, words

_MARKS = glossary(r"""
    . = dot, / = slash, \ = backslash, - = dash, _ = underscore, : = colon, ? = question mark,
    ~ = tilde, * = star
""")
_NAMES = glossary("""
    jpg jpeg = jpeg, edu = E D U, usr = user, etc = E T C, faq = F A Q, docx = doc X, exe = E X E,
    www = W W W, env = E N V, aol = A O L, aws = A W S, irs = I R S, usps = U S P S, ups = U P S
""")
_SHORT_WORDS = words(
    "co me my to go of on in is at by up we do be no or an hi py it if as am so he em"
)
_COUNTRY_CODES = words("in is at be no it as am so")
_HOST = r"[\w-]+(?:\.[\w-]+)*\.[A-Za-z][A-Za-z\d]{0,11}"


@rule(rf"(?:mailto:)?([\w.+%'-]+@{_HOST}(?:/\S*)?)")
def email(match: Match, token: LinkedToken) -> RuleResult:
    return spell(match[1])


@rule(r"[A-Za-z]{2,8}://\S*|www\.\S+|localhost[:/]\S+")
def link(match: Match, token: LinkedToken) -> RuleResult:
    return spell(token.text)


@rule(r"(?:~|\.\.?)?/[A-Za-z.][\w./-]*|[A-Z]:\\\S*|[\w-]+(?:/[\w-]+)+\.[a-z]\w{0,4}|\w+_\w*")
def path(match: Match, token: LinkedToken) -> RuleResult:
    """Reads file paths, and names such as "user_id"."""
    return spell(token.text.strip("_")) or None


@rule(rf"({_HOST}|\.[A-Za-z]\w+)((?::\d+)?(?:[/?]\S*)?)('s)?")
def dotted_name(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "example.com/help", "report.pdf" and ".NET", but not "done.Next"."""
    if match[1].rpartition(".")[2].istitle() and not match[2]:
        return None
    return spell(match[1] + match[2]) + (match[3] or "")


@rule(r"([@#])([A-Za-z]\w*)")
def handle(match: Match, token: LinkedToken) -> RuleResult:
    return join("at" if match[1] == "@" else "hashtag", spell(match[2]))


@rule(r"(--)([a-z][a-z-]+)|(-)([A-Za-z]{1,2})")
def option(match: Match, token: LinkedToken) -> RuleResult:
    """Reads a command's "--force" and "-m"."""
    dashes, name = filter(None, match.groups())
    if not token.previous.text or token.is_glued:
        return None
    return join(spell(dashes), letters(name) if dashes == "-" else spell(name))


def spell(address: str) -> str:
    spoken = []
    for run in re.finditer(r"\d+|[A-Za-z]+|[^\W\d_A-Za-z]+|.", address):
        text, is_suffix = run[0], address[run.start() - 1 : run.start()] == "."
        if text.isdecimal():
            is_named = re.fullmatch(r"(?:19|20)\d\d|[1-9]000", text)
            spoken.append(pairs(text) if is_named else digits(text))
        elif text.isascii() and text.isalpha():
            spoken.append(_word(text, is_suffix))
        else:
            spoken.append(_MARKS.get(text) or symbols.piece_by_piece(text))
    return join(*spoken)


def _word(word: str, is_suffix: bool) -> str:
    lower = word.lower()
    if lower in _NAMES:
        return _NAMES[lower]
    if len(word) > 2:
        return technical.reading(word) or acronyms.spell_name(word)
    is_word = lower in _SHORT_WORDS and not (is_suffix and lower in _COUNTRY_CODES)
    return lower if is_word else letters(word)
