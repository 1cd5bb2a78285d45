"""Parsing of BCP 47 language tags, in any case and with "-" or "_" between the subtags."""

import re

_REGION = re.compile(r"[a-z]+(?:[-_][a-z]{4})?[-_]([a-z]{2}|\d{3})(?![a-z])", re.IGNORECASE)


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
