"""The ways to run the network on each device, the fastest first."""

from dataclasses import dataclass

import torch

from tts_service.engines.common.model_thread import ModelThread
from tts_service.engines.vits.network import Vits
from tts_service.engines.vits.runtimes.torch.cuda_graphs import record
from tts_service.engines.vits.runtimes.torch.runner import BatchSizes, Encoder, Renderer


@dataclass(frozen=True, slots=True)
class Mode:
    dtype: torch.dtype
    """The decoder's."""
    has_graphs: bool

    def __str__(self) -> str:
        return f"fp{8 * self.dtype.itemsize}" + (" with CUDA graphs" if self.has_graphs else "")


MODES = {
    # If a capture fails, torch keeps its memory for good, so the next attempt does without.
    "cuda": [
        Mode(dtype, has_graphs)
        for dtype in (torch.float16, torch.float32)
        for has_graphs in (True, False)
    ],
    "cpu": [Mode(torch.float32, has_graphs=False)],
}
SIZES = {
    "cuda": BatchSizes((1, 4, 16), 4096, (1, 2, 4, 8, 16, 32, 64), pool_bytes=256 * 2**20),
    # A CPU gains little from a batch, and takes seconds to warm a large one.
    "cpu": BatchSizes((1, 4), 1024, (1, 2, 4), pool_bytes=16 * 2**20),
}


def build(network: Vits, thread: ModelThread, mode: Mode) -> tuple[Encoder, Renderer]:
    """With every shape warm. Call it on `thread`."""
    sizes = SIZES[thread.device.type]
    encoder = Encoder(network, thread.device, sizes)
    renderer = Renderer(network, thread.device, mode.dtype, sizes)
    if mode.has_graphs:
        record([renderer.buckets, encoder.buckets], thread)
    return encoder, renderer
