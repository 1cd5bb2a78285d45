"""The network as it is written: eager torch in single precision, a whole segment in one pass.

No voice is served on it. The other runtimes are checked against it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from tts_service.audio.types import Samples
from tts_service.engines.common.arrays import Floats
from tts_service.engines.common.nn.carry import Tails
from tts_service.engines.protocol import WorkItem
from tts_service.engines.vits.network import Vits
from tts_service.engines.vits.runtimes.protocol import RuntimeInfo
from tts_service.engines.vits.segment import EncoderInput, Frames, Prior

_WHOLE = WorkItem("render", 1)


@dataclass(slots=True)
class WholeStream:
    frames: Frames
    speaker: int

    def upcoming(self) -> Sequence[WorkItem]:
        return [] if self.frames.drawn else [_WHOLE]

    def close(self) -> None:
        """Nothing to do: there are no tails."""


class ReferenceRuntime:
    def __init__(self, network: Vits) -> None:
        self._network = network
        self.info = RuntimeInfo(network.decoder.hop, _WHOLE, min_first_samples=0)

    def encode(self, inputs: Sequence[EncoderInput], threads: int = 1) -> list[Prior]:
        return [self.encode_one(each) for each in inputs]

    def open(self, frames: Frames, speaker: int) -> WholeStream:
        return WholeStream(frames, speaker)

    def render(self, streams: Sequence[WholeStream], threads: int = 1) -> list[Samples]:
        return [self.render_one(s.frames.draw_to(s.frames.total), s.speaker) for s in streams]

    def encode_one(self, text: EncoderInput) -> Prior:
        ids, noise, speaker = map(self._as_batch, (text.ids, text.noise, text.speaker))
        hidden, mean, deviation = self._network.text_encoder(ids)
        durations = self._network.duration_predictor(hidden, noise, speaker)
        return Prior(*(each[0].cpu().numpy() for each in (mean, deviation, durations)))

    def render_one(self, frames: Floats, speaker: int) -> Samples:
        row, carry = self._as_batch(speaker), Tails(None, is_last=torch.tensor(1))
        latents = self._network.flow(self._as_batch(frames), row, carry)
        samples: Samples = self._network.decoder(latents, row, carry).cpu().numpy().ravel()
        return samples

    def _as_batch(self, values: object) -> Tensor:
        return torch.as_tensor(values, device=self._network.text_encoder.embedding.device)[None]
