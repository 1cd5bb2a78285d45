"""Collects a turn into one response, which can be over 100 MB.

A protobuf message would copy the audio twice, both times holding the GIL. So the audio is kept in
one buffer, and its field is written in front of the serialized rest.
"""

import asyncio
import io
from contextlib import aclosing
from dataclasses import dataclass

from onset.v1 import tts_pb2 as pb
from tts_service.audio.headers import seal_file
from tts_service.errors import Reason, TurnError
from tts_service.limits import Limits, check_limit
from tts_service.pipeline.driver import TurnDriver
from tts_service.pipeline.events import Audio, Event, Segment, SegmentEnd, Started
from tts_service.rpc import responses

_LENGTH_DELIMITED = 2
_AUDIO_TAG = pb.SynthesizeResponse.AUDIO_FIELD_NUMBER << 3 | _LENGTH_DELIMITED
_RETRY_S = 5.0


@dataclass(slots=True)
class HeldAudio:
    """The bytes that all of a service's unary calls hold."""

    total: int = 0


class UnaryResponse:
    """One call's response. It counts against `unary_bytes` until `release`."""

    def __init__(self, held: HeldAudio, limits: Limits) -> None:
        self._held = held
        self._limits = limits
        self._size = 0

    async def collect(self, turn: TurnDriver) -> bytes:
        """Runs the turn, and returns a serialized `SynthesizeResponse`."""
        audio, others = io.BytesIO(), list[Event]()
        async with aclosing(turn.events()) as events:
            async for event in events:
                if isinstance(event, Audio):
                    self._hold(len(event.data))
                    audio.write(event.data)
                    continue
                # Pauses can make hours of audio from little text.
                if isinstance(event, Segment | SegmentEnd):
                    most_s = self._limits.unary_audio_s
                    check_limit(event.end_ms // 1000, most_s, "seconds in one Synthesize call")
                others.append(event)
        return await asyncio.to_thread(_serialize, audio, others)

    def release(self) -> None:
        self._held.total -= self._size
        self._size = 0

    def _hold(self, size: int) -> None:
        most = self._limits.unary_bytes
        check_limit(self._size + size, most, "bytes of audio in one Synthesize call")
        if self._held.total + size > most:
            self.release()  # At once, so that the other calls can finish.
            message = "the server holds as much unary audio as it may; stream, or retry later"
            raise TurnError(Reason.OVERLOADED, message, _RETRY_S, rule="unary_bytes")
        self._size += size
        self._held.total += size


def _serialize(audio: io.BytesIO, events: list[Event]) -> bytes:
    started = events[0]
    assert isinstance(started, Started)
    with audio:
        seal_file(started.encoding, audio)
        data = audio.getvalue()  # Not a copy.
    rest = responses.unary_response(events).SerializeToString()
    return b"".join([_varint(_AUDIO_TAG), _varint(len(data)), data, rest])


def _varint(value: int) -> bytes:
    """Seven bits a byte, the lowest first. The top bit says that more follow."""
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)
