"""Loads a Piper voice, by name or by path."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

from tts_service.engines.piper.catalogue import files_named
from tts_service.engines.piper.config import PiperConfig, read_config
from tts_service.engines.piper.files import VoiceFiles, files_at
from tts_service.engines.piper.tokenizer import PiperTokenizer, sample_script
from tts_service.engines.protocol import VoiceInfo
from tts_service.engines.source import VoiceSource
from tts_service.engines.vits import store
from tts_service.engines.vits.graphs import Graphs
from tts_service.engines.vits.job import Model
from tts_service.engines.vits.pace import Pace
from tts_service.engines.vits.voice import VitsVoice
from tts_service.errors import SetupError


def load(source: VoiceSource, cache_dir: Path) -> VitsVoice:
    try:
        files = _locate(source.location)
        config = read_config(files.config)
        default_speaker = _speaker(source.variant, config, files.name)
        entry = store.find_or_build(cache_dir, [files.model, files.config], partial(_export, files))
    except OSError as error:
        raise SetupError(f"Cannot read {error.filename}: {error.strerror}.") from error
    tokenizer = PiperTokenizer(config)
    info = VoiceInfo(
        name=source.name or files.name,
        engine="piper",
        sample_rate=config.sample_rate,
        languages=(config.language,) if config.language else (),
        variants=tuple(config.speakers),
        has_word_timing=True,
        takes_ipa=tokenizer.takes_ipa,
        sentence_pause_ms=entry.calibration.sentence_pause_ms,
    )
    model = Model(
        Graphs(entry.folder, entry.layout),
        tokenizer,
        config.delivery,
        config.sample_rate,
        Pace.of(entry.layout),
        entry.calibration.gain,
    )
    return VitsVoice(info, sample_script(config), model, {**config.speakers, "": default_speaker})


def _locate(location: str) -> VoiceFiles:
    path = Path(os.path.expanduser(location))  # noqa: PTH111 - Path's raises for an unknown user
    if os.sep in location or path.suffix in (".onnx", ".json") or path.exists():
        return files_at(path)
    return files_named(location)


def _speaker(variant: str, config: PiperConfig, voice: str) -> int:
    if not variant:
        return config.default_speaker
    if variant in config.speakers:
        return config.speakers[variant]
    if variant.isdecimal() and int(variant) in config.speakers.values():
        return int(variant)
    names = list(config.speakers)
    shown = ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
    raise SetupError(f"{voice} has no speaker {variant!r}. It has {shown or 'only one'}.")


def _export(files: VoiceFiles, folder: Path) -> None:
    """In another process, so that this one never pays torch's memory."""
    if sys.stderr.isatty():
        print(f"Preparing {files.name}. This happens once.", file=sys.stderr)
    command = [sys.executable, "-P", "-m", f"{__package__}.prepare", str(files.model), str(folder)]
    child = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if child.returncode:
        last_words = child.stderr.strip().rpartition("\n")[2].rstrip(".")
        reason = last_words if child.returncode == 1 else f"exit status {child.returncode}"
        raise SetupError(f"Cannot prepare the model {files.model}: {reason}.")
