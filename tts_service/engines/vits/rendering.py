"""One segment's way from its tokens' Gaussians to samples, in chunks of any size."""

import numpy as np

from tts_service.audio.types import Samples
from tts_service.engines.vits.runtimes.onnx.graphs import Floats, Graphs
from tts_service.engines.vits.segment import Frames


class Rendering:
    """Frames go through the flow, wait, and go through the decoder, each at its own pace."""

    def __init__(self, graphs: Graphs, frames: Frames, speaker: int) -> None:
        self._layout = graphs.layout
        self._flow = graphs.flow(speaker)
        self._decoder = graphs.decoder(speaker)
        self._source = frames
        self._waiting: Floats = np.zeros((0, frames.channels), np.float32)
        self.frames = frames.total
        self.decoded = 0

    @property
    def flowed(self) -> int:
        return self.decoded + len(self._waiting)

    def flow_to(self, end: int) -> None:
        """Bring at least the frames before `end` through the flow."""
        if end <= self.flowed:
            return
        frames = self._source.draw_to(end + self._layout.flow.lookahead)
        latents = self._flow.push(frames, is_last=self._source.drawn == self.frames)
        self._waiting = np.concatenate([self._waiting, latents])

    def decode_to(self, end: int) -> Samples:
        """The audio stops short of frame `end` by the decoder's lookahead, until the last chunk."""
        self.flow_to(end)
        latents, self._waiting = np.split(self._waiting, [end - self.decoded])
        self.decoded = end
        return self._decoder.push(latents, is_last=end == self.frames).ravel()
