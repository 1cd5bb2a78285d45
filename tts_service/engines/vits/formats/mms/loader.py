"""Loads a Hugging Face VITS checkpoint from the hub or a folder."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tts_service.engines.common import hub
from tts_service.engines.source import VoiceSource
from tts_service.engines.vits.checkpoint import Checkpoint
from tts_service.engines.vits.formats.mms.config import (
    FILES,
    WEIGHTS,
    read_network_config,
    read_text_config,
)
from tts_service.engines.vits.formats.mms.tokenizer import MmsTokenizer
from tts_service.engines.vits.job import VitsVoice
from tts_service.engines.vits.loader import open_voice
from tts_service.errors import SetupError

if TYPE_CHECKING:
    from tts_service.engines.vits.network import Vits


def load(source: VoiceSource, cache_dir: Path) -> VitsVoice:
    try:
        return open_voice(find_checkpoint(source.location), source, cache_dir)
    except OSError as error:
        raise SetupError(f"Cannot read {error.filename}: {error.strerror}.") from error


def find_checkpoint(location: str) -> Checkpoint:
    folder = hub.model_folder(location, FILES)
    if missing := hub.missing_from(folder, FILES):
        why = " Weights in other formats can run code, and are not read." * (missing == WEIGHTS)
        raise SetupError(f"{location} is not a VITS checkpoint: it has no {missing}.{why}")
    network, text = read_network_config(folder), read_text_config(folder)
    tokenizer = MmsTokenizer(text)
    speakers = range(network.speakers) if network.speakers > 1 else ()
    return Checkpoint(
        engine="mms",
        name=Path(location).name or folder.resolve().name,
        model=folder,
        files=[folder / name for name in FILES],
        read_network=partial(_read_network, folder),
        preparer=f"{__package__}.prepare",
        sample_rate=network.sample_rate,
        language=text.language,
        speakers={str(number): number for number in speakers},
        default_speaker=0,
        scales=network.scales,
        tokenizer=tokenizer,
        sample_input=tokenizer.sample_input(),
    )


def _read_network(model: Path) -> "Vits":
    from tts_service.engines.vits.formats.mms.convert import read_network

    return read_network(model)
