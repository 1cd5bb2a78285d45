"""What a client's message asks for."""

from dataclasses import dataclass

from gateway_aio import wire
from gateway_aio.backend.client import metadata_entry
from gateway_aio.errors import bad_field
from gateway_aio.limits import DEFAULT_LIMITS, Limits
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb

_FIELDS = (*pb.StreamSynthesizeRequest.DESCRIPTOR.fields_by_name, "turn", "cancel", "traceparent")
_HIGHEST_TURN = 2**53 - 1  # The most that JavaScript can count.


@dataclass(frozen=True, slots=True)
class ClientMessage:
    request: pb.StreamSynthesizeRequest
    turn: int | None = None
    cancel: bool = False
    traceparent: str | None = None
    fault: OnsetError | None = None
    """Why the request is refused. Its text is then lost, so its turn has to fail."""

    @property
    def speaks(self) -> bool:
        """Whether it belongs to a turn's text, and so opens a turn if none is open."""
        return bool(self.request.text) or self.request.flush or self.request.end


def parse_message(frame: str | bytes, limits: Limits = DEFAULT_LIMITS) -> ClientMessage:
    """Raises only when it cannot tell which turn the message is for."""
    if not isinstance(frame, str):
        raise bad_field("expected JSON in a text frame, not a binary frame")
    fields = wire.parse_object(frame)
    turn = fields.pop("turn", None)
    if turn is not None and not (type(turn) is int and 0 <= turn <= _HIGHEST_TURN):
        raise bad_field(f"turn must be a whole number from 0 up, not {wire.quote(turn)}")
    cancel, traceparent = fields.pop("cancel", None), fields.pop("traceparent", None)
    try:
        wire.refuse_unknown(fields, _FIELDS)
        if not isinstance(cancel, bool | None):
            raise bad_field(f"cancel must be true or false, not {wire.quote(cancel)}")
        if traceparent is not None:
            metadata_entry("traceparent", traceparent)
        request = wire.to_message(fields, pb.StreamSynthesizeRequest, limits)
    except OnsetError as fault:
        # Keep only whether it had text, and whether that was the last.
        text = fields.get("text")
        outline = pb.StreamSynthesizeRequest(
            text="" if text in (None, "") else "…", end=fields.get("end") is True
        )
        return ClientMessage(outline, turn, cancel is True, fault=fault)
    return ClientMessage(request, turn, cancel is True, traceparent)
