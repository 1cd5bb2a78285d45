"""What a pass asks of a device. torch's `meta` device has shapes and no values, as a GPU has
until someone waits for it."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from tests.engines.vits.runtimes.torch.batching import network_named
from tts_service.engines.vits.runtimes.torch.runner import BatchSizes, ChunkInput, Encoder, Renderer
from tts_service.engines.vits.segment import EncoderInput

META = torch.device("meta")
SIZES = BatchSizes(text_batches=(2,), tokens_per_batch=256, chunk_batches=(2,), pool_bytes=2**20)


@dataclass(frozen=True)
class Operation:
    name: str
    devices: tuple
    arguments: tuple
    options: dict


class Watcher(TorchDispatchMode):
    """Lists operations, and answers the copying out of a result with zeros."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        is_copy_out = function is torch.ops.aten.copy_.default and args[0].is_cpu
        result = args[0].zero_() if is_copy_out else function(*args, **(kwargs or {}))
        tensors = [each for each in tree_leaves([args, result]) if torch.is_tensor(each)]
        arguments = [getattr(each, "shape", each) for each in tree_leaves(args)]
        if not function.is_view:
            devices = tuple(tensor.device.type for tensor in tensors)
            self.operations.append(Operation(str(function), devices, arguments, kwargs))
        return result


def operations_of(run):
    with Watcher() as watcher:
        run()
    return watcher.operations


def encoder_passes():
    encoder = Encoder(network_named("speakers"), META, SIZES)

    def text(length, speaker):
        return EncoderInput(np.ones(length, np.int64), np.ones((length, 2), np.float32), speaker)

    batches = [text(100, 0), text(7, 1)], [text(30, 3), text(31, 2)]
    return [operations_of(lambda texts=texts: encoder.encode(texts)) for texts in batches]


def renderer_passes():
    network = network_named("speakers")
    renderer = Renderer(network, META, torch.float16, SIZES)
    size = renderer.chunk_frames
    frames = np.ones((size, network.text_encoder.latent_channels), np.float32)
    new = ChunkInput(frames, 0, 500, 0, tails=None)
    ending = ChunkInput(frames[:3], size, size + 3, 2, tails=renderer.pool.reserve())
    batches = [new, ending], [new]
    return [operations_of(lambda chunks=chunks: renderer.render(chunks)) for chunks in batches]


@pytest.fixture(scope="module", params=[encoder_passes, renderer_passes])
def passes(request):
    return request.param()


def test_a_pass_copies_in_without_waiting_stays_on_the_device_and_reads_back_once(passes):
    *work, copy_out = passes[0]
    copies_in = [operation for operation in work if "cpu" in operation.devices]
    assert 0 < len(copies_in) <= 3 < len(work) / 50
    assert copies_in == work[: len(copies_in)]
    for copy in copies_in:
        assert (copy.name, copy.devices[:2]) == ("aten.copy_.default", ("meta", "cpu"))
        assert copy.arguments[-1] is True, "non_blocking"
    assert (copy_out.name, copy_out.devices[:2]) == ("aten.copy_.default", ("cpu", "meta"))


def test_passes_of_one_shape_are_the_same_operations_so_that_a_graph_can_replay_them(passes):
    one, other = passes
    assert one == other
