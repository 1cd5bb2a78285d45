"""Kokoro folders made from the hub's model."""

import numpy as np
from huggingface_hub import hf_hub_download

from tts_service.engines.kokoro.files import MODEL, REPOSITORY, STYLES_SHAPE, VOCABULARY


def model_folder(folder, *blank_speakers):
    """A blank speaker's style is all zeros. It is nobody's voice, but runs the real model."""
    for name in ("onnx", "voices"):
        (folder / name).mkdir(parents=True)
    for name in (MODEL, VOCABULARY):
        (folder / name).symlink_to(hf_hub_download(REPOSITORY, name))
    for name in blank_speakers:
        np.zeros(STYLES_SHAPE, "<f4").tofile(folder / "voices" / f"{name}.bin")
    return folder
