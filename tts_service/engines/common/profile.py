"""Reads a voice profile: a folder with a `voice.toml`. docs/voices.md describes the format."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

from tts_service.errors import SetupError
from tts_service.files import detect_encoding
from tts_service.text.language import primary_subtag

FILENAME = "voice.toml"
FORMAT = 1
DEFAULT_MODEL = "k2-fsa/OmniVoice"
DEFAULT_LANGUAGE = "en-US"
ENGLISH_TRANSCRIPT = "Good morning, and thank you for calling. How can I help you today?"

_STYLE_KEYS = ("clip", "design", "transcript", "seed")
_PROFILE_KEYS = ("format", "model", "language", *_STYLE_KEYS, "consent", "styles")
_STYLE_NAME = re.compile(r"[\w-]{1,64}")
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}(?:-[A-Za-z0-9]{1,8})*")
_KINDS = {
    str: "text in quotes",
    int: "a whole number",
    date: "a date without quotes, such as 2026-03-14",
    dict: "a table",
}

Value = TypeVar("Value")


class FieldError(Exception):
    """An error in a style's key, found when its clip is opened or the model is loaded."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


@dataclass(frozen=True, slots=True)
class Clone:
    """A style that is cloned from a recording."""

    clip: Path
    transcript: str


@dataclass(frozen=True, slots=True)
class Design:
    """A style that is generated from a description."""

    instruction: str
    transcript: str = ENGLISH_TRANSCRIPT
    """The text of the one generated clip, from which the style is then cloned."""
    seed: int = 0


@dataclass(frozen=True, slots=True)
class Profile:
    path: Path
    styles: Mapping[str, Clone | Design]
    """By name. The default style is named ""."""
    model: str = DEFAULT_MODEL
    language: str = DEFAULT_LANGUAGE

    def error(self, key: str, problem: str, style: str = "") -> SetupError:
        return _Table(self.path, f"styles.{style}." if style else "", {}).error(key, problem)


@dataclass(frozen=True, slots=True)
class _Table:
    """A TOML table with typed getters, whose errors name the file and the key."""

    path: Path
    prefix: str
    fields: Mapping[str, Any]

    def error(self, key: str, problem: str) -> SetupError:
        message = f"Voice profile {self.path}: `{self.prefix}{key}` {problem}"
        return SetupError(" ".join(message.split()).rstrip(".") + ".")

    def allow(self, *keys: str) -> None:
        for key in self.fields:
            if key not in keys:
                raise self.error(key, f"is not a key here. The keys are {', '.join(keys)}")

    def get(self, key: str, kind: type[Value], default: Value | None = None) -> Value:
        value = self.fields.get(key, default)
        if value is None:
            raise self.error(key, f"is missing. It must be {_KINDS[kind]}")
        if type(value) is not kind:
            raise self.error(key, f"must be {_KINDS[kind]}")
        return value

    def text(self, key: str, default: str | None = None) -> str:
        text = self.get(key, str, default).strip()
        if not any(map(str.isalnum, text)):
            raise self.error(key, "is empty")
        return text

    def location(self, key: str, default: str | None = None) -> str:
        location = self.get(key, str, default)
        if not location or not location.isprintable():
            raise self.error(key, f"is not a path: {location!r}. Write / between its parts")
        return location.replace("\\", "/")

    def table(self, key: str) -> "_Table":
        return _Table(self.path, f"{self.prefix}{key}.", self.get(key, dict, {}))


def read_profile(path: Path, *, needs_transcripts: bool = True) -> Profile:
    """Without `needs_transcripts`, a clip's transcript is left unread."""
    top = _Table(path, "", _parse(path))
    if top.fields.get("format") is None:
        raise top.error("format", f"is missing. Begin the file with format = {FORMAT}")
    if (version := top.get("format", int)) != FORMAT:
        raise top.error("format", f"is {version}, but this release reads only {FORMAT}")
    top.allow(*_PROFILE_KEYS)
    language = top.text("language", DEFAULT_LANGUAGE).replace("_", "-")
    if not _LANGUAGE_TAG.fullmatch(language):
        raise top.error("language", f"must be a BCP 47 tag such as en-US, not {language!r}")

    styles = {"": _style(top, language, needs_transcripts)}
    named = top.table("styles")
    for name in named.fields:
        if not _STYLE_NAME.fullmatch(name):
            raise top.error("styles", f"has the name {name!r}. Use letters, digits, - and _")
        named.table(name).allow(*_STYLE_KEYS)
        styles[name] = _style(named.table(name), language, needs_transcripts)
    if "consent" in top.fields or any(isinstance(style, Clone) for style in styles.values()):
        _check_consent(top)
    return Profile(path, styles, top.location("model", DEFAULT_MODEL), language)


def _parse(path: Path) -> dict[str, Any]:
    try:
        raw = path.read_bytes()
        return tomllib.loads(raw.decode(detect_encoding(raw) or "utf-8"))
    except OSError as error:
        problem = f"cannot be read: {error.strerror}"
    except UnicodeDecodeError:
        problem = "is not UTF-8. Save it with that encoding"
    except tomllib.TOMLDecodeError as error:
        problem = f"is not valid TOML: {error}"
    raise SetupError(f"Voice profile {path} {problem}.")


def _style(table: _Table, language: str, needs_transcript: bool) -> Clone | Design:
    if ("clip" in table.fields) == ("design" in table.fields):
        raise table.error("clip", f"or `{table.prefix}design` must be given, but not both")
    if "clip" in table.fields:
        if "seed" in table.fields:
            raise table.error("seed", "goes with a design, not with a clip")
        clip = table.path.parent / table.location("clip")
        return Clone(clip, table.text("transcript") if needs_transcript else "")
    seed = table.get("seed", int, 0)
    if not 0 <= seed < 2**32:
        raise table.error("seed", f"must be from 0 to {2**32 - 1}")
    # An English sentence would give the voice an English accent in its own language.
    default = ENGLISH_TRANSCRIPT if primary_subtag(language) == "en" else None
    return Design(table.text("design"), table.text("transcript", default), seed)


def _check_consent(top: _Table) -> None:
    if "consent" not in top.fields:
        raise top.error(
            "consent", "is missing. A cloned voice needs [consent] with speaker, date and statement"
        )
    consent = top.table("consent")
    consent.allow("speaker", "date", "statement")
    consent.text("speaker")
    consent.get("date", date)
    consent.text("statement")
