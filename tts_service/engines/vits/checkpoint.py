"""From a checkpoint, whatever its format, to a voice that is ready to serve."""

import errno
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tts_service.engines.common.tokens import Tokenizer
from tts_service.engines.protocol import SynthesisInput, Voice, VoiceInfo
from tts_service.engines.source import VoiceSource
from tts_service.engines.vits import store
from tts_service.engines.vits.chunking import ChunkSchedule
from tts_service.engines.vits.job import Model
from tts_service.engines.vits.runtimes.onnx.graphs import Graphs
from tts_service.engines.vits.segment import Scales
from tts_service.engines.vits.voice import VitsVoice
from tts_service.errors import SetupError

if TYPE_CHECKING:
    from tts_service.engines.vits.network import Vits


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """What can be known about a voice without reading its weights."""

    engine: str
    """Its package has `reader.read_network` and the program `prepare`, which both take `model`."""
    name: str
    model: Path
    files: Sequence[Path]
    """The voice is prepared again if any of these changes."""
    sample_rate: int
    language: str
    speakers: Mapping[str, int]
    default_speaker: int
    scales: Scales
    tokenizer: Tokenizer
    sample_input: SynthesisInput

    def read_network(self) -> "Vits":
        """This imports torch."""
        reader = import_module(f"tts_service.engines.vits.formats.{self.engine}.convert")
        network: Vits = reader.read_network(self.model)
        return network

    def running_on(self, graphs: Graphs, gain: float = 1.0) -> Model:
        pace = ChunkSchedule.of(graphs.layout)
        return Model(graphs, self.tokenizer, self.scales, self.sample_rate, pace, gain)


def open_voice(checkpoint: Checkpoint, source: VoiceSource, cache_dir: Path) -> Voice[Any]:
    placement = source.placement
    if placement.runtime == "onnx" and placement.device != "cpu":
        raise SetupError(
            f"{checkpoint.name} runs on {placement.device} only with --runtime torch, not onnx."
        )
    speakers = {**checkpoint.speakers, "": _speaker(source.variant, checkpoint)}
    entry = store.find_or_build(cache_dir, checkpoint.files, partial(_prepare, checkpoint))
    info = VoiceInfo(
        name=source.name or checkpoint.name,
        engine=checkpoint.engine,
        sample_rate=checkpoint.sample_rate,
        languages=(checkpoint.language,) if checkpoint.language else (),
        variants=tuple(checkpoint.speakers),
        has_word_timing=True,
        takes_ipa=checkpoint.tokenizer.takes_ipa,
        sentence_pause_ms=entry.calibration.sentence_pause_ms,
    )
    if placement.runtime == "torch":
        from tts_service.engines.vits.runtimes.torch.voice import open_batched

        info = replace(info, device=placement.device)
        return open_batched(checkpoint, info, speakers, entry.calibration.gain)
    model = checkpoint.running_on(Graphs(entry.folder, entry.layout), entry.calibration.gain)
    return VitsVoice(replace(info, max_threads=2), checkpoint.sample_input, model, speakers)


def _speaker(variant: str, checkpoint: Checkpoint) -> int:
    if not variant:
        return checkpoint.default_speaker
    if variant in checkpoint.speakers:
        return checkpoint.speakers[variant]
    if variant.isdecimal() and int(variant) in checkpoint.speakers.values():
        return int(variant)
    names = list(checkpoint.speakers)
    shown = ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
    raise SetupError(f"{checkpoint.name} has no speaker {variant!r}. It has {shown or 'only one'}.")


def _prepare(checkpoint: Checkpoint, folder: Path) -> None:
    """In another process, so that this one never pays torch's memory."""
    if sys.stderr.isatty():
        print(f"Preparing {checkpoint.name}. This happens once.", file=sys.stderr)
    program = f"tts_service.engines.vits.formats.{checkpoint.engine}.prepare"
    command = [sys.executable, "-P", "-m", program, str(checkpoint.model), str(folder)]
    child = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if child.returncode:
        last_words = child.stderr.strip().rpartition("\n")[2].rstrip(".")
        for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            if os.strerror(number) in last_words:  # The cache's fault, not the model's.
                raise OSError(number, os.strerror(number))
        reason = last_words if child.returncode == 1 else f"exit status {child.returncode}"
        raise SetupError(f"Cannot prepare the model {checkpoint.model}: {reason}.")
