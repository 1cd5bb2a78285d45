"""Parses the operator's pronunciations: the file that `--pronunciations` names."""

import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from tts_service.engines.protocol import VoiceInfo
from tts_service.errors import TurnError
from tts_service.limits import Limits, check_limit
from tts_service.operator_files import WatchedFile, parse_document, refuse_unknown
from tts_service.text.characters import clean_ipa
from tts_service.text.language import covers, is_tag
from tts_service.text.lexicon import PronunciationIndex
from tts_service.text.types import Pronunciation

log = logging.getLogger("onset.pronunciations")

_TEXT_FIELDS = ("written", "spoken", "ipa", "language")
_MOST_NAMED = 5


def pronunciation_file(path: Path, limits: Limits) -> WatchedFile[PronunciationIndex]:
    return WatchedFile(path, "pronunciation", partial(parse_pronunciations, limits=limits))


def parse_pronunciations(data: bytes, limits: Limits) -> PronunciationIndex:
    """Raises ValueError, which names the line, or the entry and its field."""
    tables = parse_document(data, "entry", ["cp1252"]).get("entry", [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise ValueError("each entry must be a table, under the line [[entry]]")
    index = PronunciationIndex()
    for number, fields in enumerate(tables, start=1):
        try:
            if not index.add(_entry(fields, limits)):
                raise ValueError("written has no word in it")
        except (ValueError, TurnError) as error:
            written = fields.get("written")
            name = f" ({written[:40]!r})" if isinstance(written, str) else ""
            raise ValueError(f"entry {number}{name}: {error}") from None
    return index


def warn_of_unusable(index: PronunciationIndex, voices: Iterable[VoiceInfo]) -> None:
    """Logs the entries that each voice will skip, since no turn reports them."""
    for voice in voices:
        skipped = [
            repr(entry.written)
            for entry in index.entries
            if entry.ipa
            and any(covers(entry.language, tag) for tag in voice.languages or [entry.language])
            and not voice.can_say(clean_ipa(entry.ipa))
        ]
        if skipped:
            more = f" and {len(skipped) - _MOST_NAMED} more" if skipped[_MOST_NAMED:] else ""
            cause = "lacks a phoneme" if voice.takes_ipa else "takes no IPA"
            names = ", ".join(skipped[:_MOST_NAMED]) + more
            log.warning("%s %s, and skips the pronunciation of %s", voice.name, cause, names)


def _entry(fields: dict[str, Any], limits: Limits) -> Pronunciation:
    refuse_unknown(fields, (*_TEXT_FIELDS, "match_case"))
    if "written" not in fields:
        raise ValueError("written is missing")
    if ("spoken" in fields) == ("ipa" in fields):
        raise ValueError("it needs exactly one of spoken and ipa")
    for name in filter(fields.__contains__, _TEXT_FIELDS):
        if not isinstance(value := fields[name], str):
            raise ValueError(f"{name} must be text in quotes")
        check_limit(len(value), limits.pronunciation_characters, f"characters in {name}")
        if not (clean_ipa(value) if name == "ipa" else value.strip()):
            raise ValueError(f"{name} is empty")
    if not isinstance(fields.get("match_case", False), bool):
        raise ValueError("match_case must be true or false, without quotes")
    if "language" in fields and not is_tag(fields["language"]):
        raise ValueError(f"language {fields['language']!r} is not a BCP 47 tag such as en-US")
    return Pronunciation(**fields)
