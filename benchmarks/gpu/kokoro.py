"""Clauses for Kokoro's decoder and generator, run whole and streamed in batches.

Its text and prosody stages run on ONNX Runtime, so they are left out, and the prosody is random.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from benchmarks.gpu.measure import PLAIN, Loaded
from benchmarks.gpu.networks import STYLE_WIDTH
from tts_service.audio.types import Samples
from tts_service.engines.common.arrays import Floats
from tts_service.engines.common.nn.layers import AdaptiveNorm, moments_of
from tts_service.engines.kokoro.conditioning import Inputs, Prosody
from tts_service.engines.kokoro.network import Network
from tts_service.engines.kokoro.runtimes.protocol import Script
from tts_service.engines.kokoro.runtimes.torch import TorchRuntime
from tts_service.engines.kokoro.spectra import FRAME, SAMPLE_RATE, STEPS_PER_FRAME, OverlapAdd

EDGE_FRAMES = 3
"""A stream pads its ends in another way. The server trims more than this as silence."""


class KokoroWorkload:
    name = "Kokoro"

    def __init__(self, network: Network, clauses: int, random: np.random.Generator) -> None:
        self._network, conditioning = network, network.conditioning
        style = 0.1 * random.standard_normal(STYLE_WIDTH, np.float32)
        width = len(network.decoder.side_text.weight)
        prosodies = [_random_prosody(random, style, width) for _ in range(clauses)]
        self.audio_s = sum(each.frames for each in prosodies) * FRAME / SAMPLE_RATE
        self._for_decoder = [conditioning.for_decoder(each) for each in prosodies]

        on_cpu = TorchRuntime(network, "cpu")
        latents = _run(on_cpu.decode(self._for_decoder[0]))
        inputs = [conditioning.for_generator(each, latents) for each in prosodies]
        self.expected, moments = _generate_and_measure(network, on_cpu, inputs[0])
        # The first clause's moments stand in for predicted ones, in every way alike.
        conditions = np.vstack([inputs[0].conditions, moments])
        self._for_generator = [replace(each, conditions=conditions) for each in inputs]

    def ways(self, device: str) -> dict[str, Callable[[], Loaded]]:
        def load(generate: Callable[[TorchRuntime, list[Inputs]], list[Floats]]) -> Loaded:
            runtime = TorchRuntime(deepcopy(self._network), device)
            return Loaded(lambda: generate(runtime, self._decoded(runtime)))

        return {PLAIN: partial(load, _whole), "Streamed in batches, fp32": partial(load, _streamed)}

    def audio(self, result: Floats) -> Samples:
        frames = len(result) // STEPS_PER_FRAME
        return OverlapAdd().push(result)[EDGE_FRAMES * FRAME : (frames - EDGE_FRAMES) * FRAME]

    def _decoded(self, runtime: TorchRuntime) -> list[Inputs]:
        return [
            replace(later, arrays=(_run(runtime.decode(inputs)), *later.arrays[1:]))
            for inputs, later in zip(self._for_decoder, self._for_generator, strict=True)
        ]


def _whole(runtime: TorchRuntime, clauses: Sequence[Inputs]) -> list[Floats]:
    return [_run(runtime.generate(inputs)) for inputs in clauses]


def _streamed(runtime: TorchRuntime, clauses: Sequence[Inputs]) -> list[Floats]:
    streams = [runtime.stream(inputs, 0, len(inputs.arrays[0])) for inputs in clauses]
    chunks: list[list[Floats]] = [[] for _ in streams]
    while tasks := {n: task for n, stream in enumerate(streams) if (task := next(stream, None))}:
        batch = list(tasks)[: runtime.max_batch]
        results = tasks[batch[0]].run_batch([tasks[n].argument for n in batch], 1)
        for n, result in zip(batch, results, strict=True):
            chunks[n].append(result)
    return [np.concatenate(own) for own in chunks]


def _run(script: Script[Floats]) -> Floats:
    """The result of a script of one task."""
    task = next(script)
    result: Floats = task.run_batch([task.argument], 1)[0]
    return result


def _generate_and_measure(
    network: Network, runtime: TorchRuntime, inputs: Inputs
) -> tuple[Floats, Floats]:
    """The spectrum, and the mean and deviation that each norm's channels had."""
    moments = np.zeros_like(inputs.conditions)

    def note(norm: Any, arguments: tuple[Tensor, ...]) -> None:
        measured = torch.cat(moments_of(arguments[0]), dim=1)[0]
        moments[:, norm.first : norm.first + norm.channels] = measured.numpy()

    norms = (each for each in network.generator.modules() if isinstance(each, AdaptiveNorm))
    hooks = [norm.register_forward_pre_hook(note) for norm in norms]
    spectrum = _run(runtime.generate(inputs))
    for hook in hooks:
        hook.remove()
    return spectrum, moments


def _random_prosody(random: np.random.Generator, style: Floats, width: int) -> Prosody:
    """Of 1.5 to 5 s."""
    frames = 2 * int(random.integers(60, 200))
    wave = np.sin(np.arange(frames, dtype=np.float32) / 9)
    text = 0.3 * random.standard_normal((frames // 2, width), np.float32)
    return Prosody(style, np.array([frames]), text, pitch=180 + 40 * wave, energy=5 + 3 * wave)
