"""Runs the network's own modules, on any device. The chunks of several streams share a pass."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from tts_service.engines.common.arrays import Floats
from tts_service.engines.common.model_thread import ModelThread
from tts_service.engines.common.nn.carry import Tails
from tts_service.engines.common.nn.masked_tails import PROBE_FRAMES, WORD, MaskedTails, StateLayout
from tts_service.engines.kokoro.conditioning import COARSE_STEPS_PER_FRAME, Inputs
from tts_service.engines.kokoro.network import Network
from tts_service.engines.kokoro.runtimes.protocol import CHUNK, DECODE, EXACT, Script, Task
from tts_service.engines.kokoro.spectra import STEPS_PER_FRAME
from tts_service.engines.protocol import WorkItem

CHUNK_FRAMES = {"cuda": 64, "cpu": 32}
MAX_BATCH = {"cuda": 16, "cpu": 4}
_RATES = 1, COARSE_STEPS_PER_FRAME, STEPS_PER_FRAME


@dataclass(slots=True)
class _Stream:
    inputs: Inputs
    first: int
    """The frame at which it starts. The others here count from that one."""
    total: int
    tails: Tensor | None = None
    """None before its first chunk."""
    fed: int = 0


class TorchRuntime:
    max_threads = 1

    def __init__(self, network: Network, device: str) -> None:
        self.conditioning = network.conditioning
        self.max_batch, self._frames = MAX_BATCH[device], CHUNK_FRAMES[device]
        self.first_chunk = WorkItem(CHUNK, self._frames)
        self.thread = ModelThread("kokoro", device)
        self._device = self.thread.device
        self._decoder = self.thread.run(lambda: network.decoder.to(device))
        self._generator = self.thread.run(lambda: network.generator.to(device))
        self._layout = self.thread.run(self._probe)

    def decode(self, inputs: Inputs) -> Script[Floats]:
        return self._whole(self._decoder, inputs, WorkItem(DECODE, 2 * len(inputs.arrays[0])))

    def generate(self, inputs: Inputs) -> Script[Floats]:
        generator = partial(self._generator, is_whole=True)
        return self._whole(generator, inputs, WorkItem(EXACT, len(inputs.arrays[0])))

    def stream(self, inputs: Inputs, start: int, end: int) -> Iterator[Task]:
        stream = _Stream(inputs, start, total=len(inputs.arrays[0]) - start)
        while stream.fed < end - start + math.ceil(self._layout.output.lag / STEPS_PER_FRAME):
            yield Task([self.first_chunk], self._push, stream)

    def _whole(
        self, module: Callable[..., Tensor], inputs: Inputs, item: WorkItem
    ) -> Script[Floats]:
        def run() -> Floats:
            arguments = (self._placed(each)[None] for each in (*inputs.arrays, inputs.conditions))
            return module(*arguments, Tails(None, torch.tensor(1)))[0].cpu().numpy()

        output: Floats = yield Task.of(lambda _threads: self.thread.run(run), item)
        return output

    def _push(self, streams: Sequence[_Stream], _threads: int) -> list[Floats]:
        spectra, tails = self.thread.run(self._run_chunk, streams)
        results = []
        for stream, spectrum, own_tails in zip(streams, spectra, tails, strict=True):
            first = stream.fed * STEPS_PER_FRAME - self._layout.output.lag
            results.append(spectrum[max(-first, 0) : stream.total * STEPS_PER_FRAME - first])
            stream.fed, stream.tails = stream.fed + self._frames, own_tails
        return results

    def _run_chunk(self, streams: Sequence[_Stream]) -> tuple[Floats, list[Tensor]]:
        arrays = (
            self._placed(np.stack(each)) for each in zip(*map(self._chunk, streams), strict=True)
        )
        conditions = self._placed(np.stack([stream.inputs.conditions for stream in streams]))
        blank = torch.zeros(self._layout.width, dtype=WORD, device=self._device)
        tails = torch.stack([blank if each.tails is None else each.tails for each in streams])
        fed, total = torch.tensor([(each.fed, each.total) for each in streams]).to(self._device).T
        carry = MaskedTails(self._layout, tails, fed, total, self._frames)
        spectra = self._generator(*arrays, conditions, carry, is_whole=False)
        # Views would keep the whole batch's tails for as long as its slowest stream.
        return spectra.cpu().numpy(), [own.clone() for own in tails]

    def _chunk(self, stream: _Stream) -> list[Floats]:
        start = stream.first + stream.fed
        return [
            np.pad(array, ((0, self._frames * rate - len(array)), (0, 0)))
            for array, rate in zip(
                stream.inputs.frames(start, start + self._frames), _RATES, strict=True
            )
        ]

    def _probe(self) -> StateLayout:
        generator = self._generator
        layers = generator.coarse.source_in, generator.fine.source_in
        widths = generator.to_coarse.conv.weight.shape[1], *(len(each.weight) for each in layers)
        shapes = [(PROBE_FRAMES * rate, width) for rate, width in zip(_RATES, widths, strict=True)]
        shapes.append((4, self.conditioning.generator_styling.shape[1]))
        arguments = [torch.ones(1, *shape, device=self._device) for shape in shapes]
        return StateLayout.of(partial(generator, *arguments, is_whole=False))

    def _placed(self, array: Floats) -> Tensor:
        return torch.tensor(array, device=self._device)
