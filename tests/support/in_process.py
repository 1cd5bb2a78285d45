"""The service on the test's own event loop, where the test can watch it and hold its passes."""

import functools
import math
import threading
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from tests.support.waiting import PATIENCE_S
from tts_service.engines.registry import DEFAULT_VOICE, load_voice
from tts_service.files import default_cache_dir
from tts_service.limits import Limits
from tts_service.pipeline.cache import SegmentCache
from tts_service.rpc.access import Access
from tts_service.rpc.server import RpcServer
from tts_service.rpc.servicer import TextToSpeech
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.device import Device
from tts_service.scheduler.warm_up import warm_up
from tts_service.scheduler.workers import Workers
from tts_service.server.voice_table import Entry

ROOM_FOR_ALL = {"utilization": math.inf, "first_audio_s": 3600}
"""Scheduler settings under which no measured cost can lead to a refusal."""


@dataclass
class Watched:
    """A real voice whose passes can be counted and held, and which fails on the word "fault"."""

    voice: object
    passes: int = 0
    """Those that have begun."""
    hold_from: float = math.inf
    """This pass and later ones wait for `released`."""
    released: threading.Event = field(default_factory=threading.Event)
    threads: set = field(default_factory=set)
    faulty: set = field(default_factory=set)

    def __post_init__(self):
        self.info, self.sample_input = self.voice.info, self.voice.sample_input

    def start(self, synthesis_input):
        job = self.voice.start(synthesis_input)
        if any(word.spoken == "fault" for word in synthesis_input.words):
            self.faulty.add(job)
        return job

    def advance(self, jobs, threads=1):
        if self.faulty.intersection(jobs):
            raise RuntimeError("a detail for the log only")
        self.passes += 1
        self.threads.add(threading.current_thread())
        if self.passes >= self.hold_from:
            assert self.released.wait(PATIENCE_S)
        return self.voice.advance(jobs)


@dataclass(frozen=True)
class LocalService:
    grpc: str
    rpc_server: RpcServer
    voice: Watched
    cache: SegmentCache
    device: Device
    workers: Workers


@functools.cache
def _default_voice():
    return load_voice(DEFAULT_VOICE, default_cache_dir())


@asynccontextmanager
async def local_service(**settings):
    """The default voice on one slot. `settings` are those of the scheduler."""
    workers = Workers(SchedulerConfig({"cpu": 1}, **{**ROOM_FOR_ALL, **settings}))
    limits, cache, voice = Limits(), SegmentCache(2**24), Watched(_default_voice())
    server = RpcServer(TextToSpeech(workers, cache, Access(limits.open_turns), limits), limits)
    port = await server.start("127.0.0.1", 0)
    await warm_up(workers, voice.voice)
    await server.set_voices([Entry(voice.info, voice=voice)])
    try:
        device = workers.scheduler.devices["cpu"]
        yield LocalService(f"127.0.0.1:{port}", server, voice, cache, device, workers)
    finally:
        voice.released.set()
        await server.stop(0)
        await workers.stop()
