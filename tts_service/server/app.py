"""Wires the service together, for `onset serve` and for an `onset say` without a server."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from tts_service.engines.placement import AUTO, choose_placement
from tts_service.engines.protocol import Voice, VoiceInfo
from tts_service.engines.registry import DEFAULT_VOICE, load_voice
from tts_service.errors import SetupError
from tts_service.limits import DEFAULT_LIMITS, Limits
from tts_service.pipeline.cache import SegmentCache
from tts_service.rpc.server import join_address
from tts_service.scheduler.cores import available_cores
from tts_service.scheduler.step_rules import DEFAULT_FLOOR, DEFAULT_TABLE, StepRules, StepTable
from tts_service.scheduler.warm_up import warm_up
from tts_service.scheduler.workers import Workers
from tts_service.server.listeners import Endpoints
from tts_service.server.shutdown import reachable
from tts_service.server.tls import ServerTls
from tts_service.telemetry import metrics
from tts_service.text.frontend import TextFrontend
from tts_service.text.types import TextFormat, TextLimits

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class ServiceSettings:
    """One field for each flag of `onset serve` that concerns the service."""

    cache_dir: Path
    voices: tuple[str, ...] = ()
    host: str = "127.0.0.1"
    grpc_port: int = 0
    device: str = "cpu"
    runtime: str = AUTO
    slots: int | None = None
    first_audio_ms: int = 100
    cache_mb: int = 64
    step_table: StepTable = DEFAULT_TABLE
    min_steps: int = DEFAULT_FLOOR
    record_text: bool = False
    limits: Limits = DEFAULT_LIMITS
    key_file: Path | None = None
    tls: ServerTls | None = None


class Service:
    """Listens, and answers NOT_READY until `prepare` has returned."""

    def __init__(self, settings: ServiceSettings) -> None:
        self.address = ""
        self.placement = choose_placement(settings.device, settings.runtime)
        slots, device = {"cpu": available_cores()}, self.placement.device
        self.slots = slots[device] = settings.slots or slots.get(device, 1)
        self.voices: list[VoiceInfo] = []
        self._settings = settings
        step_rules = StepRules(settings.step_table, settings.min_steps)
        self._scheduler = Workers(slots, settings.first_audio_ms / 1000, step_rules)
        metrics.observe_slots(slots, self._scheduler.busy_seconds)
        cache = SegmentCache(settings.cache_mb * 2**20)
        self.endpoints = Endpoints(self._scheduler, cache, settings.limits, settings.record_text)

    async def __aenter__(self) -> "Service":
        settings = self._settings
        if settings.key_file:
            await self.endpoints.require_keys(settings.key_file)
        port = await self.endpoints.open_port(settings.host, settings.grpc_port, settings.tls)
        self.address = join_address(reachable(settings.host), port)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.endpoints.close()
        await self._scheduler.stop()

    async def prepare(self) -> None:
        voices = await _in_background(self._load_voices)
        for voice in voices:
            try:
                await warm_up(self._scheduler, voice)
            except Exception as error:
                raise SetupError(f"{voice.info.name} failed to speak: {error}") from error
        # A full collection over all that start-up left behind would stall the loop for tens of ms.
        gc.collect()
        gc.freeze()
        self.voices = [voice.info for voice in voices]
        await self.endpoints.offer(voices)

    def _load_voices(self) -> list[Voice[Any]]:
        voices: dict[str, Voice[Any]] = {}
        for spec in self._settings.voices or (DEFAULT_VOICE,):
            voice = load_voice(spec, self._settings.cache_dir, self.placement)
            if voices.setdefault(voice.info.name, voice) is not voice:
                raise SetupError(f"two voices are named {voice.info.name}; use NAME={spec}")
            _warm_up_text(
                next(iter(voice.info.languages), "en-US"), self._settings.limits.for_text()
            )
        return list(voices.values())


@asynccontextmanager
async def running_service(settings: ServiceSettings) -> AsyncIterator[Service]:
    async with Service(settings) as service:
        await service.prepare()
        yield service


def _warm_up_text(language: str, limits: TextLimits) -> None:
    frontend = TextFrontend(TextFormat.WRITTEN, language, (), limits)
    frontend.write("On May 3rd, 2024, it was $12.50.")
    frontend.end()
    frontend.read()


async def _in_background(work: Callable[[], Result]) -> Result:
    """Like `asyncio.to_thread`, but Ctrl-C need not wait for a download to finish."""
    future: Future[Result] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
