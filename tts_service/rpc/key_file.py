"""Parses the key file, and reloads it when it changes. No error message quotes a secret."""

import asyncio
import logging
import re
import tomllib
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tts_service.errors import SetupError
from tts_service.rpc.keys import Key, Keyring, digest_of, is_token

log = logging.getLogger("onset.keys")

POLL_S = 0.5
_LARGEST_BYTES = 4 * 2**20
_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_SECRET = re.compile(r"[!-~]{16,512}")
_SHA256 = re.compile(r"[0-9A-Fa-f]{64}")
_VOICE = re.compile(r"[^#]+")
_FIELDS = ("secret", "secret_sha256", "voices", "max_open_turns")


class KeyFile:
    """A key file that is polled for changes."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._last_tried: bytes | str = b""

    async def load(self) -> Keyring:
        """The file's keys. Raises SetupError."""
        return await self._parse(await asyncio.to_thread(self._read))

    async def changes(self) -> AsyncIterator[Keyring]:
        """Yields the keys after each valid change. An invalid one is logged once, and skipped."""
        seen = self._last_tried
        while True:
            await asyncio.sleep(POLL_S)
            before, seen = seen, await asyncio.to_thread(self._read)
            # Two reads must agree: a half-written file can be valid and grant more than the whole.
            if seen == before != self._last_tried:
                try:
                    keyring = await self._parse(seen)
                except SetupError as error:
                    log.error("the old keys stay in force: %s", error)
                else:
                    yield keyring
                    log.info("keys reloaded", extra={"fields": {"keys": len(keyring)}})

    def _read(self) -> bytes | str:
        """The file's bytes, or the reason that it cannot be read."""
        try:
            with self._path.open("rb") as file:
                content = file.read(_LARGEST_BYTES + 1)
        except OSError as error:
            return error.strerror or str(error)
        return content if len(content) <= _LARGEST_BYTES else "it is larger than 4 MiB"

    async def _parse(self, content: bytes | str) -> Keyring:
        self._last_tried = problem = content
        if isinstance(content, bytes):
            try:
                return await asyncio.to_thread(parse_keys, content)
            except ValueError as error:
                problem = str(error)
        raise SetupError(f"key file {self._path}: {problem!s}")


def parse_keys(content: bytes) -> Keyring:
    """The keys in a key file. Raises ValueError, which names the line or the field."""
    document = _toml(content)
    # First, since a later version may have other fields.
    if type(version := document.get("version")) is not int or version != 1:
        raise ValueError("it must begin with `version = 1`, the only version that this one reads")
    _refuse_unknown(document, ("version", "keys"), "")
    tables = document.get("keys", {})
    if not isinstance(tables, dict):
        raise ValueError("keys must be tables, each under a line such as [keys.my-app]")
    by_digest: dict[bytes, Key] = {}
    for name, fields in tables.items():
        key = _key(name, fields)
        if (twin := by_digest.setdefault(key.digest, key)) is not key:
            raise ValueError(f"keys.{name} has the same secret as keys.{twin.name}")
    return Keyring(by_digest.values())


def _toml(content: bytes) -> dict[str, Any]:
    with suppress(RecursionError):
        try:
            return tomllib.loads(content.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise ValueError(f"line {line} is not UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            raise ValueError(f"it is not valid TOML: {error}") from None
    raise ValueError("its values nest too deeply")


def _key(name: str, fields: Any) -> Key:
    if not _NAME.fullmatch(name):
        raise ValueError(f"key name {name[:70]!r} must be 1 to 64 letters, digits or _.-")
    path = f"keys.{name}"
    if not isinstance(fields, dict):
        raise ValueError(f"{path} must be a table, under the line [{path}]")
    _refuse_unknown(fields, _FIELDS, f"{path}.")
    voices, most = fields.get("voices"), fields.get("max_open_turns")
    is_list_of_names = isinstance(voices, list) and all(_fits(_VOICE, each) for each in voices)
    if voices is not None and not (voices and is_list_of_names):
        raise ValueError(f"{path}.voices must list one or more voice names, without #VARIANT")
    if most is not None and not (type(most) is int and most > 0):
        raise ValueError(f"{path}.max_open_turns must be a whole number from 1 up")
    return Key(name, _digest(fields, path), tuple(voices or ()), most)


def _digest(fields: Mapping[str, Any], path: str) -> bytes:
    if ("secret" in fields) == ("secret_sha256" in fields):
        raise ValueError(f"{path} needs exactly one of secret and secret_sha256")
    if "secret" in fields:
        if not _fits(_SECRET, fields["secret"]) or is_token(fields["secret"]):
            raise ValueError(
                f"{path}.secret must be 16 to 512 ASCII characters without spaces, and no token; "
                "`openssl rand -hex 24` makes one"
            )
        return digest_of(fields["secret"])
    if not _fits(_SHA256, fields["secret_sha256"]):
        raise ValueError(f"{path}.secret_sha256 must be 64 hexadecimal digits")
    digest = bytes.fromhex(fields["secret_sha256"])
    # Hashing an unset shell variable gives these, and anyone could sign tokens with them.
    if digest in (digest_of(""), digest_of("\n")):
        raise ValueError(f"{path}.secret_sha256 is the hash of an empty secret")
    return digest


def _fits(pattern: re.Pattern[str], value: object) -> bool:
    return isinstance(value, str) and bool(pattern.fullmatch(value))


def _refuse_unknown(fields: Mapping[str, Any], known: tuple[str, ...], path: str) -> None:
    for name in fields:
        if name not in known:
            raise ValueError(f"unknown field {path + name[:70]!r}; allowed: {', '.join(known)}")
