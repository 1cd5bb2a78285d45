"""Loads a Piper voice, by name or by path."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tts_service.engines.source import VoiceSource
from tts_service.engines.vits.checkpoint import Checkpoint
from tts_service.engines.vits.formats.piper.catalogue import files_named
from tts_service.engines.vits.formats.piper.config import read_config
from tts_service.engines.vits.formats.piper.files import VoiceFiles, files_at
from tts_service.engines.vits.formats.piper.tokenizer import PiperTokenizer, sample_input
from tts_service.engines.vits.job import VitsVoice
from tts_service.engines.vits.loader import open_voice
from tts_service.errors import SetupError

if TYPE_CHECKING:
    from tts_service.engines.vits.network import Vits


def load(source: VoiceSource, cache_dir: Path) -> VitsVoice:
    try:
        return open_voice(read_checkpoint(_locate(source.location)), source, cache_dir)
    except OSError as error:
        raise SetupError(f"Cannot read {error.filename}: {error.strerror}.") from error


def read_checkpoint(files: VoiceFiles) -> Checkpoint:
    config = read_config(files.config)
    return Checkpoint(
        engine="piper",
        name=files.name,
        model=files.model,
        files=[files.model, files.config],
        read_network=partial(_read_network, files.model),
        preparer=f"{__package__}.prepare",
        sample_rate=config.sample_rate,
        language=config.language,
        speakers=config.speakers,
        default_speaker=config.default_speaker,
        scales=config.scales,
        tokenizer=PiperTokenizer(config),
        sample_input=sample_input(config),
    )


def _locate(location: str) -> VoiceFiles:
    path = Path(os.path.expanduser(location))  # noqa: PTH111 - Path's raises for an unknown user
    if os.sep in location or path.suffix in (".onnx", ".json") or path.exists():
        return files_at(path)
    return files_named(location)


def _read_network(model: Path) -> "Vits":
    from tts_service.engines.vits.formats.piper.convert import read_network

    return read_network(model)
