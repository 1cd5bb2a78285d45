"""The scheduler's shell, with real sockets, threads and a real voice that the tests watch."""

import asyncio
import threading
from dataclasses import dataclass, field

import grpc
import pytest
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc

from onset.errors import OnsetError
from onset.transport.rpc import CHANNEL_OPTIONS
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.support.calls import SENTENCE, Stream, failure_of, streamed, synthesize
from tts_service.engines.registry import DEFAULT_VOICE, load_voice
from tts_service.files import default_cache_dir
from tts_service.limits import Limits
from tts_service.pipeline.cache import SegmentCache
from tts_service.rpc.access import Access
from tts_service.rpc.server import RpcServer
from tts_service.rpc.servicer import TextToSpeech
from tts_service.scheduler import admission, deadlines, ordering
from tts_service.scheduler.step_rules import StepRules
from tts_service.scheduler.warm_up import warm_up
from tts_service.scheduler.workers import Workers

BOOK = " ".join(f"This is sentence number {n} of a rather long book." for n in range(500))


@dataclass
class Watched:
    """A real voice that counts its passes, and fails on the word "fault"."""

    voice: object
    passes: int = 0
    samples: int = 0
    threads: set = field(default_factory=set)
    faulty: set = field(default_factory=set)

    def __post_init__(self):
        self.info, self.sample_input = self.voice.info, self.voice.sample_input

    def start(self, synthesis_input):
        job = self.voice.start(synthesis_input)
        if any(spoken_word.spoken == "fault" for spoken_word in synthesis_input.words):
            self.faulty.add(job)
        return job

    def advance(self, jobs, threads=1):
        if self.faulty.intersection(jobs):
            raise RuntimeError("a detail for the log only")
        self.passes += 1
        self.threads.add(threading.current_thread())
        chunks = self.voice.advance(jobs)
        self.samples += sum(len(chunk.samples) for chunk in chunks)
        return chunks

    async def until_still(self):
        """Seconds of audio made, once no more is being made."""
        before = -1
        while before != self.passes:
            before = self.passes
            await asyncio.sleep(0.4)
        return self.samples / self.info.sample_rate


@pytest.fixture(scope="module")
def real_voice():
    return load_voice(DEFAULT_VOICE, default_cache_dir())


@pytest.fixture
def voice(real_voice):
    return Watched(real_voice)


@pytest.fixture
def cache():
    return SegmentCache(2**24)


@pytest.fixture
async def server(voice, cache):
    scheduler = Workers({"cpu": 1}, first_audio_s=0.1, step_rules=StepRules())
    access = Access(Limits().open_turns)
    server = RpcServer(TextToSpeech(scheduler, cache, access, Limits()), Limits())
    server.grpc = f"127.0.0.1:{await server.start('127.0.0.1', 0)}"
    await warm_up(scheduler, voice)
    await server.set_voices([voice])
    voice.passes = voice.samples = 0
    voice.threads.clear()
    yield server
    await server.stop(0)
    await scheduler.stop()


async def test_until_it_has_voices_the_service_is_not_ready(server, channel, stub):
    await server.set_voices([])
    response = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert response.status == response.NOT_SERVING
    failure = await failure_of(synthesize(stub, "Hello."))
    assert (failure.code, failure.reason) == (StatusCode.UNAVAILABLE, "NOT_READY")


async def test_a_fault_fails_its_own_turn_and_the_slot_lives_on(stub, voice):
    bystander = await Stream.open(stub, SENTENCE, end=True)
    await bystander.read_until("audio")
    failure = await failure_of(synthesize(stub, "A fault.", priority="PRIORITY_BATCH"))
    assert (failure.code, failure.reason) == (StatusCode.INTERNAL, "ENGINE_FAULT")
    assert "detail" not in failure.message
    await bystander.read_until("finished")
    assert (await synthesize(stub, "Still here.")).audio
    (slot,) = voice.threads
    assert slot is not threading.main_thread()


async def test_a_cancel_stops_the_model_and_leaves_nothing_in_the_cache(stub, voice, cache):
    stream = await Stream.open(stub, f"{SENTENCE[:-1]} and {SENTENCE} {BOOK}", max_lead_ms=500)
    await stream.read_until("audio")
    stream.call.cancel()
    assert await voice.until_still() < 4
    assert cache.size == 0


async def test_a_deadline_stops_the_model(stub, voice):
    with pytest.raises(grpc.RpcError) as caught:
        await stub.Synthesize(pb.SynthesizeRequest(text=BOOK[:5000]), timeout=0.2)
    assert caught.value.code() == StatusCode.DEADLINE_EXCEEDED
    assert await voice.until_still() < 30


async def test_max_lead_follows_playback_reports(stub, voice):
    stream = await Stream.open(stub, BOOK, end=True, max_lead_ms=1000)
    await stream.read_until("audio")
    await stream.send(playback={"played_ms": 0, "paused": True})
    made_while_paused = await voice.until_still()
    assert 1 <= made_while_paused < 3

    await stream.send(playback={"played_ms": 900, "paused": True})
    assert made_while_paused < await voice.until_still() < 4
    stream.call.cancel()


async def test_max_lead_also_holds_back_a_cached_sentence(stub):
    await streamed(stub, SENTENCE)
    stream = await Stream.open(stub, SENTENCE, end=True, max_lead_ms=500)
    await stream.read_until("audio")
    await stream.send(playback={"played_ms": 0, "paused": True})
    finishing = asyncio.create_task(stream.read_until("finished"))
    await asyncio.wait([finishing], timeout=0.3)
    assert stream.all("audio")[-1].end_ms < 2000
    finishing.cancel()


async def test_a_client_that_stops_reading_stops_the_model(server, stub, voice, monkeypatch):
    monkeypatch.setattr(deadlines, "MAX_UNSENT_S", 3.0)
    async with grpc.aio.insecure_channel(server.grpc, CHANNEL_OPTIONS) as small_window:
        stalled = await Stream.open(TextToSpeechServiceStub(small_window), BOOK, end=True)
        await stalled.read_until("audio")
        assert await voice.until_still() < 10
        assert (await synthesize(stub, "Me too.")).audio


async def test_overload_is_refused_with_a_delay_but_not_a_cached_prompt(stub, monkeypatch):
    await synthesize(stub, "Please hold. We are busy.")
    monkeypatch.setattr(admission, "UTILIZATION", 0.0)
    admitted = await Stream.open(stub, BOOK, end=True, max_lead_ms=500)
    await admitted.read_until("audio")

    first_of_a_reply = {"ordering": {"key": "reply"}}
    failure = await failure_of(synthesize(stub, "Hello.", **first_of_a_reply))
    assert (failure.code, failure.reason) == (StatusCode.RESOURCE_EXHAUSTED, "OVERLOADED")
    assert 0.1 < failure.retry_after_s <= 5
    assert (await synthesize(stub, "Please hold. We are busy.")).audio

    monkeypatch.undo()
    assert (await synthesize(stub, "Hello.", **first_of_a_reply)).audio
    admitted.call.cancel()


async def test_tokens_are_refused_without_waiting_for_their_first_clause(stub, monkeypatch):
    monkeypatch.setattr(admission, "UTILIZATION", 0.0)
    admitted = await Stream.open(stub, BOOK, end=True, max_lead_ms=500)
    await admitted.read_until("audio")

    refused = await Stream.open(stub, "I", idle_flush_ms=0)
    with pytest.raises(OnsetError) as failure:
        await refused.read_until("started")
    assert failure.value.reason == "OVERLOADED"
    admitted.call.cancel()


@pytest.mark.parametrize(("opening", "is_counted"), [("", False), (" ", False), ("I", True)])
async def test_a_stream_takes_its_share_with_its_first_token(
    stub, monkeypatch, opening, is_counted
):
    monkeypatch.setattr(admission, "UTILIZATION", 0.0)
    monkeypatch.setattr(admission, "SHARE_KEPT_S", 60.0)
    first = await Stream.open(stub, opening, idle_flush_ms=0)
    await asyncio.sleep(0.5)

    if is_counted:
        assert (await failure_of(synthesize(stub, "Hello."))).reason == "OVERLOADED"
    else:
        assert (await synthesize(stub, "Hello.")).audio
    await first.send(text=" see.", end=True)
    await first.read_until("finished")
    assert first.kinds[:2] == ["started", "segment"]


async def test_a_missing_index_fails_the_waiting_call(stub, monkeypatch):
    monkeypatch.setattr(ordering, "MISSING_WAIT_S", 0.2)
    failure = await failure_of(synthesize(stub, "Hi.", ordering={"key": "reply", "index": 1}))
    assert (failure.code, failure.reason) == (StatusCode.ABORTED, "INDEX_MISSING")
    assert "index 0" in failure.message
