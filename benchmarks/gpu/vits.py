"""Sentences for VITS, run one by one and in each of the server's modes."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial

import numpy as np

from benchmarks.gpu.measure import PLAIN, Loaded
from tts_service.audio.types import Samples
from tts_service.engines.common.arrays import Floats
from tts_service.engines.common.model_thread import ModelThread
from tts_service.engines.common.tokens import Tokens
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.vits.network import Vits
from tts_service.engines.vits.runtimes.reference import ReferenceRuntime
from tts_service.engines.vits.runtimes.torch.modes import MODES, Mode, build
from tts_service.engines.vits.runtimes.torch.sameness import Reference, render_together
from tts_service.engines.vits.segment import Scales, TokenizedSegment

SAMPLE_RATE = 22_050
SCALES = Scales(length_scale=1, frame_noise=0.667, duration_noise=0.8)


class VitsWorkload:
    name = "VITS"

    def __init__(self, network: Vits, sentences: int, random: np.random.Generator) -> None:
        """Tokens and noise are the host's work, and the same for every way, so they come first."""
        self._network, plain = network, ReferenceRuntime(network)
        segments = [_random_sentence(random) for _ in range(sentences)]
        self._reference = Reference.of(network, segments[0])
        self._texts = [segment.parts[0] for segment in segments]
        sources = (each.frames(plain.encode(each.parts)) for each in segments[1:])
        self._streams = [self._reference.frames, *(each.draw_to(each.total) for each in sources)]
        self.expected = self._reference.samples
        self.audio_s = sum(map(len, self._streams)) * network.decoder.hop / SAMPLE_RATE

    def ways(self, device: str) -> dict[str, Callable[[], Loaded]]:
        batched = {f"Batched {m}": partial(self._batched, device, m) for m in MODES[device]}
        return {PLAIN: partial(self._one_by_one, device), **batched}

    def audio(self, result: Floats) -> Samples:
        return result

    def _one_by_one(self, device: str) -> Loaded:
        own, thread = deepcopy(self._network), ModelThread("plain", device)
        for module in own.text_encoder, own.duration_predictor, own.flow, own.decoder:
            thread.run(partial(module.to, device))
        plain = ReferenceRuntime(own)

        def run() -> list[Samples]:
            plain.encode(self._texts)
            return [plain.render_one(frames, speaker=0) for frames in self._streams]

        return Loaded(partial(thread.run, run))

    def _batched(self, device: str, mode: Mode) -> Loaded:
        thread = ModelThread("batched", device)
        encoder, renderer = thread.run(build, self._network, thread, mode)

        def run() -> list[Samples]:
            encoder.encode(self._texts)
            return render_together(renderer, self._streams, speaker=0)

        check = partial(thread.run, self._reference.agreement_db, encoder, renderer)
        return Loaded(partial(thread.run, run), check, mode.has_graphs)


def _random_sentence(random: np.random.Generator) -> TokenizedSegment:
    """As in Piper's, every other token is a blank."""
    ids = random.integers(14, 120, 2 * random.integers(20, 120))
    ids[1::2] = 0
    synthesis_input = SynthesisInput((), seed=int(random.integers(2**31)))
    return TokenizedSegment(Tokens(ids, (), ()), synthesis_input, SCALES, speaker=0)
