"""Running out of memory while graphs are recorded, with a stand-in for torch's capture."""

from contextlib import nullcontext
from weakref import WeakSet

import pytest
import torch

from tts_service.engines.common.model_thread import ModelThread
from tts_service.engines.vits.runtimes.torch.buckets import Buckets, Launch, Shape
from tts_service.engines.vits.runtimes.torch.cuda_graphs import record


class Card:
    """It can run any shape, and record those of up to `room` steps in all."""

    def __init__(self, monkeypatch, room):
        self.room, self.is_recording = room, False
        self.graphs, self.alive_at_each_attempt = WeakSet(), []
        card = self

        class Graph:
            replays = 0

            def __init__(self):
                card.graphs.add(self)

            def replay(self):
                self.replays += 1

        monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
        monkeypatch.setattr(torch.cuda, "graph", lambda *_, **__: nullcontext())
        monkeypatch.setattr(torch.cuda, "graph_pool_handle", self._begin)

    def buckets(self, batches, steps):
        def prepare(shape):
            return Launch(self._compute, [torch.zeros(shape)], torch.device("cpu"))

        return Buckets([Shape(batch, steps) for batch in batches], prepare)

    def _begin(self):
        self.is_recording = True
        self.alive_at_each_attempt.append(len(self.graphs))

    def _compute(self, x):
        if self.is_recording and x.numel() > self.room:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return x


def test_only_the_largest_batches_are_lost_and_no_graph_outlives_its_attempt(monkeypatch, caplog):
    card = Card(monkeypatch, room=40)
    networks = card.buckets([1, 2, 4, 8], steps=5), card.buckets([1, 2, 4, 8], steps=20)
    record(networks, ModelThread("test", "cpu"))
    assert [list(each.launches) for each in networks] == [[(1, 5), (2, 5)], [(1, 20), (2, 20)]]
    assert "no memory for batches of 8 × 20" in caplog.text
    assert card.alive_at_each_attempt == [0, 0, 0]
    for buckets in networks:
        for launch in buckets.launches.values():
            launch.run()
    assert [graph.replays for graph in card.graphs] == [1] * 4


def test_with_no_memory_even_for_one_the_mode_fails(monkeypatch):
    buckets = Card(monkeypatch, room=4).buckets([1, 2], steps=5)
    with pytest.raises(torch.OutOfMemoryError):
        record([buckets], ModelThread("test", "cpu"))
