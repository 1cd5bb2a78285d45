"""The text and the language as the model is given them, and how long the speech will be."""

import regex

from tts_service.engines.omnivoice.upstream import LANG_IDS, RuleDurationEstimator
from tts_service.text.language import primary_subtag

_ALIASES = {"ar": "arb", "ne": "npi", "or": "ory", "tl": "fil"}
"""Everyday tags that the model knows by a narrower one."""
LANGUAGES = tuple(sorted({*LANG_IDS, *_ALIASES}))

_UNSPOKEN = regex.compile(r"[<>|\[\]\p{Cc}\p{Cs}\s]+")
"""Every control token is written in angle brackets, and every inline command in square ones."""

_estimator = RuleDurationEstimator()


def language_id(tag: str) -> str:
    primary = primary_subtag(tag)
    return _ALIASES.get(primary, primary)


def plain(text: str) -> str:
    """Text that can only be read out. Empty if there is nothing to say."""
    return _UNSPOKEN.sub(" ", text).strip() if any(map(str.isalnum, text)) else ""


def frames_for(text: str, like_text: str, like_frames: int, speed: float = 1) -> int:
    """How long `text` lasts, at `speed` times the pace at which `like_text` was spoken."""
    return max(1, int(_estimator.estimate_duration(text, like_text, like_frames) / speed))
