"""Blends of speakers, written as in `af_bella(2)+af_sky(1)`. Weights are optional."""

import re
from collections.abc import Container, Mapping

# A plus sign in a URL's query arrives as a space.
_PLUS = re.compile(r"\s*\+\s*|\s+")
_TERM = re.compile(r"(?P<speaker>[^()]+)(?:\((?P<weight>[^()]*)\))?")
_WEIGHT = re.compile(r"(?=.*[1-9])[0-9]{0,9}\.?[0-9]{0,20}")
_EXAMPLE = "af_bella(2)+af_sky(1)"


def parse_blend(text: str, speakers: Container[str] = ()) -> dict[str, float]:
    """Each speaker's share, in the order given. Raises ValueError, with the cause.

    The name of one of `speakers` is that speaker, even if it has a space, a plus or brackets.
    """
    if text in speakers:
        return {text: 1.0}
    weights: dict[str, float] = {}
    for part in _PLUS.split(text.strip()):
        if not (term := _TERM.fullmatch(part)):
            raise ValueError(f"{text!r} is neither a speaker nor a blend such as {_EXAMPLE}")
        speaker, weight = term["speaker"], "1" if term["weight"] is None else term["weight"]
        if not _WEIGHT.fullmatch(weight):
            raise ValueError(f"the weight of {speaker!r} is {weight!r}, not a number above zero")
        weights[speaker] = weights.get(speaker, 0.0) + float(weight)
    return {speaker: weight / sum(weights.values()) for speaker, weight in weights.items()}


def write_blend(shares: Mapping[str, float]) -> str:
    """The one way to write these shares, so that equal blends share the cache."""
    if len(shares) == 1:
        return next(iter(shares))
    return "+".join(f"{speaker}({max(share, 1e-6):.6f})" for speaker, share in shares.items())
