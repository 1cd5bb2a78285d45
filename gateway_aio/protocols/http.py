"""POST /v1/synthesize: the contract's request as JSON, answered with audio or with events."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from gateway_aio import wire
from gateway_aio.errors import error_json
from gateway_aio.http_streaming import (
    EVENT_STREAM,
    AudioOnly,
    Framing,
    check_text,
    read_json,
    relay,
    server_sent_event,
)
from gateway_aio.limits import LIMITS
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb


@dataclass(frozen=True, slots=True)
class _Events:
    media_type: str
    frame: Callable[[dict[str, Any]], bytes]

    def content_type(self, info: pb.TurnInfo) -> str:
        return self.media_type

    def event(self, event: pb.StreamSynthesizeResponse) -> bytes:
        return self.frame(wire.to_json(event))

    def error(self, error: OnsetError) -> bytes:
        return self.frame(error_json(error))


def _json_line(body: dict[str, Any]) -> bytes:
    return f"{json.dumps(body)}\n".encode()


_EVENT_FRAMINGS = (
    _Events("application/x-ndjson", _json_line),
    _Events(EVENT_STREAM, server_sent_event),
)


async def synthesize(request: web.Request) -> web.StreamResponse:
    limits = request.app[LIMITS]
    turn = wire.to_message(await read_json(request), pb.SynthesizeRequest, limits)
    check_text(turn.text, "text", limits)
    return await relay(request, turn, _framing(request.headers.get("Accept", "")))


def _framing(accept: str) -> Framing:
    return next((f for f in _EVENT_FRAMINGS if f.media_type in accept.lower()), AudioOnly())
