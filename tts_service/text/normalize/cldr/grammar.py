"""What a number counts, and so which gender it takes, from its neighbours alone."""

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.cldr.language import Language, Noun
from tts_service.text.normalize.cldr.table import Gender

DASHES = ("-", "–")


def starts_with_digit(token: LinkedToken) -> bool:
    return token.text[:1].isdecimal()


def unit_at(language: Language, token: LinkedToken) -> Noun | None:
    """The unit or currency that the token is, or starts with, as "€/kg" does."""
    units = language.units
    is_word = token.text in language.table.function_words and not token.is_glued
    if is_word or ("/" in token.text and token.text in language.table.leading):
        return None
    is_letter = len(token.text) == len(token.after.text) == 1 and token.after.text.islower()
    if is_letter and token.trail == "." and token.after.trail.startswith("."):
        return None  # The "s" of "s. o.".
    return units.get(token.text) or units.get(token.text.partition("/")[0])


def noun_after(language: Language, token: LinkedToken) -> LinkedToken | None:
    """The noun, or an adjective that agrees with it, that starts at this token."""
    table = language.table
    for _ in range(3):
        if not token.text[:1].isalpha() or token.lower in table.function_words:
            return None
        if table.capitalizes_nouns and token.text[0].islower():
            if not token.lower.endswith(("e", "en", "er", "es", "em")):
                return None
        elif token.lower not in table.modifiers or not token.next.text:
            is_elided = "'" in token.text[:5]
            return None if is_elided or language.is_month(token) else token
        token = token.next
    return None


def counted_gender(language: Language, token: LinkedToken, value: int) -> Gender | None:
    """The gender of what the number at `token` counts, or None if it counts nothing."""
    table = language.table
    if token.previous.lower in table.labels or (token.is_glued and token.before.text.isalpha()):
        return None
    following = token.next
    is_link = following.lower in (*DASHES, table.to, *table.conjunctions)
    if is_link and starts_with_digit(following.next):
        following, value = following.next.next, 2  # The noun of "1 or 2 weeks" is plural.
    unit = unit_at(language, following) or language.scales.get(following.text)
    if unit and following.lower not in table.modifiers:
        return unit.gender
    noun = noun_after(language, following)
    if noun and (value == 1 or noun.lower.endswith(table.plural_ending)):
        return language.gender(noun.text)
    is_hour = token.previous.lower in table.hour_articles
    is_hour |= token.next.lower in table.function_words and token.next.next.lower in table.day_parts
    return Gender.FEMININE if is_hour and value < 25 else None


def ranked_gender(language: Language, token: LinkedToken) -> Gender:
    """The gender of the noun after an ordinal."""
    noun = noun_after(language, token.after)
    if noun is None:
        return Gender.FEMININE if token.before.lower == "la" else Gender.MASCULINE
    return language.gender(language.table.trailing.get(noun.text, noun.text))
