"""Retries with exponential backoff and jitter."""

import random

from onset.errors import OnsetError

FIRST_DELAY_S = 0.2
LONGEST_DELAY_S = 2.0


class Retries:
    """One call's retry budget and backoff."""

    def __init__(self, limit: int) -> None:
        self._left = limit
        self._ceiling_s = FIRST_DELAY_S

    def delay_after(self, error: OnsetError) -> float:
        """Seconds to wait before the next try. Raises the error if there is to be none."""
        if not error.retryable or self._left <= 0:
            raise error from None
        # Jitter on top of the server's delay, or those refused together would return together.
        delay_s = (error.retry_after_s or 0) + random.uniform(0.25, 1) * self._ceiling_s
        self._left -= 1
        self._ceiling_s = min(2 * self._ceiling_s, LONGEST_DELAY_S)
        return delay_s
