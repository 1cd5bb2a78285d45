"""One turn over HTTP: the whole text in the request, the events streamed in the response."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any, Protocol

from aiohttp import HttpVersion11, web

from gateway_aio import json_codec
from gateway_aio.errors import bad_field, over_limit, quote
from gateway_aio.listeners import sockets
from gateway_aio.session import GatewaySession
from gateway_aio.settings import GatewayLimits
from onset.errors import OnsetError
from onset.transport.reasons import Reason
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
    """The format of a response body: its content type, and the bytes for each event."""

    def content_type(self, info: pb.TurnInfo) -> str: ...

    def event(self, event: pb.StreamSynthesizeResponse) -> bytes: ...

    def error(self, error: OnsetError) -> bytes:
        """The final error frame, sent before the connection is broken."""


class AudioOnly:
    """The framing that sends the audio and nothing else."""

    def content_type(self, info: pb.TurnInfo) -> str:
        return _MEDIA_TYPES.get(info.encoding, "application/octet-stream")

    def event(self, event: pb.StreamSynthesizeResponse) -> bytes:
        return event.audio.data

    def error(self, error: OnsetError) -> bytes:
        return b""


def server_sent_event(body: dict[str, Any]) -> bytes:
    return f"data: {json.dumps(body)}\n\n".encode()


async def read_json(request: web.Request, limits: GatewayLimits) -> dict[str, Any]:
    """Reads the body as a JSON object, whatever its Content-Type: `curl -d` says it is a form."""
    try:
        async with asyncio.timeout(limits.silent_peer_s):
            return json_codec.parse_object(await request.read())
    except TimeoutError:
        message = f"the body did not arrive within {limits.silent_peer_s:g} s"
        raise OnsetError.of(Reason.IDLE, message) from None
    except web.HTTPRequestEntityTooLarge:
        raise over_limit(f"the body is larger than {limits.body_bytes:,} bytes") from None
    except web.RequestPayloadError:
        raise bad_field("the body is not in its Content-Encoding, or is cut short") from None


def check_text(text: str, field: str, limits: GatewayLimits) -> None:
    if not text:
        raise bad_field(f"{field} is empty; give the text to speak")
    if len(text) > limits.unary_characters:
        raise over_limit(
            f"{field} has {len(text):,} characters; the limit is "
            f"{limits.unary_characters:,}, so stream longer text over /v1/stream"
        )


def wants_whole_file(fields: dict[str, Any]) -> bool:
    """Whether the body has `"stream": false`."""
    if not isinstance(stream := fields.get("stream"), bool | None):
        raise bad_field(f"stream must be true or false, not {quote(stream)}")
    return stream is False


async def stream_turn(
    request: web.Request, session: GatewaySession, wanted: pb.SynthesizeRequest, framing: Framing
) -> web.StreamResponse:
    """Streams a turn. An error before any audio is raised; a later one breaks the connection."""

    async def write(data: bytes) -> None:
        if data:
            async with asyncio.timeout(session.limits.silent_peer_s):
                await response.write(data)

    with session.single_turn(wanted) as turn:
        async with aclosing(turn.events()) as events:
            opening = await _until_first_audio(events)
            response = response_for(opening[0].started, framing)
            sockets.limit_send_buffer(request.transport)
            try:
                await response.prepare(request)
                await write(b"".join(map(framing.event, opening)))
                try:
                    async for event in events:
                        await write(framing.event(event))
                except OnsetError as error:
                    await write(framing.error(error))
                    _break_off(request)
            except (TimeoutError, ConnectionError):
                sockets.reset(request.transport)
            return response


async def _until_first_audio(
    events: AsyncIterator[pb.StreamSynthesizeResponse],
) -> list[pb.StreamSynthesizeResponse]:
    opening = []
    async for event in events:
        opening.append(event)
        if event.HasField("audio"):
            break
    return opening


def response_for(info: pb.TurnInfo, framing: Framing) -> web.StreamResponse:
    return web.StreamResponse(
        headers={
            "Content-Type": framing.content_type(info),
            "Onset-Sample-Rate": str(info.sample_rate_hz),
            "Cache-Control": "no-store",
            # Asks nginx to pass each chunk on as it comes.
            "X-Accel-Buffering": "no",
        }
    )


def _break_off(request: web.Request) -> None:
    """Closes the connection without the last chunk, so that cut-off audio never looks complete."""
    if request.version < HttpVersion11:
        sockets.reset(request.transport)  # HTTP/1.0 has no chunks, so a close means success.
    elif request.transport:
        request.transport.close()
