"""Interjections that espeak spells out ("Shh", "Mm-hmm"), and words drawn out ("sooo")."""

import re
from functools import lru_cache

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.rules import Match, RuleResult, rule
from tts_service.text.wordlists import words

_SOUNDS = {
    "m+-?hm+|h?u[hm]-hm+|hm+-m+": "mˈhm",
    "mm+-mm+": "mˈm",
    "mm+": "mː",
    "m+-?kay": "əmkˈeɪ",
    "h+m+|h+r+m+": "hˈʌm",
    "h+m+p[hf]+": "hˈʌmf",
    "s+hh+|sss+h|Ss?h": "ʃː",
    "ps+st+": "pst",
    "pf+t+": "pft",
    "pff+": "pf",
    "psh+t?": "pʃ",
    "pshaw": "pʃˈɔː",
    "tch": "tʃ",
    "hehh*": "hˈɛ",
    "ph+e+w+": "fjˈuː",
    "hu+h+": "hˈʌ",
    "n+gh+|hn+g*h*": "hˈʌŋ",
    "brr+": "bˈɜːɹ",
    "grr+": "ɡˈɜːɹ",
    "tsk": "tˈɪsk",
    "tsk-tsk": "tˈɪsk tˈɪsk",
    "zzz+": "zː",
    "a+ww+|a+wh": "ˈɔː",
    "a+hh+|aa+h": "ˈɑː",
    "a+r+g+h+": "ˈɑːɹɡ",
    "e+w+": "ˈiːuː",
    "ee+k": "ˈiːk",
    "oo+h+|ooo+": "ˈuː",
    "ohh+": "ˈoʊ",
    "oo+f+": "ˈuːf",
    "o+w+": "ˈaʊ",
    "u+h+": "ˈʌ",
    "u+h*m+": "ˈʌm",
    "e+r+m+": "ˈɜːm",
    "errr+": "ˈɜː",
    "u+r?g+h+": "ˈʌɡ",
    "ehh+": "ˈɛ",
    "ble+r?g?h+": "blˈɛ",
    "nuh-uh": "nˈʌˈʌ",
    "mwah+": "mwˈɑː",
    "wh?oo-?hoo+": "wˈuːhˈuː",
    "ta-?da+h?": "tɑːdˈɑː",
    "a?haha(?:ha)+h?": "hˌɑːhɑːhˈɑː",
    "he(?:he)+": "hˈiːhiː",
    "ahem": "əhˈɛm",
    "a-?choo+": "ɐtʃˈuː",
}
_INTERJECTION = re.compile("|".join(f"({pattern})" for pattern in _SOUNDS))
_SHOUTED = re.compile("HMM+|MMM+|SHH+|MM+-?HMM+|PSST|PFFT|GRR+|BRR+|ZZZ+|A+RGH+|AWW+|EWW+|UMM+")
_WITH_DOUBLES = words("""
    all been boo book call chill cool deep feel food free good hello hurry kiss little look
    miss off oops really see shoot sleep small smooth soon sorry still sweet tell too totally well
    whee will woo yippee
""")
_DRAWN_OUT = re.compile(r"([a-z])\1\1+")


@lru_cache(4096)
def sound_of(word: str) -> str:
    """An interjection's sound in the notation of `accents`, or "" for any other word."""
    if word == "mm":
        return ""  # millimeters
    # In lower case, "sh" and "ssh" are programs.
    match = _INTERJECTION.fullmatch(word[:1].lower() + word[1:]) or _INTERJECTION.fullmatch(word)
    return list(_SOUNDS.values())[match.lastindex - 1] if match and match.lastindex else ""


@rule(_SHOUTED.pattern)
def shouted(match: Match, token: LinkedToken) -> RuleResult:
    """Keeps "SHH" from being spelled."""
    return token.lower


@rule(r"[A-Za-z][a-z]*?([a-z])\1\1[a-z]*")
def drawn_out(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "sooo" as "so" and "coool" as "cool"."""
    if sound_of(token.text) or len(set(token.lower)) < 2 or set(token.lower) <= set("ivxlc"):
        return None
    doubled = _DRAWN_OUT.sub(r"\1\1", token.text)
    return doubled if doubled.lower() in _WITH_DOUBLES else _DRAWN_OUT.sub(r"\1", token.text)
