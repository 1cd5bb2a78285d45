"""The speech service, assembled from its parts, and the three ways to run it.

`service_with_gateway` is `onset serve`. `running_service` runs it on the caller's event loop, and
`embedded_service` on a thread, for tools that block.
"""

import asyncio
import gc
import logging
import threading
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tts_service.engines.placement import choose_placement
from tts_service.engines.protocol import Voice
from tts_service.engines.registry import DEFAULT_VOICE, load_voice
from tts_service.engines.watermark.voice import watermarked
from tts_service.operator_files import WatchedFile
from tts_service.pipeline.cache import SegmentCache
from tts_service.rpc.access import Access
from tts_service.rpc.key_file import guard_against_truncation, key_file, warn_of_unknown_voices
from tts_service.rpc.keys import Keyring
from tts_service.rpc.server import RpcServer
from tts_service.rpc.servicer import TextToSpeech
from tts_service.rpc.voices import Offer
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.cores import available_cores
from tts_service.scheduler.warm_up import remeasure_when_idle
from tts_service.scheduler.workers import Workers
from tts_service.server.listeners import GrpcListeners
from tts_service.server.pronunciation_file import pronunciation_file, warn_of_unusable
from tts_service.server.settings import ServiceSettings
from tts_service.server.tls import UNFIT_FOR_GRPC
from tts_service.server.voice_table import VoiceTable
from tts_service.server.watchdog import watch_until_dead
from tts_service.telemetry import metrics
from tts_service.text.frontend import TextFrontend
from tts_service.text.lexicon import NO_PRONUNCIATIONS, PronunciationIndex
from tts_service.text.normalize.registry import preload_languages
from tts_service.text.types import TextFormat, TextLimits

if TYPE_CHECKING:
    from tts_service.server.gateway import GatewayAddresses, GatewayListeners
    from tts_service.server.shutdown import Running

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Files:
    """The operator's files that were named, each with its content."""

    keys: tuple[WatchedFile[Keyring], Keyring] | None
    words: tuple[WatchedFile[PronunciationIndex], PronunciationIndex] | None

    @classmethod
    async def read(cls, settings: ServiceSettings) -> Self:
        keys = key_file(settings.key_file) if settings.key_file else None
        path = settings.pronunciations
        words = pronunciation_file(path, settings.limits) if path else None
        return cls(
            (keys, await keys.load()) if keys else None,
            (words, await words.load()) if words else None,
        )


class Service:
    """The speech service. It listens once entered, and answers NOT_READY until `prepare` ends."""

    def __init__(self, settings: ServiceSettings) -> None:
        self.address = ""
        self.placement = choose_placement(settings.device, settings.runtime)
        slots, device = {"cpu": available_cores()}, self.placement.device
        self.slots = slots[device] = settings.slots or slots.get(device, 1)
        self.has_died = asyncio.Event()
        self._settings = settings
        config = SchedulerConfig(
            slots,
            first_audio_s=settings.first_audio_ms / 1000,
            step_table=settings.step_table,
            min_steps=settings.min_steps,
            kv_cache_bytes=settings.kv_cache_mb * 2**20,
        )
        self._workers = Workers(config)
        metrics.observe_slots(slots, self._workers.busy_seconds)
        self._cache = SegmentCache(settings.cache_mb * 2**20)
        self._table = VoiceTable(self._load_voice, self._workers, self._cache, settings.limits)
        self._access = Access(settings.limits.open_turns)
        self._pronunciations = NO_PRONUNCIATIONS
        self._tasks: list[asyncio.Task[None]] = []
        self._following: list[asyncio.Task[None]] = []
        """One for each of the operator's files."""
        self.listeners = GrpcListeners(self._new_server, self._access)

    @property
    def voices(self) -> Sequence[Offer]:
        return [*self._table.offered.values()]

    async def __aenter__(self) -> Self:
        settings = self._settings
        self._follow(await _Files.read(settings))
        if settings.tls and not await settings.tls.works_with_grpc():
            log.warning(UNFIT_FOR_GRPC)  # HTTP may be all that is used.
        self.address = await self.listeners.open_port(
            settings.host, settings.grpc_port, settings.tls
        )
        self._tasks.append(asyncio.create_task(self._watch()))
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in (*self._tasks, *self._following):
            task.cancel()
        self._table.close()
        await self.listeners.close()
        await self._workers.stop()

    async def prepare(self) -> None:
        """Loads and warms up the voices, and then starts to take turns."""
        async with self._table.changing_to(self._settings.voices, self._settings.on_demand):
            # A full collection over all that start-up left would stall the loop for tens of ms.
            gc.collect()
            gc.freeze()
        await self._warn_of_unusable_entries()
        await self.listeners.set_voices(self.voices)
        remeasuring = remeasure_when_idle(self._workers, self._table.in_memory)
        self._tasks += map(asyncio.create_task, (remeasuring, self._table.unload_unused()))

    async def reload(self, new: ServiceSettings) -> None:
        """Takes on the voices, files and certificate of `new`: all, or none if it raises."""
        old = self._settings
        if old.key_file and not new.key_file:  # Or a config that was cut off would let anyone in.
            log.warning("key-file stays in force: serving without keys needs a restart")
            new = replace(new, key_file=old.key_file)
        await _Files.read(new)  # Before a download, which a bad file need not wait for.
        if old.tls and new.tls:
            await old.tls.check_renewal(new.tls)
        async with self._table.changing_to(new.voices, new.on_demand) as offered:
            self._follow(await _Files.read(new))  # Again, as a key may have been withdrawn since.
            if old.tls and new.tls:
                old.tls.renew(new.tls)
            self._settings = replace(new, tls=old.tls)
            await self.listeners.set_voices([*offered.values()])
        await self._warn_of_unusable_entries()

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

    def _load_voice(self, spec: str) -> Voice[Any]:
        """The one place where a voice is loaded. It runs on a thread."""
        settings = self._settings
        voice = load_voice(spec, settings.cache_dir, self.placement, is_exact=settings.kokoro_exact)
        voice = watermarked(voice, settings.watermark)
        preload_languages(voice.info.languages)
        _warm_up_text(next(iter(voice.info.languages), "en-US"), settings.limits.for_text())
        return voice

    def _follow(self, files: _Files) -> None:
        """Puts the files in force, and from now on each change to them."""
        while self._following:
            self._following.pop().cancel()
        self._pronunciations = NO_PRONUNCIATIONS
        if files.keys:
            keys, keyring = files.keys
            self._set_keys(keyring)
            self._following.append(asyncio.create_task(self._follow_keys(keys)))
        if files.words:
            words, self._pronunciations = files.words
            self._following.append(asyncio.create_task(self._follow_pronunciations(words)))

    def _set_keys(self, new: Keyring) -> None:
        old = self._access.keyring
        self._access.keyring = guard_against_truncation(old, new) if old else new

    async def _follow_keys(self, file: WatchedFile[Keyring]) -> None:
        async for keyring in file.changes():
            self._set_keys(keyring)
            if self._table.offered:
                warn_of_unknown_voices(keyring, self._table.offered)

    async def _follow_pronunciations(self, file: WatchedFile[PronunciationIndex]) -> None:
        async for index in file.changes():
            self._pronunciations = index
            await self._warn_of_unusable_words()

    async def _warn_of_unusable_entries(self) -> None:
        if self._access.keyring:
            warn_of_unknown_voices(self._access.keyring, self._table.offered)
        await self._warn_of_unusable_words()

    async def _warn_of_unusable_words(self) -> None:
        infos = [entry.info for entry in self._table.offered.values() if entry.voice]
        await asyncio.to_thread(warn_of_unusable, self._pronunciations, infos)

    async def _watch(self) -> None:
        voices, limits = self._table.in_memory, self._settings.limits
        await watch_until_dead(self._workers, voices, limits, self.listeners.set_alive)
        self.has_died.set()


@asynccontextmanager
async def service_with_gateway(
    settings: ServiceSettings,
    gateway: "GatewayListeners",
    on_ready: Callable[[Service, "GatewayAddresses"], None],
) -> AsyncIterator["Running[ServiceSettings]"]:
    """The application of `onset serve`."""
    from gateway_aio import Lifecycle  # aiohttp is slow to import, and the tools do without it.
    from tts_service.server.shutdown import Running

    # The ports open first: a busy one is reported before a download, and probes get an answer.
    async with Service(settings) as service:
        lifecycle = Lifecycle(lambda: service.listeners.is_alive)
        async with gateway.open(await service.listeners.open_socket(), lifecycle) as addresses:
            await service.prepare()
            on_ready(service, addresses)
            yield Running([service.listeners, lifecycle], service.reload, service.has_died)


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
