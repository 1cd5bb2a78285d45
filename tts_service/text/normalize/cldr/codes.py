"""What is dictated and not counted: phone numbers, codes, versions and addresses of the web."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.cldr.grammar import DASHES, noun_after, unit_at
from tts_service.text.normalize.cldr.language import MOST_DIGITS, Language, join, shared_rule
from tts_service.text.normalize.rules import Match, RuleResult, Split
from tts_service.text.wordlists import words

_GROUPS = r"\d+(?:[-/.')(]{1,2}\d+)*"
_is_groups = re.compile(_GROUPS).fullmatch
_is_hyphenated = re.compile(
    r"\d+(?:-\d+){2,}|\d{3,5}-\d{4,}|\d{5}-\d{3}|\d{3}(?:\.\d{3}){2}-\d\d"
).fullmatch
_is_thousands = re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+").fullmatch
_is_span = re.compile(r"[1-9]\d*0[-–]\d+00|(?:1\d|20)\d\d[-–/](?:1\d|20)\d\d").fullmatch
_FEWEST_PHONE_DIGITS = 7
_MOST_GROUPS = 8
_HOST = r"[\w-]+(?:\.[\w-]+)*\.[a-z]{2,12}"
_SAID_AS_WORDS = words("es it be co me")
_RUN = re.compile(r"\d+|[^\W\d_]+|.")


@shared_rule(rf"(\+)?({_GROUPS})")
def phone(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads a phone number, or any other long number in groups, over one token or several."""
    tokens = [token]
    while len(tokens) < _MOST_GROUPS and tokens[-1].trail in ("", ")"):
        following = tokens[-1].after
        is_link = following.text in ("/", *DASHES) and _is_groups(following.next.text)
        if following.is_glued or not (is_link or _is_groups(following.text)):
            break
        tokens.append(following)
    text = " ".join(each.text for each in tokens)
    count = sum(map(str.isdecimal, text))
    if count < _FEWEST_PHONE_DIGITS or unit_at(language, tokens[-1].next):
        return None
    if _is_span(text.replace(" ", "")) or re.match(r"\+?\d{1,3}\.\d\d?(?: |-\d\d?\.\d\d$)", text):
        return None
    is_announced = _is_announced(language, token) and not noun_after(language, tokens[-1].next)
    is_dialled = text.startswith(("+", "0")) or (token.trail == ")" and len(token.text) < 6)
    is_grouped = _is_hyphenated(text) or re.match(r"\d{4} \d{4} \d{2}|\d{3} \d{3} \d{4}$", text)
    # An amount this long would have its thousands marked.
    is_grouped = is_grouped or re.fullmatch(r"\d{8,}(?<!000)", text)
    if not (is_dialled or is_grouped or (is_announced and not _is_thousands(text))):
        return None
    shares = [dictate(language, each.text) for each in tokens]
    for at, each in enumerate(tokens[:-1]):
        # The verbalizer pauses after a closing bracket, and before the "(" of "(0)30".
        if shares[at] and not (each.trail or (each.after.lead and not each.after.trail)):
            shares[at] += ","
    return tuple(shares)


@shared_rule(r"([A-Z]{2})(\d\d)")
def account(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads the "DE89" that opens an IBAN."""
    if not re.fullmatch(r"[A-Z\d]{4}", token.next.text):
        return None
    return f"{join(*match[1], language.digits(match[2]))},"


@shared_rule(r"\d{2,}")
def code(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads digits one by one after a leading zero or a word such as "PIN"."""
    text = token.text
    if len(text) == 2 or unit_at(language, token.next):
        is_padded = text.startswith("0") and not noun_after(language, token.next)
        return language.padded(text) if is_padded and not unit_at(language, token.next) else None
    is_postcode = len(text) == 5 and token.before.text[:1].isdecimal() and token.next.text.istitle()
    is_named = language.is_code_cue(token.previous.lower)
    is_announced = (
        _is_announced(language, token)
        and not text.endswith("00")
        and (is_named or not noun_after(language, token.next))
        and token.previous.lower not in language.table.year_cues
    )
    if is_postcode and language.table.dictates_pairs:
        return language.padded(text)
    is_code = text.startswith("0") or is_postcode or (is_announced and len(text) > 3)
    is_code |= len(text) > MOST_DIGITS
    return ", ".join(map(language.digits, _in_threes(text))) if is_code else None


@shared_rule(r"(v)?(\d{1,4}(?:\.\d{1,4})+)")
def version(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads "Version 2.1", "1.4.2" and "192.168.0.1"."""
    is_labelled = match[1] or token.previous.lower in language.table.labels
    if _is_thousands(match[2]) or not (is_labelled or match[2].count(".") > 1):
        return None
    parts = match[2].split(".")
    say = language.digits if len(parts) == 4 else language.padded
    return join(match[1] or "", f" {language.table.marks['.']} ".join(map(say, parts)))


@shared_rule(
    rf"[a-z]{{2,8}}://\S+|[^@\s]+@{_HOST}|(?=.*[^\W\d]{{2}}){_HOST}(?:[/?:]\S*)?|@\w[\w.]*"
)
def address(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Reads links, e-mail addresses, handles and file names."""
    return spell_address(language, token.text)


@shared_rule(r"([^\W\d]{1,6}')(\d.*)")
def elided(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Splits "dell'8%"."""
    return Split(match.groups())


@shared_rule(r"([~<>≈±#§≤≥]|[nN]\.?[º°]|[^\W\d]{1,4}\.)(\d.*)")
def prefixed(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Splits "~5", "§12", "nº4" and "Nr.4"."""
    return Split(match.groups())


@shared_rule(r".{1,40}")
def compound(language: Language, match: Match, token: LinkedToken) -> RuleResult:
    """Splits "3,5-Zoll" and "2+2=4". A hyphen between two parts is silent.

    Each part goes through every rule, so a longer token is left to the fallback.
    """
    pieces = [piece for piece in re.split(r"(?<=\w)-(?=\w)|(?<=\d)([+=*])", token.text) if piece]
    return Split(pieces) if len(pieces) > 1 else None


def dictate(language: Language, text: str) -> str:
    """A phone number's words, with a pause after each group."""
    groups, said = re.findall(r"\d+", text), []
    if text.startswith("+") and groups:
        said.append(language.table.symbols["+"])
        if len(groups[0]) <= 3:
            said[0] += f" {language.padded(groups.pop(0))}"
    for group in groups:
        if language.table.dictates_pairs and len(group) % 2 == 0:
            said += map(language.padded, re.findall("..", group))
        elif language.table.dictates_pairs and len(group) == 3:
            said.append(language.padded(group))
        else:
            said += map(language.digits, _in_threes(group))
    return ", ".join(said)


def _in_threes(digits: str) -> list[str]:
    """A long run of digits in groups that a listener can write down. The last may have four."""
    if len(digits) < 6:
        return [digits]
    return re.findall(r"\d{4}" if len(digits) % 4 == 0 else r"\d{4}$|\d{2,3}", digits)


def spell_address(language: Language, text: str) -> str:
    marks, said = language.table.marks, []
    for run in _RUN.findall(text):
        if run.isdecimal():
            said.append(language.digits(run))
        elif not run.isalpha():
            said.append(marks.get(run) or language.table.symbols.get(run, ""))
        elif run.lower() in _SAID_AS_WORDS or (len(run) > 2 and re.search("(?i)[aeiouy]", run)):
            said.append(run)
        else:
            said.append(" ".join(run.upper()) if run.isascii() else run)
    return join(*said)


def piece_by_piece(language: Language, text: str) -> str:
    """Reads a token that no rule takes: its letters stay, and its digits become words."""
    if not any(map(str.isdecimal, text)):
        return text
    said: list[str] = []
    for run in re.findall(r"\d+|[^\W\d_]+|(?<=\d)[.,](?=\d)|[^\w.,]", text):
        if run.isdecimal():
            is_code = len(run) > 3 or run.startswith("0")
            said.append(language.digits(run) if is_code else language.cardinal(int(run)))
        elif run == "," and text.count(",") > 1:
            said[-1] += ","
        elif run in ".,":
            said.append(language.table.marks["."] if run == "." else language.table.comma)
        elif run in language.units and not run.isalpha():
            said.append(language.units[run].plural)
        else:
            said.append(run if run.isalpha() else language.table.symbols.get(run, ""))
    return join(*said)


def _is_announced(language: Language, token: LinkedToken) -> bool:
    return any(language.is_code_cue(word.rpartition("'")[2]) for word in token.behind(5))
