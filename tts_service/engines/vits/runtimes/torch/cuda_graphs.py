"""Replays a pass's hundreds of small kernels with one launch."""

import gc
from collections.abc import Sequence
from math import prod
from threading import Lock

import torch
from torch import Tensor

from tts_service.engines.common.model_thread import ModelThread
from tts_service.engines.vits.runtimes.torch.buckets import Buckets, Compute, Launch

_recording = Lock()
"""torch allows one capture at a time in a process, and voices may load side by side."""


def record(networks: Sequence[Buckets], thread: ModelThread) -> None:
    """Replace what each launch computes with a replay of it. Call it on `thread`, once all is warm.

    If memory runs out, the largest batches are given up and every graph is recorded again. None
    can be kept: a graph that is destroyed frees the cuBLAS workspace that all on its stream use.
    """
    while True:
        gc.collect()  # A graph must not die during a capture, nor after the next one.
        try:
            with _recording:
                replays = _capture(networks, thread)
            break
        except torch.OutOfMemoryError:
            if not sum(buckets.drop_largest() for buckets in networks):
                raise
    for launch, replay in replays.items():
        launch.compute = replay


def _capture(networks: Sequence[Buckets], thread: ModelThread) -> dict[Launch, Compute]:
    """The graphs share their memory, so the largest goes first and the others fit into it.

    That is safe in any order because they run one at a time, and each result is copied out before
    the next replay.
    """
    memory = torch.cuda.graph_pool_handle()
    replays: dict[Launch, Compute] = {}
    for buckets in networks:
        for shape in sorted(buckets.launches, key=prod, reverse=True):
            launch, graph = buckets.launches[shape], torch.cuda.CUDAGraph()
            # By default, another model's use of CUDA would spoil the capture.
            with torch.cuda.graph(graph, memory, thread.stream, capture_error_mode="thread_local"):
                output = launch.compute()
            replays[launch] = _Replay(graph, output, launch.compute, thread)
    return replays


class _Replay:
    def __init__(
        self, graph: torch.cuda.CUDAGraph, output: Tensor, recorded: Compute, thread: ModelThread
    ) -> None:
        self._graph = graph
        self._output = output
        # A graph holds bare addresses. This keeps the tensors at them alive, and keeps its stream
        # from going to another model.
        self._needed = recorded, thread

    def __call__(self) -> Tensor:
        self._graph.replay()
        return self._output
