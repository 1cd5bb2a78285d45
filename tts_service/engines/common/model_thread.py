"""The one thread that runs a torch model, and on a GPU the stream that is that model's alone.

Slots take turns to advance a model, but cuDNN and cuBLAS are warmed for each thread. With a stream
each, models in different slots overlap on the GPU.

Streams do not wait for each other, so every tensor on the device must be made and used in `run`.
Never call `torch.cuda.synchronize` there, and draw noise on the CPU: another model may be recording
a CUDA graph, which the first would spoil and the second fail on.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import ClassVar, ParamSpec, TypeVar
from weakref import WeakSet

import torch

POOLED_STREAMS = 32
"""torch hands out this many streams in turn, whether or not they are still in use."""

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class ModelThread:
    """It ends, and its stream is free for another model, when nothing refers to it."""

    _on_gpu: ClassVar[WeakSet["ModelThread"]] = WeakSet()
    _choosing = Lock()

    def __init__(self, name: str, device: str) -> None:
        self.device = torch.device(device)
        self.stream: torch.cuda.Stream | None = None
        # A pass takes one slot, and the other cores belong to the other slots.
        self._executor = ThreadPoolExecutor(1, name, torch.set_num_threads, (1,))
        if self.device.type == "cuda":
            _configure_cuda()
            with self._choosing:
                self.stream = self._unused_stream()
                self._on_gpu.add(self)
            self.run(torch.cuda.set_stream, self.stream)

    def run(
        self, work: Callable[Arguments, Result], /, *args: Arguments.args, **kw: Arguments.kwargs
    ) -> Result:
        """Returns once the device has finished too, because the scheduler times the call."""

        def to_the_end() -> Result:
            result = work(*args, **kw)
            if self.stream is not None:
                self.stream.synchronize()
            return result

        return self._executor.submit(to_the_end).result()

    def _unused_stream(self) -> torch.cuda.Stream:
        """Or else the default stream, on which recording a graph fails, and voices run eagerly."""
        used = [other.stream for other in self._on_gpu]
        drawn = (torch.cuda.Stream(self.device) for _ in range(POOLED_STREAMS))  # type: ignore[no-untyped-call]
        unused = (stream for stream in drawn if stream not in used)
        return next(unused, torch.cuda.default_stream(self.device))


def _configure_cuda() -> None:
    # By default a GPU rounds the inputs of single-precision convolutions to ten bits.
    torch.backends.cudnn.allow_tf32 = False
    # On Hopper torch prefers cuDNN's attention, which plans every new shape, and nearly every
    # clause is one.
    torch.backends.cuda.enable_cudnn_sdp(False)
