"""API keys, and the tokens that stand in for them. Pure: the time is passed in.

A token is `onset-token.ID.EXPIRY.SIGNATURE`, signed with the digest of its key's secret. So every
replica that has the key can check it, and none can once the key is gone or its secret has changed.
"""

import hashlib
import hmac
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from tts_service.errors import Reason, TurnError

_TOKEN = re.compile(r"onset-token\.(?P<id>[0-9a-f]{32})\.(?P<expiry>[0-9]{1,12})\.[0-9a-f]{64}")

Loaded = TypeVar("Loaded")


@dataclass(frozen=True, slots=True)
class Key:
    """An API key: its name, the SHA-256 of its secret, and what it may use."""

    name: str
    digest: bytes = field(repr=False)
    voices: tuple[str, ...] = ()
    """The voices that it may use, with its default first. Empty: all."""
    max_open_turns: int | None = None
    lists_voices: bool = False
    """Whether the key file has its `voices`, if only as ["*"]."""

    def usable(self, loaded: Mapping[str, Loaded]) -> Mapping[str, Loaded]:
        if not self.voices:
            return loaded
        return {name: loaded[name] for name in self.voices if name in loaded}

    def token(self, expiry: int) -> str:
        payload = f"onset-token.{_id_of(self.digest)}.{expiry}"
        return f"{payload}.{_signature(self.digest, payload)}"


ANYONE = Key("", digest=b"")
"""The key of every caller, on a server that has no key file."""


class Keyring:
    """A set of keys, looked up by secret or by token. A failed look-up raises BAD_KEY."""

    def __init__(self, keys: Iterable[Key]) -> None:
        self._by_id = {_id_of(key.digest): key for key in keys}

    def __len__(self) -> int:
        return len(self._by_id)

    def __iter__(self) -> Iterator[Key]:
        return iter(self._by_id.values())

    def key_with(self, secret: str) -> Key:
        # The look-up is by hash, so its timing reveals nothing about a real secret.
        digest = digest_of(secret)
        key = self._by_id.get(_id_of(digest))
        if key is None or not hmac.compare_digest(key.digest, digest):
            raise TurnError(Reason.BAD_KEY, "the key is not one of this server's")
        return key

    def key_behind(self, token: str, unix_time: float) -> Key:
        parts = _TOKEN.fullmatch(token)
        key = self._by_id.get(parts["id"]) if parts else None
        if not (parts and key and hmac.compare_digest(token, key.token(int(parts["expiry"])))):
            raise TurnError(Reason.BAD_KEY, "the token is damaged, or its key has been withdrawn")
        if unix_time > int(parts["expiry"]):
            raise TurnError(Reason.BAD_KEY, "the token has expired; get a new one")
        return key


def is_token(credential: str) -> bool:
    return credential.startswith("onset-token.")


def digest_of(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _id_of(digest: bytes) -> str:
    return _signature(digest, "id")[:32]


def _signature(digest: bytes, payload: str) -> str:
    return hmac.new(digest, payload.encode(), "sha256").hexdigest()
