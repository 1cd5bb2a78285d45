"""One segment's way from its tokens' Gaussians to samples, in chunks of any size."""

import numpy as np

from tts_service.engines.vits.graphs import Floats, Graphs, Integers, Prior
from tts_service.values import Samples


class Rendering:
    def __init__(
        self,
        graphs: Graphs,
        prior: Prior,
        token_ends: Integers,
        speaker: int,
        noise: np.random.Generator,
        noise_scale: float,
    ) -> None:
        """`token_ends` counts frames. `noise` is drawn frame by frame, whatever the chunks."""
        self._layout = graphs.layout
        self._flow = graphs.flow(speaker)
        self._decoder = graphs.decoder(speaker)
        self._prior = prior
        self._token_ends = token_ends
        self._noise = noise
        self._noise_scale = noise_scale
        self._latents: Floats = prior.mean[:0]
        self._drawn = 0
        self._decoded = 0
        self.frames = int(token_ends[-1])

    @property
    def remaining(self) -> int:
        """Frames that the decoder has yet to take."""
        return self.frames - self._decoded

    def render(self, frames: int) -> Samples:
        """The next `frames` of audio. The last chunk also has what the decoder was holding."""
        if not self._decoded:
            frames += self._layout.decoder.lookahead
        frames = min(frames, self.remaining)
        self._decoded += frames
        self._flow_up_to(min(self._decoded + self._layout.flow.lookahead, self.frames))
        latents, self._latents = self._latents[:frames], self._latents[frames:]
        return self._decoder.push(latents, is_last=not self.remaining).ravel()

    def _flow_up_to(self, end: int) -> None:
        if end <= self._drawn:
            return
        tokens = self._token_ends.searchsorted(np.arange(self._drawn, end), side="right")
        frames = self._prior.mean[tokens]
        noise = self._noise.standard_normal(frames.shape, np.float32)
        frames += noise * self._prior.deviation[tokens] * self._noise_scale
        latents = self._flow.push(frames, is_last=end == self.frames)
        self._latents = np.concatenate([self._latents, latents])
        self._drawn = end
