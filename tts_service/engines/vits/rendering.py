"""One segment's way from its tokens' Gaussians to samples, in chunks of any size."""

import numpy as np

from tts_service.engines.vits.graphs import Floats, Graphs, Integers, Prior
from tts_service.values import Samples


class Rendering:
    """Frames go through the flow, wait, and go through the decoder, each at its own pace."""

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
        self._waiting: Floats = prior.mean[:0]
        self._drawn = 0
        self.frames = int(token_ends[-1])
        self.decoded = 0

    @property
    def flowed(self) -> int:
        return self.decoded + len(self._waiting)

    def flow_to(self, end: int) -> None:
        """Bring at least the frames before `end` through the flow."""
        if end <= self.flowed:
            return
        end = min(end + self._layout.flow.lookahead, self.frames)
        tokens = self._token_ends.searchsorted(np.arange(self._drawn, end), side="right")
        frames = self._prior.mean[tokens]
        noise = self._noise.standard_normal(frames.shape, np.float32)
        frames += noise * self._prior.deviation[tokens] * self._noise_scale
        latents = self._flow.push(frames, is_last=end == self.frames)
        self._waiting = np.concatenate([self._waiting, latents])
        self._drawn = end

    def decode_to(self, end: int) -> Samples:
        """The audio stops short of frame `end` by the decoder's lookahead, until the last chunk."""
        self.flow_to(end)
        latents, self._waiting = np.split(self._waiting, [end - self.decoded])
        self.decoded = end
        return self._decoder.push(latents, is_last=end == self.frames).ravel()
