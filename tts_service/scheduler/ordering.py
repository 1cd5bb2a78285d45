"""Which call under an ordering key may speak.

Each key is one listener, and one index at a time has its floor. An index passes the floor on when
it is used up, however it ended. A call that was refused for now leaves its index free.
"""

import math
from collections import Counter, OrderedDict

from tts_service.errors import Reason, TurnError
from tts_service.scheduler.request import PlaybackSession, Request
from tts_service.scheduler.types import Ordering

MISSING_WAIT_S = 10.0
KEY_LIFETIME_S = 300.0
MAX_KEYS = 10_000
MAX_INDEXES_AHEAD = 256


class OrderingKeys:
    def __init__(self) -> None:
        # By owner and key. Least recently used first, each with the time of that use.
        self._keys: OrderedDict[tuple[str, str], tuple[PlaybackSession, float]] = OrderedDict()
        self._keys_held: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._keys)

    def listener_for(self, ordering: Ordering, now: float) -> PlaybackSession:
        """The key's listener, if the index is free in it."""
        self._expire(now)
        owner, key, index = ordering.owner, ordering.key, ordering.index
        if (owner, key) in self._keys:
            listener, _ = self._keys[owner, key]
        else:
            self._make_room()
            listener = PlaybackSession(now, key, owner)
            self._keys_held[owner] += 1
        self.touch(listener, now)

        if (
            index < listener.next_index
            or index in listener.requests
            or index in listener.ended_early
        ):
            raise TurnError(
                Reason.INDEX_REPEATED,
                f"index {index} of ordering key {key!r} is already taken; "
                "count on from the last index, or take a new key",
            )
        if index > listener.next_index + MAX_INDEXES_AHEAD:
            raise TurnError(
                Reason.OVER_LIMIT,
                f"ordering index {index} is more than {MAX_INDEXES_AHEAD} ahead of index "
                f"{listener.next_index}, which is next to speak",
            )
        return listener

    def touch(self, listener: PlaybackSession, now: float) -> None:
        if listener.key:
            self._keys[listener.owner, listener.key] = listener, now
            self._keys.move_to_end((listener.owner, listener.key))

    def _expire(self, now: float) -> None:
        while self._keys:
            listener, used_at = next(iter(self._keys.values()))
            if now - used_at < KEY_LIFETIME_S:
                return
            if listener.requests:
                self.touch(listener, now)
            else:
                self._forget(listener)

    def _make_room(self) -> None:
        if len(self._keys) < MAX_KEYS:
            return
        # From whoever holds the most, so that one caller's flood cannot reset another's count.
        for owner, _ in self._keys_held.most_common():
            for listener, _used_at in self._keys.values():
                if listener.owner == owner and not listener.requests:
                    self._forget(listener)
                    return
        raise TurnError(
            Reason.OVERLOADED, f"all {MAX_KEYS} ordering keys are in use", retry_after_s=1.0
        )

    def _forget(self, listener: PlaybackSession) -> None:
        del self._keys[listener.owner, listener.key]
        self._keys_held -= Counter([listener.owner])


def use_up(listener: PlaybackSession, index: int, now: float) -> None:
    listener.ended_early.add(index)
    if index != listener.next_index:
        return
    while listener.next_index in listener.ended_early:
        listener.ended_early.remove(listener.next_index)
        listener.next_index += 1
    listener.floor_since = now
    listener.turn_start = listener.clock.sent
    listener.clock.begin_turn(now)


def gives_up_at(request: Request) -> float:
    """When `request` stops waiting for the index that has the floor: never, if that call is here."""
    listener = request.listener
    if listener.next_index in listener.requests:
        return math.inf
    return max(request.opened_at, listener.floor_since) + MISSING_WAIT_S


def missing_index(request: Request) -> TurnError:
    listener = request.listener
    return TurnError(
        Reason.INDEX_MISSING,
        f"index {listener.next_index} of ordering key {listener.key!r} did not arrive within "
        f"{MISSING_WAIT_S:g} s, so index {request.index} cannot be spoken",
    )
