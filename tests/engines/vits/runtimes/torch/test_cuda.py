"""What only a GPU can show. `make bench-gpu` runs these."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import torch

from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.engines.kokoro.folders import model_folder
from tests.engines.speaking import HIGH, MEDIUM, speak, voice_named
from tests.engines.vits.runtimes.torch.batching import (
    TEXTS,
    Crowd,
    batched,
    input_of,
    load_batched,
    needs_cuda,
    together,
)
from tests.support import tiny_omnivoice
from tests.support.calls import SENTENCE, samples_of, streamed
from tests.support.servers import running_server
from tests.support.signal import snr_db
from tts_service.engines.placement import Placement
from tts_service.engines.registry import load_voice
from tts_service.engines.vits.runtimes.torch import modes

pytestmark = needs_cuda

CUDA = Placement("cuda", "torch")
SPOKEN = [text for text in TEXTS if text != "-"]
INPUTS = [input_of(text, seed=seed) for seed, text in enumerate(SPOKEN * 4)]
MIN_DB = 42


def worst_db(voice, name):
    """Half precision may move the trim by a few samples, which `snr_db` allows for."""
    expected = (together(voice_named(name), [synthesis_input])[0] for synthesis_input in INPUTS)
    takes = together(voice, INPUTS)
    return min(snr_db(one.audio, other.audio) for one, other in zip(expected, takes, strict=True))


@pytest.mark.parametrize("name", [MEDIUM, HIGH, "speakers"])
def test_the_fastest_mode_passes_its_check_and_matches_the_default_runtime(name):
    voice = batched(name, "cuda")
    assert voice.model.runtime.runners.mode == modes.MODES["cuda"][0]
    assert worst_db(voice, name) >= MIN_DB


@pytest.mark.parametrize("mode", modes.MODES["cuda"][1:], ids=str)
def test_each_plainer_mode_works(mode, monkeypatch):
    monkeypatch.setitem(modes.MODES, "cuda", [mode])
    min_db = 60 if mode.dtype == torch.float32 else MIN_DB
    assert worst_db(load_batched("speakers", "cuda"), "speakers") >= min_db


def test_replayed_passes_allocate_nothing():
    voice = batched(MEDIUM, "cuda")
    before = torch.cuda.memory_stats()["allocation.all.allocated"]
    together(voice, INPUTS)
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == before


def test_a_real_lack_of_memory_shrinks_eager_batches(monkeypatch, caplog):
    monkeypatch.setitem(modes.MODES, "cuda", modes.MODES["cuda"][1:2])
    crowd = Crowd(load_batched(MEDIUM, "cuda"))
    for _ in range(64):
        crowd.join(INPUTS[0])
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + 128 * 2**20
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        first, *_, last = crowd.finish()
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "batches shrink" in caplog.text
    assert snr_db(first.audio, last.audio) >= MIN_DB


def test_a_real_lack_of_memory_while_recording_costs_only_the_largest_batches(monkeypatch, caplog):
    record = modes.record

    def with_little_memory(*arguments):
        torch.cuda.empty_cache()
        allowed = torch.cuda.memory_reserved() + 256 * 2**20
        torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
        try:
            record(*arguments)
        finally:
            torch.cuda.set_per_process_memory_fraction(1.0)

    monkeypatch.setattr(modes, "record", with_little_memory)
    voice = load_batched(MEDIUM, "cuda")
    assert "no memory for batches of 64" in caplog.text
    assert voice.model.runtime.runners.mode == modes.MODES["cuda"][0]
    assert worst_db(voice, MEDIUM) >= MIN_DB


def test_a_voice_records_its_graphs_on_its_own_stream_while_another_speaks():
    speaking = batched(MEDIUM, "cuda")
    with ThreadPoolExecutor(1) as loader:
        loading = loader.submit(load_batched, "speakers", "cuda")
        while not loading.done():
            assert worst_db(speaking, MEDIUM) >= MIN_DB
    runtime = loading.result().model.runtime
    assert runtime.runners.mode == modes.MODES["cuda"][0]
    streams = runtime.thread.stream, speaking.model.runtime.thread.stream
    assert len({*streams, torch.cuda.default_stream()}) == 3


async def test_a_server_takes_the_gpu_by_default(capfd):
    with running_server(env={"ONSET_DEVICE": "auto"}) as server:
        async with grpc.aio.insecure_channel(server.grpc) as channel:
            stream = await streamed(TextToSpeechServiceStub(channel), SENTENCE)
    assert samples_of(stream.audio).std() > 0.03
    assert "runs in fp16 with CUDA graphs" in capfd.readouterr().err


def test_omnivoice_runs_in_half_precision(tmp_path):
    voice = load_voice(f"omnivoice:{tiny_omnivoice.build(tmp_path / 'tiny')}", tmp_path, CUDA)
    assert (voice.info.device, voice.model.network.dtype) == ("cuda", torch.float16)
    assert np.abs(speak(voice, "Hello there.", language="en", steps=4).audio).max() > 0


def test_kokoro_runs_on_the_gpu(tmp_path):
    voice = load_voice(f"kokoro:{model_folder(tmp_path, 'af_heart')}", tmp_path, CUDA)
    assert voice.info.device == "cuda"
    assert np.abs(speak(voice, "Hello there.").audio).max() > 0
