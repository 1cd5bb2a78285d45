"""A VITS voice on the batched runtime, as the scheduler sees it."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import torch

from tts_service.engines.protocol import AudioChunk, SynthesisInput, VoiceInfo
from tts_service.engines.vits.checkpoint import Checkpoint
from tts_service.engines.vits.runtimes.torch import job
from tts_service.engines.vits.runtimes.torch.job import BatchedJob, BatchedModel
from tts_service.engines.vits.runtimes.torch.runner import Encoder, Renderer, Sizes
from tts_service.engines.vits.runtimes.torch.self_check import (
    Mode,
    Reference,
    fastest_sound_runtime,
)
from tts_service.engines.vits.segment import Segment

SIZES = {
    "cuda": Sizes((1, 4, 16), 4096, (1, 2, 4, 8, 16, 32, 64), pool_bytes=256 * 2**20),
    # A CPU gains little from a batch, and takes seconds to warm a large one.
    "cpu": Sizes((1, 4), 1024, (1, 2, 4), pool_bytes=16 * 2**20),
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


@dataclass(frozen=True, slots=True)
class BatchedVoice:
    info: VoiceInfo
    sample_input: SynthesisInput
    model: BatchedModel
    speakers: Mapping[str, int]
    """The row of each variant in the model's speaker tables. The default is under ""."""
    thread: ThreadPoolExecutor
    """cuDNN and cuBLAS are set up for each thread, so the one that was warmed runs every pass."""

    def start(self, synthesis_input: SynthesisInput) -> BatchedJob:
        return BatchedJob(self.model, synthesis_input, self.speakers[synthesis_input.variant])

    def advance(self, jobs: Sequence[BatchedJob], threads: int = 1) -> Sequence[AudioChunk]:
        return self.thread.submit(job.advance, self.model.runtime, jobs).result()


def open_batched(
    checkpoint: Checkpoint, info: VoiceInfo, speakers: Mapping[str, int], gain: float
) -> BatchedVoice:
    """Warm and check every shape on `info.device`."""
    network = checkpoint.read_network()
    device, sizes = torch.device(info.device), SIZES[info.device]
    # By default a card rounds the inputs of single-precision convolutions to ten bits.
    torch.backends.cudnn.allow_tf32 = False

    def build(mode: Mode) -> tuple[Encoder, Renderer]:
        encoder = Encoder(network, device, sizes)
        renderer = Renderer(network, device, mode.dtype, sizes)
        if mode.has_graphs:
            from tts_service.engines.vits.runtimes.torch.cuda_graphs import record

            record(encoder.stage.launches)
            record(renderer.stage.launches)
        return encoder, renderer

    # A pass takes one slot, and the other cores belong to the other slots.
    thread = ThreadPoolExecutor(1, "vits", torch.set_num_threads, (1,))
    sentence = Segment(checkpoint, replace(checkpoint.sample_input, seed=0))
    reference = thread.submit(Reference.of, network, sentence, speakers[""]).result()
    modes = MODES[info.device]
    runtime = thread.submit(fastest_sound_runtime, info.name, modes, build, reference).result()
    largest = max(shape.batch for shape in runtime.renderer.stage.launches)
    return BatchedVoice(
        replace(info, max_batch=largest, model=f"vits:{info.name}"),
        checkpoint.sample_input,
        BatchedModel(runtime, checkpoint.tokenizer, checkpoint.scales, info.sample_rate, gain),
        speakers,
        thread,
    )
