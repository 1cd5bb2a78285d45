"""The table of ordering keys.

Each key is one playback session, in which one index at a time is the head and may speak. An index
is retired however its turn ends, except that a call refused with a retry delay leaves it free.
"""

from collections import Counter, OrderedDict

from tts_service.errors import Reason, TurnError
from tts_service.scheduler.request import Ordering, PlaybackSession

KEY_LIFETIME_S = 300.0
MAX_INDEXES_AHEAD = 256


class OrderingKeys:
    def __init__(self, max_keys: int) -> None:
        self._max_keys = max_keys
        # By owner and key. Least recently used first, each with the time of that use.
        self._keys: OrderedDict[tuple[str, str], tuple[PlaybackSession, float]] = OrderedDict()
        self._keys_held: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._keys)

    def session_for(self, ordering: Ordering, now: float) -> PlaybackSession:
        """The key's session, if the index is free in it."""
        self._expire(now)
        owner, key, index = ordering.owner, ordering.key, ordering.index
        if (owner, key) in self._keys:
            session, _ = self._keys[owner, key]
        else:
            self._make_room()
            session = PlaybackSession(now, key, owner)
            self._keys_held[owner] += 1
        self.touch(session, now)

        if index < session.head_index or index in session.requests or index in session.ended_early:
            raise TurnError(
                Reason.INDEX_REPEATED,
                f"index {index} of ordering key {key!r} is already taken; "
                "count on from the last index, or take a new key",
            )
        if index > session.head_index + MAX_INDEXES_AHEAD:
            raise TurnError(
                Reason.OVER_LIMIT,
                f"ordering index {index} is more than {MAX_INDEXES_AHEAD} ahead of index "
                f"{session.head_index}, which is next to speak",
            )
        return session

    def touch(self, session: PlaybackSession, now: float) -> None:
        if session.key:
            self._keys[session.owner, session.key] = session, now
            self._keys.move_to_end((session.owner, session.key))

    def _expire(self, now: float) -> None:
        while self._keys:
            session, used_at = next(iter(self._keys.values()))
            if now - used_at < KEY_LIFETIME_S:
                return
            if session.requests:
                self.touch(session, now)
            else:
                self._forget(session)

    def _make_room(self) -> None:
        if len(self._keys) < self._max_keys:
            return
        # From whoever holds the most, so that one caller's flood cannot reset another's count.
        for owner, _ in self._keys_held.most_common():
            for session, _used_at in self._keys.values():
                if session.owner == owner and not session.requests:
                    self._forget(session)
                    return
        raise TurnError(
            Reason.OVERLOADED,
            f"all {self._max_keys} ordering keys are in use",
            retry_after_s=1.0,
            rule="ordering_keys",
        )

    def _forget(self, session: PlaybackSession) -> None:
        del self._keys[session.owner, session.key]
        self._keys_held -= Counter([session.owner])
