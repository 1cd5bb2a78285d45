"""Falling back from a fast way to run that fails, or does not sound right."""

from copy import deepcopy
from dataclasses import replace
from functools import cache

import pytest
import torch

from tests.engines.speaking import voice_named
from tests.engines.vits.runtimes.torch.batching import input_of, load_batched, network_named
from tts_service.engines.vits.runtimes.torch import modes
from tts_service.engines.vits.runtimes.torch.modes import Mode
from tts_service.engines.vits.runtimes.torch.runner import BatchSizes, Encoder, Renderer
from tts_service.engines.vits.runtimes.torch.sameness import Reference
from tts_service.engines.vits.runtimes.torch.self_check import fastest_sound_runners
from tts_service.errors import SetupError

NAME, CPU = "x_low", torch.device("cpu")
SIZES = BatchSizes(text_batches=(1,), tokens_per_batch=128, chunk_batches=(1, 2), pool_bytes=2**20)
HALF, SINGLE = Mode(torch.float16, has_graphs=False), Mode(torch.float32, has_graphs=False)
REPLAYED = replace(SINGLE, has_graphs=True)


@cache
def reference_of(network):
    sentence = voice_named(NAME).model.checkpoint.tokenize(input_of("Hold on.", seed=0), speaker=0)
    return Reference.of(network, sentence)


def choose(tried, network=None, spoil=None):
    """`spoil` stands in for the recording of graphs."""
    network = network or network_named(NAME)

    def build(mode):
        encoder, renderer = Encoder(network, CPU, SIZES), Renderer(network, CPU, mode.dtype, SIZES)
        if mode.has_graphs:
            spoil(encoder, renderer)
        return encoder, renderer

    return fastest_sound_runners("amy", tried, build, reference_of(network))


def replay_old_inputs(buckets):
    *_, largest = buckets.launches.values()
    largest.compute = largest.compute().clone


def test_half_precision_is_kept_where_it_keeps_the_sound():
    runtime = choose([HALF, SINGLE])
    assert runtime.mode == HALF
    assert 50 < runtime.agreement_db < 90


def test_a_voice_that_overflows_half_precision_falls_back(caplog):
    network = deepcopy(network_named(NAME))
    network.decoder.pre.weight *= 1e6
    assert choose([HALF, SINGLE], network).mode == SINGLE
    assert caplog.messages == [
        "amy falls back from fp16 to fp32: the decoder made samples that are not numbers."
    ]


@pytest.mark.parametrize("which", [0, 1], ids=["encoder", "renderer"])
def test_one_wrong_shape_is_enough_to_fall_back(which, caplog):
    runtime = choose([REPLAYED, SINGLE], spoil=lambda *both: replay_old_inputs(both[which].buckets))
    assert runtime.mode == SINGLE
    assert "from fp32 with CUDA graphs to fp32: it matches plain fp32 at only" in caplog.text


def test_with_nothing_left_to_fall_back_to_the_voice_is_refused():
    with pytest.raises(SetupError, match=r"amy does not run in torch here: .* dB"):
        choose([REPLAYED], spoil=lambda _, renderer: replay_old_inputs(renderer.buckets))


@pytest.mark.skipif(torch.cuda.is_available(), reason="here a capture would not fail")
def test_a_capture_that_fails_falls_back_to_eager(monkeypatch, caplog):
    monkeypatch.setitem(modes.MODES, "cpu", [REPLAYED, SINGLE])
    monkeypatch.setitem(modes.SIZES, "cpu", SIZES)
    assert load_batched(NAME).model.runtime.runners.mode == SINGLE
    assert "falls back from fp32 with CUDA graphs to fp32" in caplog.text
