"""The RPCs. `Synthesize` is `StreamSynthesize` collected: both run the same turn."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import grpc
from google.protobuf.message import DecodeError

from onset.transport.limits import DEFAULT_MAX_WAIT_MS
from onset.transport.reasons import TurnOutcome
from onset.v1 import tts_pb2 as pb
from tts_service.engines.protocol import Voice
from tts_service.errors import Reason, TurnError
from tts_service.limits import Limits
from tts_service.pipeline.cache import SegmentCache
from tts_service.pipeline.config import TurnConfig
from tts_service.pipeline.driver import TurnDriver
from tts_service.rpc import requests, responses
from tts_service.rpc.access import Access
from tts_service.rpc.keys import Key
from tts_service.rpc.status import abort
from tts_service.rpc.unary import HeldAudio, UnaryResponse
from tts_service.rpc.voices import Offer
from tts_service.scheduler.workers import Workers
from tts_service.telemetry.report import TurnReport
from tts_service.telemetry.timings import now
from tts_service.text.lexicon import PronunciationIndex

log = logging.getLogger(__name__)

SERVICE_NAME = pb.DESCRIPTOR.services_by_name["TextToSpeechService"].full_name
_HALF_CLOSE_S = 2.0

Context: TypeAlias = grpc.aio.ServicerContext[Any, Any]
Requests: TypeAlias = AsyncIterator[pb.StreamSynthesizeRequest]


@dataclass(frozen=True, slots=True)
class _Call:
    """An authenticated call."""

    context: Context
    caller: Key
    report: TurnReport


class TextToSpeech:
    def __init__(
        self,
        workers: Workers,
        cache: SegmentCache,
        access: Access,
        limits: Limits,
        record_text: bool = False,
        pronunciations: Callable[[], PronunciationIndex] = PronunciationIndex,
        max_wait_ms: int = DEFAULT_MAX_WAIT_MS,
    ) -> None:
        """`pronunciations` gives the operator's list as it now stands."""
        self.takes_calls = False
        self._voices: Mapping[str, Offer] = {}
        self._workers = workers
        self._cache = cache
        self._access = access
        self._limits = limits
        self._record_text = record_text
        self._pronunciations = pronunciations
        self._max_wait_ms = max_wait_ms
        self._held_audio = HeldAudio()

    def set_voices(self, voices: Sequence[Offer]) -> None:
        """The default comes first. With none, new calls are refused, and open ones go on."""
        self.takes_calls = bool(voices)
        self._voices = {voice.info.name: voice for voice in voices} or self._voices

    async def Synthesize(self, request: pb.SynthesizeRequest, context: Context) -> bytes:
        """Returns the response already serialized."""
        async with self._call("Synthesize", context) as call:
            if not request.config.HasField("max_wait_ms"):
                request.config.max_wait_ms = self._max_wait_ms
            response = UnaryResponse(self._held_audio, self._limits)
            _when_done(context, response.release)
            async with self._turn(request.config, call, unary=request) as turn:
                turn.write(request.text)
                turn.end()
                return await response.collect(turn)

    async def StreamSynthesize(self, incoming: Requests, context: Context) -> None:
        async with self._call("StreamSynthesize", context) as call:
            async with _within(self._limits.idle_s, self._limits.idle):
                first = await anext(incoming, pb.StreamSynthesizeRequest(end=True))
            async with self._turn(first.config, call) as turn:
                _apply(first, turn)
                reading = asyncio.create_task(_read_on(incoming, turn))
                try:
                    await self._write_events(turn, context)
                    if "via" in _headers(context):
                        turn.close()
                        # HAProxy drops what it has yet to pass on if the caller's side is open.
                        await asyncio.wait([reading], timeout=_HALF_CLOSE_S)
                finally:
                    reading.cancel()

    async def ListVoices(
        self, request: pb.ListVoicesRequest, context: Context
    ) -> pb.ListVoicesResponse:
        try:
            usable = self._access.caller(_headers(context)).usable(self._voices)
            self._require_ready()
        except TurnError as error:
            await abort(context, error)
        response = responses.voices_response(offer.info for offer in usable.values())
        for voice in response.voices:
            voice.on_demand = usable[voice.name].is_on_demand
        return response

    async def CreateToken(
        self, request: pb.CreateTokenRequest, context: Context
    ) -> pb.CreateTokenResponse:
        try:
            caller = self._access.caller(_headers(context), takes_token=False)
            lifetime_s = requests.read_lifetime(request)
        except TurnError as error:
            await abort(context, error)
        token = caller.token(expiry=math.ceil(time.time()) + lifetime_s)
        return pb.CreateTokenResponse(token=token, lifetime_s=lifetime_s)

    async def _write_events(self, turn: TurnDriver, context: Context) -> None:
        loop = asyncio.get_running_loop()
        async with aclosing(turn.events()) as events, _within(None, self._limits.stalled) as stall:
            async for event in events:
                stall.reschedule(loop.time() + self._limits.stall_s)
                await context.write(responses.stream_response(event))
                stall.reschedule(None)

    def _require_ready(self) -> None:
        if not self.takes_calls:
            message = "the service is starting or stopping"
            raise TurnError(Reason.NOT_READY, message, retry_after_s=1.0)

    @asynccontextmanager
    async def _call(self, method: str, context: Context) -> AsyncIterator[_Call]:
        """Authenticates a call, and turns the way it ends into its status and its report."""
        headers = _headers(context)
        report = TurnReport(f"{SERVICE_NAME}/{method}", headers, self._record_text)
        try:
            caller = self._access.caller(headers)
            report.key_name = caller.name
            self._require_ready()
            await self._access.enter(caller)
            _when_done(context, lambda: self._access.leave(caller))
            yield _Call(context, caller, report)
        except (asyncio.CancelledError, grpc.aio.InternalError):
            # The second is a write that found the caller gone.
            report.close(TurnOutcome.CANCELLED, "CANCELLED")
            raise asyncio.CancelledError from None
        except Exception as fault:
            error = _as_turn_error(fault)
            outcome = TurnOutcome.of_error(error.reason, report.has_started)
            report.close(outcome, error.reason.grpc_code, error.reason.value, error.rule)
            await abort(context, error)
        else:
            report.close(TurnOutcome.FINISHED, "OK")
            _cancel_after(self._limits.stall_s, context)

    @asynccontextmanager
    async def _turn(
        self, message: pb.SynthesisConfig, call: _Call, unary: pb.SynthesizeRequest | None = None
    ) -> AsyncIterator[TurnDriver]:
        """A turn that lives as long as its call."""
        limits = self._limits
        ordering = requests.read_ordering(message, call.caller, limits)
        try:
            if unary:
                requests.check_unary(unary, limits)
            voice, config = await self._choose_voice(message, call)
            timeout_s = call.context.time_remaining()
            config = replace(
                config,
                timeout_s=math.inf if timeout_s is None else timeout_s,
                unary_characters=len(unary.text) if unary else 0,
            )
            turn = TurnDriver(config, voice, self._workers, self._cache, limits, call.report)
        except TurnError as error:
            if ordering and error.retry_after_s is None:
                self._workers.scheduler.skip_index(ordering, now())
            raise
        # The next call under an ordering key may speak only once this one's status is out.
        _when_done(call.context, turn.close)
        try:
            yield turn
        except BaseException:
            turn.close()
            raise

    async def _choose_voice(
        self, message: pb.SynthesisConfig, call: _Call
    ) -> tuple[Voice[Any], TurnConfig]:
        """The call holds the voice from here on. A request that is refused starts no download."""

        def read(offered: Mapping[str, Offer]) -> tuple[Offer, TurnConfig]:
            words = self._pronunciations()
            return requests.read_config(message, offered, call.caller, self._limits, words)

        offer, config = read(self._voices)
        offer.hold()
        _when_done(call.context, offer.release)
        listed, voice = offer.info, await offer.loaded()
        if voice.info is not listed:
            _, config = read({listed.name: offer})
        return voice, config


def _headers(context: Context) -> dict[str, str]:
    metadata = context.invocation_metadata() or ()
    return {name: value for name, value in metadata if isinstance(value, str)}


@asynccontextmanager
async def _within(
    seconds: float | None, error: Callable[[], TurnError]
) -> AsyncIterator[asyncio.Timeout]:
    try:
        async with asyncio.timeout(seconds) as timeout:
            yield timeout
    except TimeoutError:
        raise error() from None


def _when_done(context: Context, action: Callable[[], None]) -> None:
    """Run `action` once the status is out, or the call is lost."""
    # gRPC keeps its callbacks, in a cycle, long after the call. This one lets go of the turn.
    pending = [action]
    context.add_done_callback(lambda _: pending.pop()())  # type: ignore[arg-type]


def _cancel_after(seconds: float, context: Context) -> None:
    """Cancel the handler if its unary response stays unread. gRPC would wait for ever."""
    if task := asyncio.current_task():
        timer = task.get_loop().call_later(seconds, task.cancel)
        _when_done(context, timer.cancel)


async def _read_on(incoming: Requests, turn: TurnDriver) -> None:
    try:
        async for request in incoming:
            if request.HasField("config"):
                raise TurnError(Reason.BAD_FIELD, "config is allowed in the first message only")
            _apply(request, turn)
        turn.end()
    except Exception as error:
        turn.fail(error)


def _apply(request: pb.StreamSynthesizeRequest, turn: TurnDriver) -> None:
    if request.text:
        turn.write(request.text)
    if request.flush:
        turn.flush()
    if request.end:
        turn.end()
    if request.HasField("playback"):
        turn.report_playback(request.playback.played_ms, request.playback.paused)


def _as_turn_error(error: Exception) -> TurnError:
    if isinstance(error, TurnError):
        return error
    if isinstance(error, DecodeError):
        return TurnError(Reason.BAD_FIELD, "a message is not a valid StreamSynthesizeRequest")
    log.error("a turn failed", exc_info=error)
    return TurnError(
        Reason.ENGINE_FAULT, f"synthesis failed with {type(error).__name__}; see the server's log"
    )
