"""Tells the English letter "A" from the article, which is how espeak reads nearly every one."""

import re
from collections.abc import Sequence

from tts_service.values import Saying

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


def spell_letter_a(sayings: Sequence[Saying]) -> list[str]:
    """Each saying's words, with every "A" that is a letter respelled."""
    return [
        saying.spoken
        if saying.spoken == "A" and _is_article(sayings, index)
        else _LONE_A.sub(AS_LETTER, saying.spoken)
        for index, saying in enumerate(sayings)
    ]


def _is_article(sayings: Sequence[Saying], index: int) -> bool:
    if sayings[index].punctuation or index + 1 == len(sayings):
        return False
    following = sayings[index + 1].spoken
    if _NEVER_AFTER_THE_ARTICLE.fullmatch(following):
        return False
    if index == 0 or sayings[index - 1].punctuation:
        return True
    # Inside a clause, only a title or shouting gives the article a capital.
    is_capitalized = following[:1].isupper() and " " not in following
    return is_capitalized and not _LABELS.fullmatch(sayings[index - 1].spoken)
