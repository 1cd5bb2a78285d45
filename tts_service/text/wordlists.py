"""A compact notation for the word lists and patterns that language rules are made of."""

import re
from collections.abc import Iterable


def words(text: str) -> frozenset[str]:
    """The set of words in a whitespace-separated list."""
    return frozenset(text.split())


def glossary(text: str) -> dict[str, str]:
    """A map from written to spoken forms, from "hr hrs = hour, kg = kilogram"."""
    entries = (entry.split(" = ") for entry in " ".join(text.split()).split(", "))
    return {form: spoken for forms, spoken in entries for form in forms.split()}


def any_of(texts: Iterable[str]) -> str:
    """A pattern that matches any one of `texts`, the longest first."""
    return f"(?:{'|'.join(map(re.escape, sorted(texts, key=len, reverse=True)))})"
