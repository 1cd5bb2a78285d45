"""The runtime protocol on the batched encoder and renderer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from tts_service.audio.types import Samples
from tts_service.engines.common.model_thread import ModelThread
from tts_service.engines.protocol import WorkItem
from tts_service.engines.vits.checkpoint import Checkpoint
from tts_service.engines.vits.network import Vits
from tts_service.engines.vits.runtimes.protocol import RuntimeInfo
from tts_service.engines.vits.runtimes.reference import ReferenceRuntime
from tts_service.engines.vits.runtimes.torch.modes import MODES, build
from tts_service.engines.vits.runtimes.torch.runner import (
    FIRST_FRAMES,
    ChunkInput,
    ChunkOutput,
    Renderer,
)
from tts_service.engines.vits.runtimes.torch.sameness import Reference
from tts_service.engines.vits.runtimes.torch.self_check import Runners, fastest_sound_runners
from tts_service.engines.vits.segment import EncoderInput, Frames, Prior


class BatchedStream:
    def __init__(self, renderer: Renderer, item: WorkItem, frames: Frames, speaker: int) -> None:
        self._renderer = renderer
        self._frames = frames
        self._upcoming = [item]
        self.chunk = ChunkInput(
            frames.draw_to(renderer.chunk_frames), 0, frames.total, speaker, None
        )

    def upcoming(self) -> Sequence[WorkItem]:
        return self._upcoming

    def close(self) -> None:
        self._renderer.pool.release(self.chunk.tails)
        self.chunk = replace(self.chunk, tails=None)

    def take(self, output: ChunkOutput) -> Samples:
        """Move on to the next chunk, now that the whole batch has succeeded."""
        self._renderer.pool.release(self.chunk.tails)
        start = self.chunk.start + self._renderer.chunk_frames
        frames = self._frames.draw_to(start + self._renderer.chunk_frames)
        self.chunk = replace(self.chunk, frames=frames, start=start, tails=output.tails)
        if output.tails is None:
            self._upcoming = []
        return output.samples


class TorchRuntime:
    def __init__(self, runners: Runners, thread: ModelThread) -> None:
        self.runners = runners
        self.thread = thread
        renderer = runners.renderer
        self.info = RuntimeInfo(
            hop=renderer.hop,
            first_item=WorkItem("render", renderer.chunk_frames),
            min_first_samples=FIRST_FRAMES * renderer.hop // 4,
            max_batch=max(shape.batch for shape in renderer.buckets.launches),
            is_serial=True,
        )

    def encode(self, inputs: Sequence[EncoderInput], threads: int = 1) -> list[Prior]:
        return self.thread.run(self.runners.encoder.encode, inputs)

    def open(self, frames: Frames, speaker: int) -> BatchedStream:
        return BatchedStream(self.runners.renderer, self.info.first_item, frames, speaker)

    def render(self, streams: Sequence[BatchedStream], threads: int = 1) -> list[Samples]:
        chunks = [stream.chunk for stream in streams]
        outputs = self.thread.run(self.runners.renderer.render, chunks)
        return list(map(BatchedStream.take, streams, outputs))


def prepare(network: Vits, folder: Path) -> ReferenceRuntime:
    """Nothing is exported: `load` converts the checkpoint again."""
    return ReferenceRuntime(network)


def load(checkpoint: Checkpoint, folder: Path, device: str) -> TorchRuntime:
    """Warm and check every shape on the device."""
    network, thread = checkpoint.read_network(), ModelThread("vits", device)
    sample = replace(checkpoint.sample_input, seed=0)
    sentence = checkpoint.tokenize(sample, checkpoint.default_speaker)
    reference = thread.run(Reference.of, network, sentence)
    in_mode = partial(build, network, thread)
    runners = thread.run(fastest_sound_runners, checkpoint.name, MODES[device], in_mode, reference)
    return TorchRuntime(runners, thread)
