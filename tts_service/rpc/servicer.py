"""The three RPCs. `Synthesize` is `StreamSynthesize` collected: both run the same turn."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager, contextmanager
from typing import Any, TypeAlias

import grpc
from google.protobuf.message import DecodeError

from onset.v1 import tts_pb2 as pb
from tts_service import limits
from tts_service.cache import SegmentCache
from tts_service.engines.protocol import Voice
from tts_service.errors import Reason, TurnError
from tts_service.rpc import requests, responses
from tts_service.rpc.status import CODES, abort
from tts_service.scheduler.slots import Scheduler
from tts_service.telemetry.report import Outcome, TurnReport
from tts_service.turn import Turn

log = logging.getLogger(__name__)

SERVICE_NAME = pb.DESCRIPTOR.services_by_name["TextToSpeechService"].full_name

Context: TypeAlias = grpc.aio.ServicerContext[Any, Any]
Requests: TypeAlias = AsyncIterator[pb.StreamSynthesizeRequest]


class TextToSpeech:
    def __init__(
        self, scheduler: Scheduler, cache: SegmentCache, record_text: bool = False
    ) -> None:
        self.voices: Mapping[str, Voice[Any]] = {}
        """By name, the default first. Empty while the service takes no calls."""
        self._scheduler = scheduler
        self._cache = cache
        self._record_text = record_text

    async def Synthesize(
        self, request: pb.SynthesizeRequest, context: Context
    ) -> pb.SynthesizeResponse:
        async with self._reporting("Synthesize", context) as report:
            with self._turn(request.config, context, report, unary=request) as turn:
                turn.write(request.text)
                turn.end()
                events = [event async for event in turn.events()]
                return await asyncio.to_thread(responses.unary_response, events)

    async def StreamSynthesize(self, incoming: Requests, context: Context) -> None:
        async with self._reporting("StreamSynthesize", context) as report:
            first = await _first_of(incoming)
            with self._turn(first.config, context, report) as turn:
                _apply(first, turn)
                reading = asyncio.create_task(_read_on(incoming, turn))
                try:
                    async with aclosing(turn.events()) as events:
                        async for event in events:
                            await context.write(responses.stream_response(event))
                finally:
                    reading.cancel()

    async def ListVoices(
        self, request: pb.ListVoicesRequest, context: Context
    ) -> pb.ListVoicesResponse:
        if not self.voices:
            await abort(context, _not_ready())
        return responses.voices_response(voice.info for voice in self.voices.values())

    @asynccontextmanager
    async def _reporting(self, method: str, context: Context) -> AsyncIterator[TurnReport]:
        """However the call ends, that becomes both its status and its record."""
        headers = context.invocation_metadata() or ()
        metadata = {key: value for key, value in headers if isinstance(value, str)}
        report = TurnReport(f"{SERVICE_NAME}/{method}", metadata, self._record_text)
        try:
            yield report
        except (asyncio.CancelledError, grpc.aio.InternalError):
            # The second is a write that found the caller gone.
            report.close(Outcome.CANCELLED, "CANCELLED")
            raise asyncio.CancelledError from None
        except Exception as fault:
            error = _as_turn_error(fault)
            has_failed = report.has_started or error.reason is Reason.ENGINE_FAULT
            outcome = Outcome.FAILED if has_failed else Outcome.REFUSED
            report.close(outcome, CODES[error.reason].name, error.reason.value)
            await abort(context, error)
        else:
            report.close(Outcome.FINISHED, "OK")

    @contextmanager
    def _turn(
        self,
        message: pb.SynthesisConfig,
        context: Context,
        report: TurnReport,
        unary: pb.SynthesizeRequest | None = None,
    ) -> Iterator[Turn]:
        """A turn that lives as long as its call."""
        if not self.voices:
            raise _not_ready()
        ordering = requests.read_ordering(message)
        try:
            if unary:
                requests.check_unary(unary)
            voice, config = requests.read_config(message, self.voices)
            turn = Turn(config, voice, self._scheduler, self._cache, report)
        except TurnError as error:
            if ordering and error.retry_after_s is None:
                self._scheduler.forfeit(ordering)
            raise
        # The next call under an ordering key may speak only once this one's status is out.
        context.add_done_callback(lambda _: turn.close())
        try:
            yield turn
        except BaseException:
            turn.close()
            raise


async def _first_of(incoming: Requests) -> pb.StreamSynthesizeRequest:
    try:
        async with asyncio.timeout(limits.IDLE_S):
            return await anext(incoming, pb.StreamSynthesizeRequest(end=True))
    except TimeoutError:
        raise limits.idle() from None


async def _read_on(incoming: Requests, turn: Turn) -> None:
    try:
        async for request in incoming:
            if request.HasField("config"):
                raise TurnError(Reason.BAD_FIELD, "config is allowed in the first message only")
            _apply(request, turn)
        turn.end()
    except Exception as error:
        turn.fail(error)


def _apply(request: pb.StreamSynthesizeRequest, turn: Turn) -> None:
    if request.text:
        turn.write(request.text)
    if request.flush:
        turn.flush()
    if request.end:
        turn.end()
    if request.HasField("playback"):
        turn.report_playback(request.playback.played_ms, request.playback.paused)


def _not_ready() -> TurnError:
    return TurnError(Reason.NOT_READY, "the service is starting or stopping", retry_after_s=1.0)


def _as_turn_error(error: Exception) -> TurnError:
    if isinstance(error, TurnError):
        return error
    if isinstance(error, DecodeError):
        return TurnError(Reason.BAD_FIELD, "a message is not a valid StreamSynthesizeRequest")
    log.error("a turn failed", exc_info=error)
    return TurnError(
        Reason.ENGINE_FAULT, f"synthesis failed with {type(error).__name__}; see the server's log"
    )
