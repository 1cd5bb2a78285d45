"""Loads an OmniVoice voice from a profile, a model's folder or a hub id."""

import os
from pathlib import Path
from typing import Any

from tts_service.engines.common.extras import require_extra
from tts_service.engines.common.profile import FILENAME, Design, Profile, read_profile
from tts_service.engines.omnivoice.checkpoint import find_checkpoint
from tts_service.engines.protocol import Voice
from tts_service.engines.source import VoiceSource
from tts_service.errors import SetupError

BUILT_IN = Design("female, young adult, american accent")
"""The voice of a model that comes without a profile."""


def load(source: VoiceSource, cache_dir: Path) -> Voice[Any]:
    require_extra("omnivoice", "omnivoice", "torchaudio", "transformers")
    path = Path(os.path.abspath(os.path.expanduser(source.location)))  # noqa: PTH100, PTH111
    if path.name == FILENAME:
        path = path.parent
    try:
        profile, checkpoint = _locate(source.location, path)
    except OSError as error:
        raise SetupError(f"Cannot read {error.filename}: {error.strerror}.") from error
    name = source.name or path.name
    if source.variant not in profile.styles:
        known = ", ".join(filter(None, profile.styles)) or "none"
        raise SetupError(f"{name} has no style {source.variant!r}. It has {known}.")

    # This import takes seconds, which a mistake in the profile need not wait for.
    from tts_service.engines.omnivoice.voice import open_voice

    return open_voice(name, profile, source.variant, checkpoint, source.placement.device)


def _locate(location: str, path: Path) -> tuple[Profile, Path]:
    if (path / FILENAME).exists():
        profile = read_profile(path / FILENAME)
        try:
            return profile, find_checkpoint(profile.model, path)
        except SetupError as error:
            raise profile.error("model", f"cannot be used. {error}") from error
    if path.is_dir() and not (path / "config.json").exists():
        raise SetupError(f"{path} holds neither a profile ({FILENAME}) nor a model (config.json).")
    checkpoint = find_checkpoint(location, Path())
    return Profile(checkpoint, {"": BUILT_IN}), checkpoint
