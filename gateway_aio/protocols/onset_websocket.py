"""Onset's own WebSocket, GET /v1/stream: many turns on one connection, played in order.

Text frames hold JSON and binary frames hold audio. Turns are numbered, and at most one, the newest,
is open to text. It stays open after an error, and drops the text that it gets.
"""

from dataclasses import dataclass

from aiohttp import web

from gateway_aio import json_codec
from gateway_aio.backend.client import metadata_entry
from gateway_aio.errors import bad_field, error_json, quote
from gateway_aio.listeners.http import HttpProtocol, Route, authorization_header
from gateway_aio.listeners.websocket import Frame, WebSocketPeer, serve_websocket
from gateway_aio.session import Conversation, GatewaySession, ProxiedTurn
from gateway_aio.settings import GatewayLimits
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb

_FIELDS = (*pb.StreamSynthesizeRequest.DESCRIPTOR.fields_by_name, "turn", "cancel", "traceparent")
_HIGHEST_TURN = 2**53 - 1  # The most that JavaScript can count.


@dataclass(frozen=True, slots=True)
class ClientMessage:
    """A parsed frame from the client."""

    request: pb.StreamSynthesizeRequest
    turn: int | None = None
    cancel: bool = False
    traceparent: str | None = None
    fault: OnsetError | None = None
    """Why the request is refused. Its text is then lost, so its turn has to fail."""

    @property
    def is_turn_input(self) -> bool:
        """Whether it has text, a flush or an end, and so opens a turn if none is open."""
        return bool(self.request.text) or self.request.flush or self.request.end


def parse_message(frame: Frame, limits: GatewayLimits) -> ClientMessage:
    """Parses a frame. A mistake becomes its `fault`, and is raised only if the turn is unknown."""
    if not isinstance(frame, str):
        raise bad_field("expected JSON in a text frame, not a binary frame")
    fields = json_codec.parse_object(frame)
    turn = fields.pop("turn", None)
    if turn is not None and not (type(turn) is int and 0 <= turn <= _HIGHEST_TURN):
        raise bad_field(f"turn must be a whole number from 0 up, not {quote(turn)}")
    cancel, traceparent = fields.pop("cancel", None), fields.pop("traceparent", None)
    try:
        json_codec.refuse_unknown(fields, _FIELDS)
        if not isinstance(cancel, bool | None):
            raise bad_field(f"cancel must be true or false, not {quote(cancel)}")
        if traceparent is not None:
            metadata_entry("traceparent", traceparent)
        request = json_codec.to_message(fields, pb.StreamSynthesizeRequest, limits)
    except OnsetError as fault:
        # Keep only whether it had text, and whether that was the last.
        text = fields.get("text")
        remains = pb.StreamSynthesizeRequest(
            text="" if text in (None, "") else "…", end=fields.get("end") is True
        )
        return ClientMessage(remains, turn, cancel is True, fault=fault)
    return ClientMessage(request, turn, cancel is True, traceparent)


class _StreamAdapter:
    """Decides which turn each message is for, and keeps the settings that outlast a message."""

    def __init__(self, peer: WebSocketPeer) -> None:
        self._peer = peer
        self._config = pb.SynthesisConfig()
        self._traceparent: str | None = None
        self._open: ProxiedTurn | None = None
        self._highest_number = -1

    async def receive(self, conversation: Conversation[Frame], frame: Frame, /) -> None:
        message = parse_message(frame, conversation.session.limits)
        if message.cancel:
            await self._cancel(conversation, message)
        if message.is_turn_input:
            await self._write(conversation, message)
        elif message.fault:
            raise message.fault
        else:
            self._keep_settings(message)
        if message.request.HasField("playback"):
            for turn in conversation.turns():
                if message.turn in (None, turn.id):
                    turn.report_playback(message.request.playback)
                    break

    async def send_event(self, turn: ProxiedTurn, event: pb.StreamSynthesizeResponse) -> None:
        if event.HasField("audio"):
            await self._peer.send_audio(event.audio.data)
        else:
            await self._peer.send_json({"turn": turn.id, **json_codec.to_json(event)})

    async def send_error(self, turn: ProxiedTurn | None, error: OnsetError) -> None:
        await self._peer.send_json({"turn": turn.id if turn else None, **error_json(error)})

    async def _cancel(self, conversation: Conversation[Frame], message: ClientMessage) -> None:
        if message.turn is not None and not message.is_turn_input:
            # A listener can interrupt before the turn's first token has come.
            self._highest_number = max(self._highest_number, message.turn)
        self._open = None
        await self._peer.send_json({"cancelled": {"turns": conversation.cancel()}})

    async def _write(self, conversation: Conversation[Frame], message: ClientMessage) -> None:
        request, fault = message.request, message.fault
        if self._open and message.turn in (None, self._open.id):
            turn = self._open
            if request.HasField("config"):
                fault = bad_field("config is allowed with a turn's first text, or by itself")
        elif message.turn is None or message.turn > self._highest_number:
            self._keep_settings(message)
            turn = await self._open_turn(conversation, message.turn)
        else:
            return  # Late text for a turn that has ended.
        if fault:
            turn.fail(fault)
        turn.write(request.text, flush=request.flush, end=request.end)
        self._open = None if request.end else turn

    async def _open_turn(
        self, conversation: Conversation[Frame], number: int | None
    ) -> ProxiedTurn:
        if self._open:
            self._open.write(end=True)
        self._highest_number = max(self._highest_number, 0) + 1 if number is None else number
        config, traceparent = self._config, self._traceparent
        # The config lasts for later turns. Its ordering and the traceparent do not.
        self._traceparent = None
        if config.HasField("ordering"):
            self._config = pb.SynthesisConfig()
            self._config.CopyFrom(config)
            self._config.ClearField("ordering")
        return await conversation.open_turn(self._highest_number, config, traceparent=traceparent)

    def _keep_settings(self, message: ClientMessage) -> None:
        if message.request.HasField("config"):
            self._config = message.request.config
        if message.traceparent is not None:
            self._traceparent = message.traceparent


async def stream(request: web.Request, session: GatewaySession) -> web.WebSocketResponse:
    token = _offered_token(request)
    accepted = [token] if token else []  # A browser disconnects unless its offer is accepted.
    return await serve_websocket(
        request, session, _StreamAdapter, instead="/v1/synthesize", subprotocols=accepted
    )


def _credentials(request: web.Request) -> str | None:
    if (header := authorization_header(request)) is not None:
        return header
    return f"Bearer {token}" if (token := _offered_token(request)) else None


def _offered_token(request: web.Request) -> str | None:
    """Finds a token among the subprotocols, the only WebSocket header that a browser can set."""
    offered = map(str.strip, request.headers.get("Sec-WebSocket-Protocol", "").split(","))
    return next((each for each in offered if each.startswith("onset-token.")), None)


PROTOCOL = HttpProtocol(
    routes=[Route("GET", "/v1/stream", stream, transport="websocket")],
    credentials=_credentials,
    error_body=error_json,
)
