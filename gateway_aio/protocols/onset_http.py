"""Onset's own HTTP API: the contract's messages as JSON."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from gateway_aio import json_codec
from gateway_aio.errors import bad_field, error_json
from gateway_aio.listeners.http import HttpProtocol, Route, authorization_header
from gateway_aio.listeners.http_streaming import (
    EVENT_STREAM,
    AudioOnly,
    Framing,
    check_text,
    read_json,
    server_sent_event,
    stream_turn,
    wants_whole_file,
)
from gateway_aio.listeners.http_whole_file import send_whole_file
from gateway_aio.session import GatewaySession
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb

_FIELDS = (*pb.SynthesizeRequest.DESCRIPTOR.fields_by_name, "stream")


@dataclass(frozen=True, slots=True)
class _EventFraming:
    media_type: str
    frame: Callable[[dict[str, Any]], bytes]

    def content_type(self, info: pb.TurnInfo) -> str:
        return self.media_type

    def event(self, event: pb.StreamSynthesizeResponse) -> bytes:
        return self.frame(json_codec.to_json(event))

    def error(self, error: OnsetError) -> bytes:
        return self.frame(error_json(error))


def _json_line(body: dict[str, Any]) -> bytes:
    return f"{json.dumps(body)}\n".encode()


_EVENT_FRAMINGS = (
    _EventFraming("application/x-ndjson", _json_line),
    _EventFraming(EVENT_STREAM, server_sent_event),
)


async def synthesize(request: web.Request, session: GatewaySession) -> web.StreamResponse:
    """Answers with audio, or with events if the Accept header asks for them."""
    fields = await read_json(request, session.limits)
    json_codec.refuse_unknown(fields, _FIELDS)
    is_whole = wants_whole_file(fields)
    fields.pop("stream", None)
    turn = json_codec.to_message(fields, pb.SynthesizeRequest, session.limits)
    check_text(turn.text, "text", session.limits)
    framing = _framing(request.headers.get("Accept", ""))
    if not is_whole:
        return await stream_turn(request, session, turn, framing)
    if not isinstance(framing, AudioOnly):
        raise bad_field("stream is false, which gives audio, but the Accept header asks for events")
    return await send_whole_file(request, session, turn)


async def voices(request: web.Request, session: GatewaySession) -> web.Response:
    return web.json_response(json_codec.to_json(await session.list_voices()))


async def tokens(request: web.Request, session: GatewaySession) -> web.Response:
    fields = await read_json(request, session.limits) if request.body_exists else {}
    wanted = json_codec.to_message(fields, pb.CreateTokenRequest, session.limits)
    token = await session.create_token(wanted)
    return web.json_response(json_codec.to_json(token), headers={"Cache-Control": "no-store"})


def _framing(accept: str) -> Framing:
    return next((f for f in _EVENT_FRAMINGS if f.media_type in accept.lower()), AudioOnly())


PROTOCOL = HttpProtocol(
    routes=[
        Route("POST", "/v1/synthesize", synthesize),
        Route("GET", "/v1/voices", voices),
        Route("POST", "/v1/tokens", tokens),
    ],
    credentials=authorization_header,
    error_body=error_json,
)
