"""The values that a turn gives the scheduler."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Ordering:
    key: str
    index: int
    owner: str = ""
    """The name of the caller's API key. Each owner has ordering keys of its own."""
