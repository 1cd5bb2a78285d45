"""The normalizer for languages without rules: it passes words on for the voice to read.

It knows the commonest abbreviations of some languages, so that they do not end a sentence.
"""

from collections.abc import Sequence

from tts_service.text.language import primary_subtag
from tts_service.text.normalize.protocol import SpokenForm
from tts_service.text.segment.boundaries import BoundaryRules
from tts_service.text.tokens import Token
from tts_service.text.wordlists import words

_ABBREVIATIONS = {
    "ar": ("د أ", ""),
    "cs": ("např tj tzv resp", "atd apod č str tel"),
    "da": ("f.eks bl.a dvs ca", "osv nr kl"),
    "fi": ("esim ks", "jne yms klo"),
    "hi": ("डॉ प्रो श्री पं", "रु"),
    "pl": ("np ul tzw tj m.in mgr inż ok", "itd itp nr godz tys r"),
    "ru": ("ул им т.е т.к напр проф см", "г гг руб коп тыс млн стр др т.д т.п"),
    "sv": ("t.ex bl.a dvs ca", "osv m.m nr kl"),
}
"""Each language's leading and trailing abbreviations, as `BoundaryRules` defines them."""
_ORDINALS_TAKE_PERIOD = words("cs da et fi hr hu is lv nb nn no pl sk sl sr tr")
_SPELLED_KINDS = words("characters spell-out digits telephone")


class GenericNormalizer:
    """A `Normalizer` that adds no words of any language."""

    def __init__(self, language: str) -> None:
        primary = primary_subtag(language)
        leading, trailing = _ABBREVIATIONS.get(primary, ("", ""))
        self.boundary_rules = BoundaryRules(
            leading=words(f"dr prof mr mrs vs {leading}"),
            naming=words("st"),
            trailing=words(f"etc tel {trailing}"),
            ordinals_take_period=primary in _ORDINALS_TAKE_PERIOD,
        )

    def normalize(self, tokens: Sequence[Token]) -> list[SpokenForm]:
        return [SpokenForm(_as_written(token), is_as_written=True) for token in tokens]

    def say_as(self, text: str, interpret_as: str, format: str) -> str | None:
        if interpret_as not in _SPELLED_KINDS:
            return None
        return " ".join(filter(str.isalnum, text)) or None


def _as_written(token: Token) -> str:
    if token.substitute:
        return token.substitute.text
    return "" if token.core in ("-", "–") else token.core
