"""The runtime protocol on the batched encoder and renderer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import torch

from tts_service.audio.types import Samples
from tts_service.engines.protocol import WorkItem
from tts_service.engines.vits.checkpoint import Checkpoint
from tts_service.engines.vits.network import Vits
from tts_service.engines.vits.runtimes.protocol import RuntimeInfo
from tts_service.engines.vits.runtimes.reference import ReferenceRuntime
from tts_service.engines.vits.runtimes.torch.runner import (
    FIRST_FRAMES,
    BatchSizes,
    ChunkInput,
    ChunkOutput,
    Encoder,
    Renderer,
)
from tts_service.engines.vits.runtimes.torch.self_check import (
    Mode,
    Reference,
    Runners,
    fastest_sound_runners,
)
from tts_service.engines.vits.segment import EncoderInput, Frames, Prior

SIZES = {
    "cuda": BatchSizes((1, 4, 16), 4096, (1, 2, 4, 8, 16, 32, 64), pool_bytes=256 * 2**20),
    # A CPU gains little from a batch, and takes seconds to warm a large one.
    "cpu": BatchSizes((1, 4), 1024, (1, 2, 4), pool_bytes=16 * 2**20),
}
MODES = {
    # If a capture fails, torch keeps its memory for good, so the next attempt does without.
    "cuda": [
        Mode(dtype, has_graphs)
        for dtype in (torch.float16, torch.float32)
        for has_graphs in (True, False)
    ],
    "cpu": [Mode(torch.float32, has_graphs=False)],
}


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
    def __init__(self, runners: Runners, thread: ThreadPoolExecutor) -> None:
        self.runners = runners
        self.thread = thread
        """Runs every pass, because cuDNN and cuBLAS are warmed for each thread."""
        renderer = runners.renderer
        self.info = RuntimeInfo(
            hop=renderer.hop,
            first_item=WorkItem("render", renderer.chunk_frames),
            min_first_samples=FIRST_FRAMES * renderer.hop // 4,
            max_batch=max(shape.batch for shape in renderer.buckets.launches),
            is_serial=True,
        )

    def encode(self, inputs: Sequence[EncoderInput], threads: int = 1) -> list[Prior]:
        return self.thread.submit(self.runners.encoder.encode, inputs).result()

    def open(self, frames: Frames, speaker: int) -> BatchedStream:
        return BatchedStream(self.runners.renderer, self.info.first_item, frames, speaker)

    def render(self, streams: Sequence[BatchedStream], threads: int = 1) -> list[Samples]:
        chunks = [stream.chunk for stream in streams]
        outputs = self.thread.submit(self.runners.renderer.render, chunks).result()
        return list(map(BatchedStream.take, streams, outputs))


def prepare(network: Vits, folder: Path) -> ReferenceRuntime:
    """Nothing is exported: `load` converts the checkpoint again."""
    return ReferenceRuntime(network)


def load(checkpoint: Checkpoint, folder: Path, device: str) -> TorchRuntime:
    """Warm and check every shape on the device."""
    network = checkpoint.read_network()
    target, sizes = torch.device(device), SIZES[device]
    # By default a GPU rounds the inputs of single-precision convolutions to ten bits.
    torch.backends.cudnn.allow_tf32 = False

    def build(mode: Mode) -> tuple[Encoder, Renderer]:
        encoder = Encoder(network, target, sizes)
        renderer = Renderer(network, target, mode.dtype, sizes)
        if mode.has_graphs:
            from tts_service.engines.vits.runtimes.torch.cuda_graphs import record

            record(encoder.buckets.launches)
            record(renderer.buckets.launches)
        return encoder, renderer

    # A pass takes one slot, and the other cores belong to the other slots.
    thread = ThreadPoolExecutor(1, "vits", torch.set_num_threads, (1,))
    sample = replace(checkpoint.sample_input, seed=0)
    sentence = checkpoint.tokenize(sample, checkpoint.default_speaker)
    reference = thread.submit(Reference.of, network, sentence).result()
    runners = thread.submit(fastest_sound_runners, checkpoint.name, MODES[device], build, reference)
    return TorchRuntime(runners.result(), thread)
