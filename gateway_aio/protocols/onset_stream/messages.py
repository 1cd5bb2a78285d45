"""The messages of Onset's streaming protocol, which are the same on every transport.

Turns are numbered, and at most one, the newest, is open to text. It stays open after an error, and
drops the text that it gets.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from gateway_aio import json_codec
from gateway_aio.backend.client import metadata_entry
from gateway_aio.errors import bad_field, error_json, quote
from gateway_aio.listeners.websocket import Frame
from gateway_aio.session import Conversation, ProxiedTurn, TurnId
from gateway_aio.settings import GatewayLimits
from gateway_aio.telemetry import TurnRecord
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb

SendJson: TypeAlias = Callable[[dict[str, Any]], Awaitable[None]]

_FIELDS = (
    *pb.StreamSynthesizeRequest.DESCRIPTOR.fields_by_name,
    *("turn", "cancel", "traceparent", "report"),
)
_HIGHEST_TURN = 2**53 - 1  # The most that JavaScript can count.
_HIGHEST_IN_REPORT = {
    "first_sound_ms": 600_000,
    "gaps": 1_000,
    "gap_ms": 600_000,
    "jitter_ms": 10_000,
    "loss": 1,
    "concealed_ms": 600_000,
}
_REPORTABLE_TURNS = 64


@dataclass(frozen=True, slots=True)
class ClientMessage:
    """A parsed frame from the client."""

    request: pb.StreamSynthesizeRequest
    turn: int | None = None
    cancel: bool = False
    traceparent: str | None = None
    fault: OnsetError | None = None
    """Why the request is refused. Its text is then lost, so its turn has to fail."""
    report: dict[str, float] | None = None
    """How the turn sounded to its listener."""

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
    if (report := fields.pop("report", None)) is not None:
        if turn is None or fields:
            raise bad_field("send a report with its turn, and nothing else")
        return ClientMessage(pb.StreamSynthesizeRequest(), turn, report=_parse_report(report))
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


def _parse_report(report: object) -> dict[str, float]:
    if not isinstance(report, dict):
        raise bad_field(f"report must be an object, not {quote(report)}")
    json_codec.refuse_unknown(report, _HIGHEST_IN_REPORT, "report.")
    figures = {name: value for name, value in report.items() if value is not None}
    for name, value in figures.items():
        kind, types = ("a whole number", (int,)) if name == "gaps" else ("a number", (int, float))
        most = _HIGHEST_IN_REPORT[name]
        if not (type(value) in types and 0 <= value <= most):
            raise bad_field(f"report.{name} must be {kind} from 0 to {most:,}, not {quote(value)}")
    return figures


class StreamAdapter(ABC):
    """Decides which turn each message is for, and keeps the settings that outlast a message."""

    def __init__(self, send_json: SendJson) -> None:
        self.send_json = send_json
        self._config = pb.SynthesisConfig()
        self._traceparent: str | None = None
        self._open: ProxiedTurn | None = None
        self._highest_number = -1
        self._unreported: dict[TurnId | None, TurnRecord] = {}
        """The latest turns that have started, the oldest first."""

    async def receive(self, conversation: Conversation[Frame], frame: Frame, /) -> None:
        message = parse_message(frame, conversation.session.limits)
        if message.report is not None:
            self._record_report(message.turn, message.report)
        if message.cancel:
            await self._cancel(conversation, message)
        if message.is_turn_input:
            await self._write(conversation, message)
        elif message.fault:
            raise message.fault
        else:
            self._keep_settings(message)
        if message.request.HasField("playback"):
            self.report_playback(conversation, message)

    async def send_event(self, turn: ProxiedTurn, event: pb.StreamSynthesizeResponse) -> None:
        if event.HasField("started"):
            self._unreported[turn.id] = turn.record
            if len(self._unreported) > _REPORTABLE_TURNS:
                del self._unreported[next(iter(self._unreported))]
        if event.HasField("audio"):
            await self.send_audio(turn, event.audio)
        else:
            await self.send_json({"turn": turn.id, **json_codec.to_json(event)})

    async def send_error(self, turn: ProxiedTurn | None, error: OnsetError) -> None:
        await self.send_json({"turn": turn.id if turn else None, **error_json(error)})

    @abstractmethod
    async def send_audio(self, turn: ProxiedTurn, audio: pb.AudioChunk) -> None: ...

    # A transport that plays the audio itself overrides these three.

    async def open_turn(
        self,
        conversation: Conversation[Frame],
        number: int,
        config: pb.SynthesisConfig,
        traceparent: str | None,
    ) -> ProxiedTurn:
        return await conversation.open_turn(number, config, traceparent=traceparent)

    def cancel(self, conversation: Conversation[Frame]) -> list[TurnId]:
        return conversation.cancel()

    def report_playback(self, conversation: Conversation[Frame], message: ClientMessage) -> None:
        for turn in conversation.turns():
            if message.turn in (None, turn.id):
                turn.report_playback(message.request.playback)
                break

    def _record_report(self, number: int | None, report: dict[str, float]) -> None:
        if not (record := self._unreported.pop(number, None)):
            raise bad_field(f"turn {number} has not started, is too old, or has had its report")
        record.add_report(report)

    async def _cancel(self, conversation: Conversation[Frame], message: ClientMessage) -> None:
        if message.turn is not None and not message.is_turn_input:
            # A listener can interrupt before the turn's first token has come.
            self._highest_number = max(self._highest_number, message.turn)
        self._open = None
        await self.send_json({"cancelled": {"turns": self.cancel(conversation)}})

    async def _write(self, conversation: Conversation[Frame], message: ClientMessage) -> None:
        request, fault = message.request, message.fault
        if self._open and message.turn in (None, self._open.id):
            turn = self._open
            if request.HasField("config"):
                fault = bad_field("config is allowed with a turn's first text, or by itself")
        elif message.turn is None or message.turn > self._highest_number:
            self._keep_settings(message)
            turn = await self._open_next(conversation, message.turn)
        else:
            return  # Late text for a turn that has ended.
        if fault:
            turn.fail(fault)
        turn.write(request.text, flush=request.flush, end=request.end)
        self._open = None if request.end else turn

    async def _open_next(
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
        return await self.open_turn(conversation, self._highest_number, config, traceparent)

    def _keep_settings(self, message: ClientMessage) -> None:
        if message.request.HasField("config"):
            self._config = message.request.config
        if message.traceparent is not None:
            self._traceparent = message.traceparent
