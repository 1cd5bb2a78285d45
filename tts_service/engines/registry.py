"""From what `--voice` says to a loaded voice."""

import re
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from tts_service.engines.placement import AUTO, Placement, choose_placement
from tts_service.engines.protocol import Voice
from tts_service.engines.source import VoiceSource
from tts_service.errors import SetupError

DEFAULT_VOICE = "en_US-ljspeech-medium"

ENGINES = {
    "piper": "tts_service.engines.vits.formats.piper.loader",
    "omnivoice": "tts_service.engines.omnivoice.loader",
    "kokoro": "tts_service.engines.kokoro.loader",
    "mms": "tts_service.engines.vits.formats.mms.loader",
    "pocket": "tts_service.engines.pocket.loader",
}
"""Each module has `load(source, cache_dir)`, and is imported only when a voice needs it."""

SHORT_NAMES = {
    "kokoro": ("kokoro", "onnx-community/Kokoro-82M-v1.0-ONNX"),
    "pocket": ("pocket", "english"),
}
"""Sources that stand for an engine and a location."""

_SPEC = re.compile(
    r"(?:(?P<name>[^=/:#]+)=)?(?:(?P<engine>[a-z][a-z0-9]+):)?"
    r"(?P<location>.*?)(?:#(?P<variant>[^#/]*))?",
    re.DOTALL,
)


def load_voice(
    spec: str, cache_dir: Path, placement: Placement | None = None, *, is_exact: bool = False
) -> Voice[Any]:
    """Load `[NAME=][ENGINE:]SOURCE[#VARIANT]`, fetching and preparing it if need be.

    Without a placement, it runs on the fastest CPU runtime.
    """
    engine, source = parse_spec(spec)
    source = replace(
        source, is_exact=is_exact, placement=placement or choose_placement("cpu", AUTO)
    )
    voice: Voice[Any] = import_module(ENGINES[engine]).load(source, cache_dir)
    return voice


def parse_spec(spec: str) -> tuple[str, VoiceSource]:
    parts = _SPEC.fullmatch(spec)
    if not parts or not parts["location"]:
        raise SetupError(f"{spec!r} names no voice. Give a name such as {DEFAULT_VOICE} or a path.")
    engine, location = parts["engine"], parts["location"]
    if not engine:
        engine, location = SHORT_NAMES.get(location, ("piper", location))
    if engine not in ENGINES:
        raise SetupError(f"There is no engine {engine!r}. The engines are: {', '.join(ENGINES)}.")
    return engine, VoiceSource(location, parts["name"] or "", parts["variant"] or "")
