"""Finds a model's files, in a folder or on the Hugging Face hub."""

import json
from contextlib import suppress
from pathlib import Path

from tts_service.engines.common.hub import missing_from, model_folder
from tts_service.errors import SetupError

CODEC = "audio_tokenizer"

_NEEDED = (
    "config.json",
    "*.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
    f"{CODEC}/config.json",
    f"{CODEC}/*.safetensors",
)


def find_checkpoint(location: str, base: Path) -> Path:
    """A folder, taken from `base` if it is relative, or else a hub id."""
    folder = model_folder(location, _NEEDED, wanted=["*.json"], base=base)
    if missing := missing_from(folder, _NEEDED):
        raise SetupError(f"{folder} is not an OmniVoice model: it has no {missing}.")
    with suppress(OSError, ValueError, AttributeError):
        if json.loads((folder / "config.json").read_bytes()).get("model_type") == "omnivoice":
            return folder.resolve()
    raise SetupError(f"{folder / 'config.json'} does not describe an OmniVoice model.")
