"""The rule engine: walks a clause and gives each token to the first rule that takes it."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

from tts_service.text.language import region_subtag
from tts_service.text.normalize.chain import LinkedToken, chain
from tts_service.text.normalize.protocol import SpokenForm
from tts_service.text.normalize.rules import Match, Period, Rule, RuleTable, Split
from tts_service.text.tokens import Token, intonation_mark

_LONGEST_TOKEN = 200
"""A longer token goes straight to the fallback, which keeps the time linear in the text."""


class RuleEngine:
    """Applies one language's `RuleTable`. It knows no language itself."""

    def __init__(self, table: RuleTable, language: str) -> None:
        self._table = table
        self.region = region_subtag(language)

    def normalize(self, tokens: Sequence[Token]) -> list[SpokenForm]:
        """One spoken form for each token, although a respelled token may hold several words."""
        groups = [_written_words(token) for token in tokens]
        forms = iter(self.normalize_words([word for group in groups for word in group]))
        return [
            _merge(token, group, list(islice(forms, len(group))))
            for token, group in zip(tokens, groups, strict=True)
        ]

    def normalize_words(self, written: Sequence[str]) -> list[SpokenForm]:
        """One spoken form for each word, given with its punctuation attached."""
        shares: list[list[str]] = [[] for _ in written]
        owns_period = [False] * len(written)
        token = chain(written, self.region)
        while not token.is_edge:
            result, period = self._apply_rules(token)
            if isinstance(result, Split):
                token = token.split(list(result.pieces))
                continue
            for share in (result,) if isinstance(result, str) else result:
                shares[token.index].append(share)
                owns_period[token.index] = self._owns_period(token, period)
                token = token.after
        return [
            SpokenForm(" ".join(filter(None, own)), owns)
            for own, owns in zip(shares, owns_period, strict=True)
        ]

    def _apply_rules(self, token: LinkedToken) -> tuple[str | tuple[str, ...] | Split, Period]:
        if len(token.text) <= _LONGEST_TOKEN:
            for rule, match in _matches(self._table, token.text):
                if (result := rule.read(match, token)) is not None:
                    return result, rule.period
        return self._table.fallback(token.text), Period.STOP

    def _owns_period(self, token: LinkedToken, period: Period) -> bool:
        if period is Period.STOP or not (token.trail.startswith(".") and token.text[-1:].isalpha()):
            return False
        return period is Period.ABBREVIATION or not self._table.ends_sentence(token)


@lru_cache(4096)
def _matches(table: RuleTable, text: str) -> Sequence[tuple[Rule, Match]]:
    """The rules whose patterns fit, in order. Most words are common, and fit few or none."""
    tried = ((rule, rule.pattern.fullmatch(text)) for rule in table.rules_for(text))
    return [(rule, match) for rule, match in tried if match]


def _written_words(token: Token) -> list[str]:
    """The words that the rules see for a token: its own, or those of its respelling."""
    substitute = token.substitute
    core = substitute.text if substitute and not substitute.is_spoken_form else token.core
    trail = token.trail.replace("|", ",")  # A table's bar may touch the word.
    return f"{token.lead}{core}{trail}".split() or [""]


def _merge(token: Token, written: list[str], forms: list[SpokenForm]) -> SpokenForm:
    """A token's spoken form from those of its words, keeping the pauses between them."""
    if token.substitute and token.substitute.is_spoken_form:
        return SpokenForm(token.substitute.text)
    if len(forms) == 1:
        return forms[0]
    marks = [intonation_mark(word[-1], ends_sentence=False) for word in written[:-1]] + [""]
    text = " ".join(form.text + mark for form, mark in zip(forms, marks, strict=True))
    return SpokenForm(text, forms[-1].owns_period)
