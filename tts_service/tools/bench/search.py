"""Finds the most held sessions that a server keeps well."""

from collections.abc import Awaitable, Callable

from tts_service.tools.bench.summary import Summary

MOST_REFUSED = 0.001
PRECISION = 0.1


def holds(summary: Summary, p99_s: float) -> bool:
    """With too few turns for a p99, the worst of them has to meet it."""
    first_sound = summary.first_sound.at_most(99)
    return (
        first_sound is not None
        and first_sound <= p99_s
        and not summary.with_gap
        and not summary.failed
        and summary.refused_share <= MOST_REFUSED
    )


async def most_sessions(trial: Callable[[int], Awaitable[bool]], first: int, limit: int) -> int:
    """Doubles from `first` until a trial fails, then bisects. Zero if even one session fails."""
    good, bad, sessions = 0, None, min(first, limit)
    while True:
        if await trial(sessions):
            good = sessions
        else:
            bad = sessions
        if good == limit or (bad is not None and bad - good <= max(1, PRECISION * good)):
            return good
        sessions = min(2 * good, limit) if bad is None else (good + bad) // 2
