"""Replays a pass's hundreds of small kernels with one launch."""

from collections.abc import Mapping
from math import prod

import torch
from torch import Tensor

from tts_service.engines.vits.runtimes.torch.buckets import Compute, Launch, Shape


def record(launches: Mapping[Shape, Launch]) -> None:
    """Replace what each launch computes with a replay of it.

    The graphs share their memory, so the largest goes first and the others fit into what it took.
    That is safe in any order because they run one at a time, and each result is copied out before
    the next replay.
    """
    memory = torch.cuda.graph_pool_handle()
    stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
    stream.wait_stream(torch.cuda.current_stream())
    # `torch.cuda.graph` would leave its stream current if a capture failed. This block does not.
    with torch.cuda.stream(stream):
        for shape in sorted(launches, key=prod, reverse=True):
            launch, graph = launches[shape], torch.cuda.CUDAGraph()
            # Libraries set up a workspace for each new stream, which must not be recorded.
            launch.compute()
            # By default, another thread's use of CUDA would spoil the capture.
            with torch.cuda.graph(graph, memory, stream, capture_error_mode="thread_local"):
                output = launch.compute()
            launch.compute = _Replay(graph, output, launch.compute)


class _Replay:
    def __init__(self, graph: torch.cuda.CUDAGraph, output: Tensor, recorded: Compute) -> None:
        self._graph = graph
        self._output = output
        # A graph holds bare addresses. This keeps the tensors at them alive.
        self._recorded = recorded

    def __call__(self) -> Tensor:
        self._graph.replay()
        return self._output
