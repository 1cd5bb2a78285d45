"""Authenticates callers, and counts open turns against each key's quota and the server's limit."""

import asyncio
import time
from collections import Counter
from collections.abc import Mapping

from tts_service.errors import Reason, TurnError
from tts_service.rpc.keys import ANYONE, Key, Keyring, is_token

_HANDOVER_S = 0.05
"""The wait before a refusal, since a caller's cancel may arrive just after its next turn."""
_RETRY_S = 1.0


class Access:
    """The keyring in force and the count of open turns, shared by all listeners."""

    def __init__(self, max_open_turns: int) -> None:
        self.keyring: Keyring | None = None
        """None: no key is needed, and any is accepted."""
        self.open_turns = 0
        self._max_open_turns = max_open_turns
        self._open_by_key: Counter[str] = Counter()
        self._none_open = asyncio.Event()

    def caller(self, headers: Mapping[str, str], *, takes_token: bool = True) -> Key:
        """The key behind a call's Authorization header. Raises BAD_KEY."""
        if self.keyring is None:
            return ANYONE
        scheme, _, credential = headers.get("authorization", "").strip().partition(" ")
        if scheme.lower() != "bearer" or not (credential := credential.strip()):
            message = "this server needs a key; send the header `Authorization: Bearer KEY`"
            raise TurnError(Reason.BAD_KEY, message)
        if not is_token(credential):
            return self.keyring.key_with(credential)
        if not takes_token:
            raise TurnError(Reason.BAD_KEY, "a token cannot make tokens; use its key")
        return self.keyring.key_behind(credential, time.time())

    async def enter(self, key: Key) -> None:
        """Counts one turn against the key's quota and the server's limit, until `leave`."""
        if self._refusal(key):
            await asyncio.sleep(_HANDOVER_S)
            if refusal := self._refusal(key):
                raise refusal
        self.open_turns += 1
        self._open_by_key[key.name] += 1
        self._none_open.clear()

    def leave(self, key: Key) -> None:
        self.open_turns -= 1
        self._open_by_key[key.name] -= 1
        if not self._open_by_key[key.name]:
            del self._open_by_key[key.name]
        if not self.open_turns:
            self._none_open.set()

    async def until_none_open(self) -> None:
        if self.open_turns:
            await self._none_open.wait()

    def _refusal(self, key: Key) -> TurnError | None:
        if key.max_open_turns and self._open_by_key[key.name] >= key.max_open_turns:
            message = f"this key is at its quota of open turns, which is {key.max_open_turns:,}"
            return TurnError(Reason.OVER_QUOTA, message, _RETRY_S)
        if self.open_turns >= self._max_open_turns:
            message = f"the server is at its limit of {self._max_open_turns:,} open turns"
            return TurnError(Reason.OVERLOADED, message, _RETRY_S, rule="open_turns")
        return None
