"""The three RPCs. `Synthesize` is `StreamSynthesize` collected: both run the same turn."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from typing import Any, TypeAlias

import grpc

from onset.v1 import tts_pb2 as pb
from tts_service import limits
from tts_service.cache import SegmentCache
from tts_service.engines.protocol import Voice
from tts_service.errors import Reason, TurnError
from tts_service.rpc import requests, responses
from tts_service.rpc.status import abort
from tts_service.scheduler.slots import Scheduler
from tts_service.turn import Turn

log = logging.getLogger(__name__)

Context: TypeAlias = grpc.aio.ServicerContext[Any, Any]
Requests: TypeAlias = AsyncIterator[pb.StreamSynthesizeRequest]


class TextToSpeech:
    def __init__(self, scheduler: Scheduler, cache: SegmentCache) -> None:
        self.voices: Mapping[str, Voice[Any]] = {}
        """By name, the default first. Empty while the service takes no calls."""
        self._scheduler = scheduler
        self._cache = cache

    async def Synthesize(
        self, request: pb.SynthesizeRequest, context: Context
    ) -> pb.SynthesizeResponse:
        async with self._turn(request.config, context, unary=request) as turn:
            turn.write(request.text)
            turn.end()
            events = [event async for event in turn.events()]
            return await asyncio.to_thread(responses.unary_response, events)

    async def StreamSynthesize(self, incoming: Requests, context: Context) -> None:
        try:
            async with asyncio.timeout(limits.IDLE_S):
                first = await anext(incoming, pb.StreamSynthesizeRequest(end=True))
        except TimeoutError:
            await abort(context, limits.idle())
        async with self._turn(first.config, context) as turn:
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
    async def _turn(
        self,
        config: pb.SynthesisConfig,
        context: Context,
        unary: pb.SynthesizeRequest | None = None,
    ) -> AsyncIterator[Turn]:
        """A turn that lives as long as its call, and whose failure becomes the call's status."""
        try:
            turn = self._open(config, unary)
            # The next call under an ordering key may speak only once this one's status is out.
            context.add_done_callback(lambda _: turn.close())
            try:
                yield turn
            except BaseException:
                turn.close()
                raise
        except TurnError as error:
            await abort(context, error)
        except grpc.aio.InternalError:
            pass  # A write found that the caller had gone.
        except Exception as error:
            log.exception("a turn failed unexpectedly")
            message = f"the service failed with {type(error).__name__}; see the server's log"
            await abort(context, TurnError(Reason.ENGINE_FAULT, message))

    def _open(self, message: pb.SynthesisConfig, unary: pb.SynthesizeRequest | None) -> Turn:
        if not self.voices:
            raise _not_ready()
        ordering = requests.read_ordering(message)
        try:
            if unary:
                requests.check_unary(unary)
            voice, config = requests.read_config(message, self.voices)
            return Turn(config, voice, self._scheduler, self._cache)
        except TurnError as error:
            if ordering and error.retry_after_s is None:
                self._scheduler.forfeit(ordering)
            raise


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
