"""Parses the key file. No error message quotes a secret."""

import logging
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from tts_service.operator_files import WatchedFile, parse_document, refuse_unknown
from tts_service.rpc.keys import Key, Keyring, digest_of, is_token

log = logging.getLogger("onset.keys")

_ALL_VOICES = ["*"]
_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_SECRET = re.compile(r"[!-~]{16,512}")
_SHA256 = re.compile(r"[0-9A-Fa-f]{64}")
_VOICE = re.compile(r"[^#]+")
_FIELDS = ("secret", "secret_sha256", "voices", "max_open_turns")


def key_file(path: Path) -> WatchedFile[Keyring]:
    return WatchedFile(path, "key", parse_keys)


def parse_keys(content: bytes) -> Keyring:
    """The keys in a key file. Raises ValueError, which names the line or the field."""
    tables = parse_document(content, "keys").get("keys", {})
    if not isinstance(tables, dict):
        raise ValueError("keys must be tables, each under a line such as [keys.my-app]")
    by_digest: dict[bytes, Key] = {}
    for name, fields in tables.items():
        key = _key(name, fields)
        if (twin := by_digest.setdefault(key.digest, key)) is not key:
            raise ValueError(f"keys.{name} has the same secret as keys.{twin.name}")
    return Keyring(by_digest.values())


def guard_against_truncation(old: Keyring, new: Keyring) -> Keyring:
    """The new keys, of which the last keeps any limit that it has lost.

    A file that is cut off after a secret is still valid, and would give that key everything.
    """
    if not new:
        return new
    *others, last = new
    before = next((key for key in old if key.name == last.name), last)
    kept = replace(
        last,
        voices=last.voices if last.lists_voices else before.voices,
        max_open_turns=last.max_open_turns or before.max_open_turns,
    )
    if kept == last:
        return new
    log.warning(
        "keys.%s ends the file and has lost a limit, as if the file were cut off, so it keeps that "
        'limit. To lift it, write voices = ["*"] or a higher max_open_turns, or restart',
        last.name,
    )
    return Keyring([*others, kept])


def warn_of_unknown_voices(keyring: Keyring, loaded: Collection[str]) -> None:
    """Only a warning, since replicas with different voices may share one file."""
    for key in keyring:
        if unknown := [name for name in key.voices if name not in loaded]:
            log.warning("keys.%s.voices names voices that are not loaded: %r", key.name, unknown)


def _key(name: str, fields: Any) -> Key:
    if not _NAME.fullmatch(name):
        raise ValueError(f"key name {name[:70]!r} must be 1 to 64 letters, digits or _.-")
    path = f"keys.{name}"
    if not isinstance(fields, dict):
        raise ValueError(f"{path} must be a table, under the line [{path}]")
    refuse_unknown(fields, _FIELDS, f"{path}.")
    voices, most = fields.get("voices"), fields.get("max_open_turns")
    is_list_of_names = isinstance(voices, list) and all(_fits(_VOICE, each) for each in voices)
    if voices is not None and not (voices and is_list_of_names):
        raise ValueError(f"{path}.voices must list one or more voice names, without #VARIANT")
    if most is not None and not (type(most) is int and most > 0):
        raise ValueError(f"{path}.max_open_turns must be a whole number from 1 up")
    allowed = () if voices in (None, _ALL_VOICES) else tuple(voices or ())
    return Key(name, _digest(fields, path), allowed, most, lists_voices=voices is not None)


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
