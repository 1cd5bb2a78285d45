"""The speech service, assembled from its parts, and the three ways to run it.

`service_with_gateway` is `onset serve`. `running_service` runs it on the caller's event loop, and
`embedded_service` on a thread, for tools that block.
"""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from tts_service.engines.placement import choose_placement
from tts_service.engines.protocol import Voice, VoiceInfo
from tts_service.engines.registry import DEFAULT_VOICE, load_voice
from tts_service.errors import SetupError
from tts_service.operator_files import WatchedFile
from tts_service.pipeline.cache import SegmentCache
from tts_service.rpc.access import Access
from tts_service.rpc.key_file import guard_against_truncation, key_file, warn_of_unknown_voices
from tts_service.rpc.keys import Keyring
from tts_service.rpc.server import RpcServer
from tts_service.rpc.servicer import TextToSpeech
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.cores import available_cores
from tts_service.scheduler.warm_up import remeasure_when_idle, warm_up
from tts_service.scheduler.workers import Workers
from tts_service.server.listeners import GrpcListeners
from tts_service.server.pronunciation_file import pronunciation_file, warn_of_unusable
from tts_service.server.settings import ServiceSettings
from tts_service.server.watchdog import liveness_changes
from tts_service.telemetry import metrics
from tts_service.text.frontend import TextFrontend
from tts_service.text.lexicon import NO_PRONUNCIATIONS, PronunciationIndex
from tts_service.text.normalize.registry import preload_languages
from tts_service.text.types import TextFormat, TextLimits

if TYPE_CHECKING:
    from tts_service.server.gateway import GatewayAddresses, GatewayListeners
    from tts_service.server.shutdown import Drainable

Result = TypeVar("Result")


class Service:
    """The speech service. It listens once entered, and answers NOT_READY until `prepare` ends."""

    def __init__(self, settings: ServiceSettings) -> None:
        self.address = ""
        self.placement = choose_placement(settings.device, settings.runtime)
        slots, device = {"cpu": available_cores()}, self.placement.device
        self.slots = slots[device] = settings.slots or slots.get(device, 1)
        self.voices: list[VoiceInfo] = []
        self._settings = settings
        first_audio_s = settings.first_audio_ms / 1000
        config = SchedulerConfig(
            slots,
            first_audio_s,
            settings.step_table,
            settings.min_steps,
            settings.kv_cache_mb * 2**20,
        )
        self._workers = Workers(config)
        metrics.observe_slots(slots, self._workers.busy_seconds)
        self._cache = SegmentCache(settings.cache_mb * 2**20)
        self._access = Access(settings.limits.open_turns)
        self._pronunciations = NO_PRONUNCIATIONS
        self._tasks: list[asyncio.Task[None]] = []
        self.listeners = GrpcListeners(self._new_server, self._access)

    async def __aenter__(self) -> Self:
        settings = self._settings
        if settings.key_file:
            keys = key_file(settings.key_file)
            self._access.keyring = await keys.load()
            self._tasks.append(asyncio.create_task(self._reload_keys(keys)))
        if settings.pronunciations:
            words = pronunciation_file(settings.pronunciations, settings.limits)
            self._pronunciations = await words.load()
            self._tasks.append(asyncio.create_task(self._reload_pronunciations(words)))
        self.address = await self.listeners.open_port(
            settings.host, settings.grpc_port, settings.tls
        )
        self._tasks.append(asyncio.create_task(self._publish_liveness()))
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await self.listeners.close()
        await self._workers.stop()

    async def prepare(self) -> None:
        """Loads and warms up the voices, and then starts to take turns."""
        voices = await _in_daemon_thread(self._load_voices)
        for voice in voices:
            try:
                await warm_up(self._workers, voice)
            except Exception as error:
                raise SetupError(f"{voice.info.name} failed to speak: {error}") from error
        # A full collection over all that start-up left behind would stall the loop for tens of ms.
        gc.collect()
        gc.freeze()
        self.voices = [voice.info for voice in voices]
        self._warn_of_unknown_voices()
        await asyncio.to_thread(warn_of_unusable, self._pronunciations, self.voices)
        await self.listeners.set_voices(voices)
        self._tasks.append(asyncio.create_task(remeasure_when_idle(self._workers, voices)))

    def _new_server(self) -> RpcServer:
        limits, record_text = self._settings.limits, self._settings.record_text
        servicer = TextToSpeech(
            self._workers,
            self._cache,
            self._access,
            limits,
            record_text,
            lambda: self._pronunciations,
            self._settings.max_wait_ms,
        )
        return RpcServer(servicer, limits)

    def _load_voices(self) -> list[Voice[Any]]:
        voices: dict[str, Voice[Any]] = {}
        text_limits = self._settings.limits.for_text()
        cache_dir, is_exact = self._settings.cache_dir, self._settings.kokoro_exact
        for spec in self._settings.voices:
            voice = load_voice(spec, cache_dir, self.placement, is_exact=is_exact)
            if voices.setdefault(voice.info.name, voice) is not voice:
                raise SetupError(f"two voices are named {voice.info.name}; use NAME={spec}")
            preload_languages(voice.info.languages)
            _warm_up_text(next(iter(voice.info.languages), "en-US"), text_limits)
        return list(voices.values())

    async def _reload_keys(self, file: WatchedFile[Keyring]) -> None:
        async for keyring in file.changes():
            assert self._access.keyring is not None
            self._access.keyring = guard_against_truncation(self._access.keyring, keyring)
            self._warn_of_unknown_voices()

    def _warn_of_unknown_voices(self) -> None:
        if self._access.keyring and self.voices:
            warn_of_unknown_voices(self._access.keyring, [info.name for info in self.voices])

    async def _reload_pronunciations(self, file: WatchedFile[PronunciationIndex]) -> None:
        async for index in file.changes():
            self._pronunciations = index
            await asyncio.to_thread(warn_of_unusable, index, self.voices)

    async def _publish_liveness(self) -> None:
        async for is_alive in liveness_changes(self._workers, self._settings.limits.stuck_s):
            await self.listeners.set_alive(is_alive)


@asynccontextmanager
async def service_with_gateway(
    settings: ServiceSettings,
    gateway: "GatewayListeners",
    on_ready: Callable[[Service, "GatewayAddresses"], None],
) -> AsyncIterator[Sequence["Drainable"]]:
    """The application of `onset serve`."""
    from gateway_aio import Lifecycle  # aiohttp is slow to import, and the tools do without it.

    # The ports open first: a busy one is reported before a download, and probes get an answer.
    async with Service(settings) as service:
        lifecycle = Lifecycle(lambda: service.listeners.is_alive)
        async with gateway.open(await service.listeners.open_socket(), lifecycle) as addresses:
            await service.prepare()
            on_ready(service, addresses)
            yield [service.listeners, lifecycle]


@asynccontextmanager
async def running_service(settings: ServiceSettings) -> AsyncIterator[Service]:
    """A service without a gateway, ready to take turns."""
    async with Service(settings) as service:
        await service.prepare()
        yield service


@contextmanager
def embedded_service(
    voice: str | None, cache_dir: Path, pronunciations: Path | None = None
) -> Iterator[str]:
    """A one-voice service on its own thread. Yields its address once it is ready."""
    settings = ServiceSettings(
        cache_dir, (voice or DEFAULT_VOICE,), cache_mb=0, pronunciations=pronunciations
    )
    address: Future[str] = Future()
    stop: Future[None] = Future()

    async def serve() -> None:
        try:
            async with running_service(settings) as service:
                address.set_result(service.address)
                await asyncio.Future()
        except Exception as error:
            address.set_exception(error)

    async def serve_until_stopped() -> None:
        serving = asyncio.create_task(serve())
        await asyncio.wrap_future(stop)
        serving.cancel()
        await asyncio.wait([serving])

    thread = threading.Thread(target=lambda: asyncio.run(serve_until_stopped()), daemon=True)
    thread.start()
    try:
        yield address.result()
    finally:
        stop.set_result(None)
        thread.join()


def _warm_up_text(language: str, limits: TextLimits) -> None:
    frontend = TextFrontend(TextFormat.WRITTEN, language, (), limits)
    frontend.write("On May 3rd, 2024, it was $12.50.")
    frontend.end()
    frontend.read()


async def _in_daemon_thread(work: Callable[[], Result]) -> Result:
    """`asyncio.to_thread` on a daemon thread, so that Ctrl-C need not wait for a download."""
    future: Future[Result] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
