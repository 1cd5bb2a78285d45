"""Tells the English letter "A" from the article, which is how espeak reads nearly every one."""

import re
from collections.abc import Sequence

from tts_service.text.types import SpokenWord

AS_LETTER = "eigh"
"""A spelling that espeak reads as the letter's name."""

_LONE_A = re.compile(r"(?<![\w'’])A(?![\w'’])")
_NEVER_AFTER_THE_ARTICLE = re.compile(
    r"is|was|has|does|will|would|should|could|and|or|but|to|for|of|in|on|at|as|with|from"
    r"|the|through|versus|equals|plus|minus|times|[b-z]",
    re.IGNORECASE,
)
_LABELS = re.compile(
    r"plan|gate|vitamin|type|option|grade|class|series|section|exhibit|group|part|appendix"
    r"|terminal|hepatitis|model|team|block|building|row|column|schedule|figure|table|point",
    re.IGNORECASE,
)


def spell_letter_a(spoken_words: Sequence[SpokenWord]) -> list[str]:
    """Each spoken word's words, with every "A" that is a letter respelled."""
    return [
        spoken_word.spoken
        if spoken_word.spoken == "A" and _is_article(spoken_words, index)
        else _LONE_A.sub(AS_LETTER, spoken_word.spoken)
        for index, spoken_word in enumerate(spoken_words)
    ]


def _is_article(spoken_words: Sequence[SpokenWord], index: int) -> bool:
    if spoken_words[index].punctuation or index + 1 == len(spoken_words):
        return False
    following = spoken_words[index + 1].spoken
    if _NEVER_AFTER_THE_ARTICLE.fullmatch(following):
        return False
    if index == 0 or spoken_words[index - 1].punctuation:
        return True
    # Inside a clause, only a title or shouting gives the article a capital.
    is_capitalized = following[:1].isupper() and " " not in following
    return is_capitalized and not _LABELS.fullmatch(spoken_words[index - 1].spoken)
