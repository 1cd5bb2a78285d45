"""Parsing of BCP 47 language tags, in any case and with "-" or "_" between the subtags."""

import re

_REGION = re.compile(r"[a-z]+(?:[-_][a-z]{4})?[-_]([a-z]{2}|\d{3})(?![a-z])", re.IGNORECASE)
_TAG = re.compile(r"[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{1,8})*")


def is_tag(text: str) -> bool:
    return _TAG.fullmatch(text) is not None


def covers(broad: str, tag: str) -> bool:
    """Whether `tag` is `broad` or a variety of it: "en" covers "en-GB", and "" covers all."""
    return not broad or subtags(tag)[: len(parts := subtags(broad))] == parts


def subtags(tag: str) -> list[str]:
    """The parts of a tag in lower case: "en_US" gives ["en", "us"]."""
    return re.split("[-_]", tag.lower())


def primary_subtag(tag: str) -> str:
    """The language alone, in lower case: "en" for "en-US"."""
    return subtags(tag)[0]


def region_subtag(tag: str) -> str:
    """The region in upper case, or "" if there is none: "IN" for "en-Latn-IN"."""
    match = _REGION.match(tag)
    return match[1].upper() if match else ""
