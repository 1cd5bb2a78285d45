"""The batched runtime behind the real scheduler and sockets."""

import asyncio
import gc

import grpc
import pytest

from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.engines.speaking import cache_for, model_path
from tests.engines.vits.runtimes.torch.batching import TEXTS, batched, ratio_db
from tests.support.calls import Stream, failure_of, samples_of, streamed, synthesize
from tests.support.waiting import wait_until
from tts_service.engines.vits.runtimes.torch.runner import Renderer
from tts_service.server import app
from tts_service.server.app import running_service
from tts_service.server.settings import ServiceSettings

NAME = "speakers"


def serving(runtime):
    voices = (str(model_path(NAME)),)
    # The first-audio target bounds a batch's time, which a busy machine would fill with one turn.
    settings = {"runtime": runtime, "cache_mb": 0, "first_audio_ms": 60_000}
    return running_service(ServiceSettings(cache_for(NAME), voices, **settings))


async def speak_at_once(address):
    async with grpc.aio.insecure_channel(address) as channel:
        stub = TextToSpeechServiceStub(channel)
        turns = [
            streamed(stub, text, voice=f"{NAME}#{speaker}", seed=seed, priority="PRIORITY_BATCH")
            for seed, (text, speaker) in enumerate(zip(TEXTS, ["ada", "bo", "2"] * 2, strict=True))
        ]
        unreadable = synthesize(stub, "Hi.", pronunciations=[{"written": "Hi", "ipa": "語"}])
        *streams, failure = await asyncio.gather(*turns, failure_of(unreadable))
    assert failure.reason == "BAD_FIELD"
    return [samples_of(stream.audio) for stream in streams]


async def test_turns_share_passes_and_sound_as_on_the_default_runtime(monkeypatch):
    batches, render = [], Renderer.render

    def watched(renderer, chunks):
        batches.append(len(chunks))
        return render(renderer, chunks)

    async with serving("onnx") as default:
        expected = await speak_at_once(default.address)
    async with serving("torch") as running:
        monkeypatch.setattr(Renderer, "render", watched)
        made = await speak_at_once(running.address)
    assert max(batches) > 1
    assert min(map(ratio_db, expected, made)) >= 60


@pytest.fixture
def without_the_garbage_collector():
    gc.disable()
    yield
    gc.enable()


async def test_a_cancelled_turn_gives_back_its_row(monkeypatch, without_the_garbage_collector):
    monkeypatch.setattr(app, "load_voice", lambda *_, **__: batched(NAME))
    pool = batched(NAME).model.runtime.runners.renderer.pool
    async with serving("torch") as running, grpc.aio.insecure_channel(running.address) as channel:
        at_rest, stub = pool.free, TextToSpeechServiceStub(channel)
        stream = await Stream.open(stub, TEXTS[0], end=True, speed=0.25, max_lead_ms=500)
        await stream.read_until("audio")
        assert pool.free < at_rest
        stream.call.cancel()
        await wait_until(lambda: pool.free >= at_rest)
