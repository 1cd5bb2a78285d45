"""Finds a model's files, in a folder or on the Hugging Face hub."""

import json
import logging
import os
import re
from contextlib import suppress
from pathlib import Path

from huggingface_hub import snapshot_download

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
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")

logger = logging.getLogger(__name__)


def find_checkpoint(location: str, base: Path) -> Path:
    """A folder, taken from `base` if it is relative, or else a hub id."""
    folder = base / os.path.expanduser(location)  # noqa: PTH111 - Path's raises for an unknown user
    if not folder.is_dir():
        if not _HUB_ID.fullmatch(location):
            raise SetupError(f"There is no folder {folder}.")
        folder = _from_hub(location)
    if missing := _missing(folder):
        raise SetupError(f"{folder} is not an OmniVoice model: it has no {missing}.")
    with suppress(OSError, ValueError, AttributeError):
        if json.loads((folder / "config.json").read_bytes()).get("model_type") == "omnivoice":
            return folder.resolve()
    raise SetupError(f"{folder / 'config.json'} does not describe an OmniVoice model.")


def _missing(folder: Path) -> str:
    return next((pattern for pattern in _NEEDED if not any(folder.glob(pattern))), "")


def _from_hub(repository: str) -> Path:
    """A model that was downloaded before is found without touching the network."""
    patterns = ["*.json", "*.safetensors"]
    with suppress(OSError, ValueError):
        folder = Path(snapshot_download(repository, allow_patterns=patterns, local_files_only=True))
        if not _missing(folder):
            return folder
    logger.info("Downloading %s. This happens once.", repository)
    # It would warn of each retry. A failure is reported once, below.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(snapshot_download(repository, allow_patterns=patterns))
    except Exception as error:  # The hub lets its HTTP library's errors through as well.
        cause = error.__cause__ or error
        reason = str(cause).strip().partition("\n")[0].rstrip(".") or type(cause).__name__
        raise SetupError(
            f"There is no folder {repository}, and it cannot be downloaded from the hub: {reason}."
        ) from error
