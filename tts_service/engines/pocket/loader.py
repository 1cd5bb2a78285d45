"""Loads a Pocket voice from a model name of its makers, a YAML config or a profile."""

import os
from pathlib import Path
from typing import Any

from tts_service.engines.common.extras import require_extra
from tts_service.engines.common.profile import FILENAME, read_profile
from tts_service.engines.protocol import Voice
from tts_service.engines.source import VoiceSource
from tts_service.errors import SetupError


def load(source: VoiceSource, cache_dir: Path) -> Voice[Any]:
    require_extra("pocket", "pocket_tts")
    folder = Path(os.path.abspath(os.path.expanduser(source.location)))  # noqa: PTH100, PTH111
    if folder.name == FILENAME:
        folder = folder.parent
    try:
        path = folder / FILENAME
        profile = read_profile(path, needs_transcripts=False) if path.exists() else None
        # This import takes seconds, which a mistake in the profile need not wait for.
        from tts_service.engines.pocket.voice import open_voice

        return open_voice(source, profile)
    except OSError as error:
        raise SetupError(f"Cannot read {error.filename}: {error.strerror}.") from error
