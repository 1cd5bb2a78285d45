"""One turn over HTTP: the whole text in the request, the events streamed in the response."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import aclosing, closing
from typing import Any, Protocol

from aiohttp import HttpVersion11, web

from gateway_aio import tcp, wire
from gateway_aio.backend.client import BACKEND, forwarded_metadata
from gateway_aio.errors import bad_field, idle, over_limit
from gateway_aio.limits import LIMITS, Limits
from gateway_aio.telemetry import RecordedCall, TurnRecord, open_connection
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb

EVENT_STREAM = "text/event-stream"

_MEDIA_TYPES = {
    pb.AUDIO_ENCODING_PCM_S16LE: "audio/pcm",
    pb.AUDIO_ENCODING_WAV: "audio/wav",
    pb.AUDIO_ENCODING_MULAW: "audio/pcmu",
    pb.AUDIO_ENCODING_ALAW: "audio/pcma",
    pb.AUDIO_ENCODING_OGG_OPUS: "audio/ogg",
    pb.AUDIO_ENCODING_MP3: "audio/mpeg",
    pb.AUDIO_ENCODING_FLAC: "audio/flac",
    pb.AUDIO_ENCODING_AAC: "audio/aac",
}


class Framing(Protocol):
    """How a response body carries a turn."""

    def content_type(self, info: pb.TurnInfo) -> str: ...

    def event(self, event: pb.StreamSynthesizeResponse) -> bytes: ...

    def error(self, error: OnsetError) -> bytes:
        """Last words, before the connection is broken."""


class AudioOnly:
    def content_type(self, info: pb.TurnInfo) -> str:
        return _MEDIA_TYPES.get(info.encoding, "application/octet-stream")

    def event(self, event: pb.StreamSynthesizeResponse) -> bytes:
        return event.audio.data

    def error(self, error: OnsetError) -> bytes:
        return b""


def server_sent_event(body: dict[str, Any]) -> bytes:
    return f"data: {json.dumps(body)}\n\n".encode()


async def read_json(request: web.Request) -> dict[str, Any]:
    """Whatever the Content-Type, since `curl -d` claims to send a form."""
    limits = request.app[LIMITS]
    try:
        async with asyncio.timeout(limits.silent_peer_s):
            return wire.parse_object(await request.read())
    except TimeoutError:
        raise idle(f"the body did not arrive within {limits.silent_peer_s:g} s") from None
    except web.HTTPRequestEntityTooLarge:
        raise over_limit(f"the body is larger than {limits.body_bytes:,} bytes") from None
    except web.RequestPayloadError:
        raise bad_field("the body is not in its Content-Encoding, or is cut short") from None


def check_text(text: str, field: str, limits: Limits) -> None:
    if not text:
        raise bad_field(f"{field} is empty; give the text to speak")
    if len(text) > limits.unary_characters:
        raise over_limit(
            f"{field} has {len(text):,} characters; the limit is "
            f"{limits.unary_characters:,}, so stream longer text over /v1/stream"
        )


async def relay(
    request: web.Request, turn: pb.SynthesizeRequest, framing: Framing
) -> web.StreamResponse:
    """Raises an error that comes before any audio, and breaks the connection on a later one."""
    record = TurnRecord("http", forwarded_metadata(request.headers))
    with open_connection("http"), closing(record):
        call = request.app[BACKEND].open_turn(record, turn.config)
        return await _relay(request, call, turn, framing)


async def _relay(
    request: web.Request, call: RecordedCall, turn: pb.SynthesizeRequest, framing: Framing
) -> web.StreamResponse:
    try:
        await call.send(pb.StreamSynthesizeRequest(config=turn.config, text=turn.text, end=True))
        async with aclosing(event async for event in call) as events:
            opening = await _until_first_audio(events)
            response = _response(opening[0].started, framing)
            tcp.keep_backlog_short(request)
            try:
                await response.prepare(request)
                await _write(request, response, b"".join(map(framing.event, opening)))
                await _stream(request, response, events, framing)
            except (TimeoutError, ConnectionError):
                tcp.reset(request)
            return response
    finally:
        call.cancel()


async def _until_first_audio(
    events: AsyncIterator[pb.StreamSynthesizeResponse],
) -> list[pb.StreamSynthesizeResponse]:
    opening = []
    async for event in events:
        opening.append(event)
        if event.HasField("audio"):
            break
    return opening


def _response(info: pb.TurnInfo, framing: Framing) -> web.StreamResponse:
    return web.StreamResponse(
        headers={
            "Content-Type": framing.content_type(info),
            "Onset-Sample-Rate": str(info.sample_rate_hz),
            "Cache-Control": "no-store",
            # Asks nginx to pass each chunk on as it comes.
            "X-Accel-Buffering": "no",
        }
    )


async def _stream(
    request: web.Request,
    response: web.StreamResponse,
    events: AsyncIterator[pb.StreamSynthesizeResponse],
    framing: Framing,
) -> None:
    try:
        async for event in events:
            await _write(request, response, framing.event(event))
    except OnsetError as error:
        await _write(request, response, framing.error(error))
        _break_off(request)


async def _write(request: web.Request, response: web.StreamResponse, data: bytes) -> None:
    if data:
        async with asyncio.timeout(request.app[LIMITS].silent_peer_s):
            await response.write(data)


def _break_off(request: web.Request) -> None:
    """Cut-off audio must not look like success, so the body never gets its closing chunk."""
    if request.version < HttpVersion11:
        tcp.reset(request)  # HTTP/1.0 has no chunks: there, closing is the proper ending.
    elif request.transport:
        request.transport.close()
