"""The voices that a service offers: loading them beside live turns, and unloading them.

A voice that `--voice` names is loaded before it is offered. One that `--on-demand` allows is
offered from the catalogue, and loaded by its first turn. Either is unloaded only once no call holds
it: when a reload has removed it or, on demand, when it is idle or its place is needed.
"""

import asyncio
import gc
import logging
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from contextlib import ExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, TypeVar

from tts_service.engines.protocol import AudioChunk, SynthesisInput, Voice, VoiceInfo
from tts_service.errors import Reason, SetupError, TurnError
from tts_service.limits import Limits
from tts_service.pipeline.cache import SegmentCache
from tts_service.scheduler.identity import identity_of
from tts_service.scheduler.warm_up import warm_up
from tts_service.scheduler.workers import Workers
from tts_service.server import voice_sources
from tts_service.server.allocator import Allocator
from tts_service.server.background import BELOW_THE_SLOTS, BackgroundThreads
from tts_service.telemetry.timings import now

log = logging.getLogger("onset.voices")

Result = TypeVar("Result")

_SWEEP_S = 0.5
_HANDOVER_S = 1.0
"""The wait for a place on demand, since a caller's last turn may still be closing."""
_POLL_S = 0.02
_NOT_LOADED = VoiceInfo("", "", 0, ())


class UnloadableVoice:
    """A voice whose memory can be freed while closed requests still refer to it."""

    def __init__(self, voice: Voice[Any]) -> None:
        self.info, self.sample_input = voice.info, voice.sample_input
        self._voice = voice

    def start(self, synthesis_input: SynthesisInput) -> Any:
        return self._voice.start(synthesis_input)

    def advance(self, jobs: Sequence[Any], threads: int = 1) -> Sequence[AudioChunk]:
        return self._voice.advance(jobs, threads)

    def unload(self) -> None:
        del self._voice


@dataclass(eq=False, slots=True)
class Entry:
    """One voice in the table. It is the `Offer` that calls choose from."""

    info: VoiceInfo
    fingerprint: Hashable = None
    fetch: Callable[["Entry"], Awaitable[TurnError | None]] | None = None
    """Set for a voice on demand."""
    voice: UnloadableVoice | None = None
    """Set while it is loaded and warm."""
    fetching: asyncio.Future[TurnError | None] | None = None
    holds: int = 0
    used_at: float = 0.0

    @property
    def is_on_demand(self) -> bool:
        return self.fetch is not None

    def hold(self) -> None:
        self.holds += 1

    def release(self) -> None:
        self.holds -= 1
        self.used_at = now()

    async def loaded(self) -> Voice[Any]:
        while self.voice is None:
            assert self.fetch
            if not self.fetching or self.fetching.done():
                self.fetching = asyncio.ensure_future(self.fetch(self))
            # All callers share one fetch, which goes on if they leave.
            if error := await asyncio.shield(self.fetching):
                raise error
        return self.voice


class VoiceTable:
    def __init__(
        self,
        load: Callable[[str], Voice[Any]],
        workers: Workers,
        cache: SegmentCache,
        limits: Limits,
    ) -> None:
        """`load` makes a voice from its spec. It is called on a thread."""
        self.offered: dict[str, Entry] = {}
        """By name, the default first."""
        self.in_memory: dict[UnloadableVoice, Entry] = {}
        self._load_voice = load
        self._workers = workers
        self._cache = cache
        self._limits = limits
        self._threads = BackgroundThreads()
        self._catalogue: tuple[Sequence[str], list[VoiceInfo]] = (), []
        """The last patterns, and the voices that they matched."""
        self._places: set[Entry] = set()
        """The voices on demand that are loaded or loading."""
        self._allocator = Allocator()
        self._has_freed = False

    @asynccontextmanager
    async def changing_to(
        self, specs: Sequence[str], patterns: Sequence[str]
    ) -> AsyncIterator[dict[str, Entry]]:
        """Loads what is new, and yields the new table. It takes effect unless the block raises."""
        if patterns != self._catalogue[0]:
            listed = await self._in_background(voice_sources.catalogue_voices, patterns)
            self._catalogue = patterns, listed
        with ExitStack() as holds:
            table: dict[str, Entry] = {}
            try:
                for spec in specs:
                    entry = await self._named(spec, holds)
                    if entry.info.name in table:
                        raise SetupError(f"two voices are named {entry.info.name}; use NAME={spec}")
                    table[entry.info.name] = entry
            except SetupError as error:
                error.add_note("It was given as --voice.")
                raise
            for info in self._catalogue[1]:
                known = self.offered.get(info.name)
                entry = known if known and known.is_on_demand else Entry(info, fetch=self._fetch)
                table.setdefault(info.name, entry)
            yield table
            self.offered = table
        self._threads = BackgroundThreads(BELOW_THE_SLOTS)  # From now on there are listeners.

    async def unload_unused(self) -> None:
        """Runs for ever."""
        while True:
            await asyncio.sleep(_SWEEP_S)
            for voice, entry in [*self.in_memory.items()]:
                if not self._is_wanted(voice, entry) and not self._is_in_use(voice):
                    self._unload(voice)
            if self._has_freed:
                self._has_freed = False
                await asyncio.to_thread(self._allocator.trim)

    def close(self) -> None:
        for entry in self._places:
            if entry.fetching:
                entry.fetching.cancel()

    async def _named(self, spec: str, holds: ExitStack) -> Entry:
        fingerprint = await self._in_background(voice_sources.fingerprint, spec)
        for entry in self.offered.values():
            if entry.fingerprint == fingerprint:
                return entry
        entry = Entry(_NOT_LOADED, fingerprint)
        entry.hold()
        holds.callback(entry.release)
        await self._load(spec, entry)
        return entry

    async def _fetch(self, entry: Entry) -> TurnError | None:
        """Loads a voice on demand. Returns the error for the calls that wait for it."""
        name, began_at = entry.info.name, now()
        entry.hold()
        try:
            if not await self._take_place(entry):
                most = self._limits.on_demand_voices
                message = f"{name} is not loaded, and all {most} voices on demand are in use"
                return TurnError(Reason.OVERLOADED, message, _HANDOVER_S, rule="on_demand_voices")
            log.info("loading %s on demand", name)
            spec = await self._in_background(voice_sources.fetch, name)
            await self._load(spec, entry)
        except Exception as error:
            self._places.discard(entry)
            log.error("%s failed to load: %s", name, error, exc_info=type(error) is not SetupError)
            return TurnError(Reason.ENGINE_FAULT, f"{name} failed to load; see the server's log")
        finally:
            entry.release()
        log.info("%s is loaded", name, extra={"fields": {"seconds": round(now() - began_at, 1)}})
        return None

    async def _take_place(self, entry: Entry) -> bool:
        """If all places are taken, the voice that has been idle the longest gives up its own."""
        gives_up_at = now() + _HANDOVER_S
        while len(self._places) >= self._limits.on_demand_voices:
            by_age = sorted(self._places, key=attrgetter("used_at"))
            if idle := [e.voice for e in by_age if e.voice and not self._is_in_use(e.voice)]:
                self._unload(idle[0])
            elif now() < gives_up_at:
                await asyncio.sleep(_POLL_S)
            else:
                return False
        self._places.add(entry)
        return True

    async def _load(self, spec: str, entry: Entry) -> None:
        is_live, modules = bool(self.offered), len(sys.modules)
        # A server that never changes its voices keeps the allocator's own settings.
        with self._allocator.keeping_nothing() if is_live else nullcontext():
            voice = UnloadableVoice(await self._in_background(self._load_voice, spec))
            if is_live and len(sys.modules) > modules:
                # Full collections would walk all that was imported, and stall the loop. Freezing
                # also keeps the cycles of the turns that now run, so it is not done every time.
                gc.freeze()
            await self._warm_up(voice, entry)

    async def _warm_up(self, voice: UnloadableVoice, entry: Entry) -> None:
        # A model that is shared may be in a slot now, and is warm already.
        is_cold = not self._shares_model(voice)
        self.in_memory[voice] = entry
        try:
            await warm_up(self._workers, voice, self._threads, is_cold=is_cold)
        except Exception as error:
            raise SetupError(f"{voice.info.name} failed to speak: {error}") from error
        entry.info, entry.voice = voice.info, voice

    def _is_wanted(self, voice: UnloadableVoice, entry: Entry) -> bool:
        is_idle = entry.is_on_demand and now() - entry.used_at > self._limits.on_demand_idle_s
        return entry.voice is voice and self.offered.get(voice.info.name) is entry and not is_idle

    def _is_in_use(self, voice: UnloadableVoice) -> bool:
        """A pass may outlast its call, and measuring a voice needs no call."""
        return self.in_memory[voice].holds > 0 or any(
            work.voice is voice
            for device in self._workers.scheduler.devices.values()
            for works in (device.requests, device.waiting, device.running)
            for work in works
        )

    def _shares_model(self, voice: UnloadableVoice) -> bool:
        model = voice.info.model
        return bool(model) and any(other.info.model == model for other in self.in_memory)

    def _unload(self, voice: UnloadableVoice) -> None:
        entry = self.in_memory.pop(voice)
        if entry.voice is voice:
            entry.voice = None
            self._places.discard(entry)
        if not self._shares_model(voice):
            self._workers.scheduler.forget_costs(voice)
        self._cache.forget(identity_of(voice))
        with self._allocator.keeping_nothing():
            voice.unload()
        self._has_freed = True
        log.info("%s is unloaded", voice.info.name)

    async def _in_background(self, work: Callable[[Any], Result], argument: object) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work, argument)
