"""Kokoro's files, in a folder or in the Hugging Face cache, which has the same layout."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from huggingface_hub import try_to_load_from_cache
from huggingface_hub.errors import HFValidationError

from tts_service.engines.common.arrays import Floats
from tts_service.engines.common.hub import download, is_hub_id
from tts_service.errors import SetupError

REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
MODEL = "onnx/model.onnx"
VOCABULARY = "tokenizer.json"
SPEAKERS = "voices/??_*.bin"
DEFAULT_SPEAKER = "af_heart"
STYLES_SHAPE = (510, 256)
DOWNLOAD_MB = 350


@dataclass(frozen=True, slots=True)
class KokoroFiles:
    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / MODEL

    def speakers(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob(SPEAKERS))

    def read_styles(self, speaker: str) -> Floats:
        path = self.folder / "voices" / f"{speaker}.bin"
        styles = np.fromfile(path, "<f4")
        if styles.size != np.prod(STYLES_SHAPE) or not np.isfinite(styles).all():
            raise SetupError(f"{path} is damaged: a voice is 510 rows of 256 float32 numbers.")
        return styles.reshape(STYLES_SHAPE)

    def read_vocabulary(self) -> dict[str, int]:
        path = self.folder / VOCABULARY
        try:
            vocabulary = json.loads(path.read_bytes())["model"]["vocab"]
            return {symbol: int(number) for symbol, number in vocabulary.items()}
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise SetupError(f"{path} is damaged: it has no model.vocab table.") from error


def local_files(location: str) -> KokoroFiles:
    """The location as a folder, which need not exist."""
    folder = os.path.expanduser(location)  # noqa: PTH111 - Path's raises for an unknown user
    return KokoroFiles(Path(folder))


def find_files(location: str, wanted: Sequence[str]) -> KokoroFiles:
    """Files that were downloaded before are found without touching the network."""
    if (folder := local_files(location).folder).is_dir():
        return _with_speakers(folder, wanted, str(folder))
    if not is_hub_id(location):
        raise SetupError(f"{location} is neither a folder nor a hub id such as {REPOSITORY}.")
    if (files := _downloaded(location)) and set(wanted) <= set(files.speakers()):
        return files
    # The model comes last: a misspelt name does not wait for it, and it marks the rest as whole.
    _with_speakers(download(location, [VOCABULARY, SPEAKERS]), wanted, location)
    return KokoroFiles(download(location, [VOCABULARY, SPEAKERS, MODEL]))


def _with_speakers(folder: Path, wanted: Sequence[str], source: str) -> KokoroFiles:
    files = KokoroFiles(folder)
    if not (speakers := files.speakers()):
        raise SetupError(
            f"{source} has no voices/{wanted[0]}.bin. "
            f"Kokoro needs {MODEL}, {VOCABULARY} and voices/, as in {REPOSITORY}."
        )
    if speaker := next((name for name in wanted if name not in speakers), ""):
        raise SetupError(
            f"{source} has no voice {speaker!r}. End it with #NAME, one of: {', '.join(speakers)}."
        )
    return files


def _downloaded(repository: str) -> KokoroFiles | None:
    try:
        model = try_to_load_from_cache(repository, MODEL)
    except HFValidationError:
        return None
    return KokoroFiles(Path(model).parents[1]) if isinstance(model, str) else None
