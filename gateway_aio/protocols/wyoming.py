"""Wyoming, Home Assistant's protocol, on a TCP port of its own.

An event is a line of JSON, then `data_length` bytes of JSON data, then `payload_length` bytes of
audio. A connection has one turn at a time:

    describe                                              info
    synthesize                                            audio-start, audio-chunk…, audio-stop
    synthesize-start, synthesize-chunk…, synthesize-stop  the same, then synthesize-stopped

An `error` event ends the connection: Home Assistant ignores the event, and would wait for ever.
"""

import asyncio
import json
from dataclasses import dataclass
from typing import Any

from gateway_aio import json_codec
from gateway_aio.errors import bad_field, over_limit, quote
from gateway_aio.languages import voices_speaking
from gateway_aio.listeners.tcp import TcpPeer, TcpProtocol
from gateway_aio.session import Conversation, GatewaySession, ProxiedTurn
from gateway_aio.settings import GatewayLimits
from gateway_aio.vendors.fields import Fields
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb

_COMMON_LANGUAGES = (
    *("ar", "bg", "ca", "cs", "da", "de", "el", "en", "es", "fi", "fr", "he", "hi", "hu", "id"),
    *("it", "ja", "ko", "nb", "nl", "pl", "pt", "ro", "ru", "sk", "sv", "th", "tr", "uk", "zh"),
)
"""Listed for a voice that speaks any language, since Home Assistant hides one that lists none."""


@dataclass(frozen=True, slots=True)
class ClientEvent:
    type: str
    data: Fields


async def read_event(reader: asyncio.StreamReader, limits: GatewayLimits) -> ClientEvent:
    """Reads one event. Its payload is dropped, as no request for speech has one."""
    try:
        line = await reader.readuntil()
    except asyncio.IncompleteReadError as ending:
        if not (line := ending.partial):  # The last line needs no newline.
            raise
    header = Fields.of_frame(line)
    kind, data = header.name("type"), header.object("data")
    if not kind:
        raise bad_field("an event needs a type")
    data_bytes, payload_bytes = _length(header, "data_length"), _length(header, "payload_length")
    if len(line) + data_bytes + payload_bytes > limits.body_bytes:
        raise over_limit(f"a message is larger than {limits.body_bytes:,} bytes")
    rest = await reader.readexactly(data_bytes + payload_bytes)
    if data_bytes:
        data = Fields((header.get("data") or {}) | json_codec.parse_object(rest[:data_bytes]))
    return ClientEvent(kind, data)


def event_frame(kind: str, data: dict[str, Any] | None = None, payload: bytes = b"") -> bytes:
    """The data goes after the line, because clients take a line over 64 KiB for a disconnect."""
    body = json.dumps(data).encode() if data else b""
    lengths = {"data_length": len(body), "payload_length": len(payload)}
    header = {"type": kind, **{name: size for name, size in lengths.items() if size}}
    return b"".join((json.dumps(header).encode(), b"\n", body, payload))


@dataclass(slots=True)
class _TextStream:
    """A turn that began with synthesize-start."""

    turn: ProxiedTurn
    has_chunks: bool = False
    whole_text: str = ""
    """From the `synthesize` that clients add for older servers. It repeats the chunks."""


class _WyomingAdapter:
    def __init__(self, peer: TcpPeer) -> None:
        self._peer = peer
        self._stream: _TextStream | None = None
        self._audio_format: dict[str, int] = {}
        self._start = b""
        """Held until there is audio: Home Assistant would play a turn that failed as silence."""
        self._finished = asyncio.Event()

    async def receive(self, conversation: Conversation[ClientEvent], event: ClientEvent, /) -> None:
        """Acts on an event. The protocol has servers ignore those of other types."""
        data = event.data
        match event.type, self._stream:
            case "describe", _:
                loaded = await conversation.session.list_voices()
                await self._peer.send(event_frame("info", _info(loaded)))
            case "ping", _:
                await self._peer.send(event_frame("pong", {"text": data.text("text") or None}))
            case "synthesize", None:
                text = _text(data)
                await self._finish(await self._open_turn(conversation, data), text)
            case "synthesize-start", None:
                self._stream = _TextStream(await self._open_turn(conversation, data))
            case "synthesize-chunk", _TextStream() as stream:
                stream.turn.write(text := _text(data))
                stream.has_chunks |= bool(text)
            case "synthesize", _TextStream() as stream:
                stream.whole_text = _text(data)
            case "synthesize-stop", _TextStream() as stream:
                await self._finish(stream.turn, "" if stream.has_chunks else stream.whole_text)
            case "synthesize-start", _:
                raise bad_field("synthesize-start came before the last stream's synthesize-stop")
            case "synthesize-chunk" | "synthesize-stop", _:
                raise bad_field(f"{event.type} needs a synthesize-start before it")

    async def send_event(self, turn: ProxiedTurn, event: pb.StreamSynthesizeResponse) -> None:
        match event.WhichOneof("event"):
            case "started":
                rate = event.started.sample_rate_hz
                self._audio_format = {"rate": rate, "width": 2, "channels": 1}
                self._start = event_frame("audio-start", self._audio_format)
            case "audio" if event.audio.data:
                await self._send(event_frame("audio-chunk", self._audio_format, event.audio.data))
            case "finished":
                stopped = event_frame("synthesize-stopped") if self._stream else b""
                await self._send(event_frame("audio-stop") + stopped)
                self._stream = None
                self._finished.set()

    async def send_error(self, turn: ProxiedTurn | None, error: OnsetError) -> None:
        raise error  # The listener sends it, and closes the connection.

    async def _send(self, frames: bytes) -> None:
        start, self._start = self._start, b""
        await self._peer.send(start + frames)

    async def _open_turn(
        self, conversation: Conversation[ClientEvent], data: Fields
    ) -> ProxiedTurn:
        config = await _config(conversation.session, data)
        config.max_wait_ms = conversation.session.gateway.max_wait_ms
        self._finished.clear()
        return await conversation.open_turn(0, config)

    async def _finish(self, turn: ProxiedTurn, text: str) -> None:
        """Ends the text, and waits for its speech before the next event is read.

        So answers keep their order, and a client that closes its sending side gets all of its
        audio. One that has left is noticed when a write fails.
        """
        turn.write(text, end=True)
        await self._finished.wait()


async def _config(session: GatewaySession, data: Fields) -> pb.SynthesisConfig:
    given = data.get("voice")
    voice = Fields({"name": given}, "voice.") if isinstance(given, str) else data.object("voice")
    name, language = voice.name("name"), voice.name("language")
    if language and not name:
        candidates = voices_speaking(language, await session.recent_voices())
        name = candidates[0].name if candidates else ""  # The default voice then says why not.
    number = voice.get("speaker")
    if speaker := str(number) if type(number) is int else voice.name("speaker"):
        name = f"{name.partition('#')[0]}#{speaker}"
    is_ssml = data.get("text_format") == "ssml"
    text_format = pb.TEXT_FORMAT_SSML if is_ssml else pb.TEXT_FORMAT_WRITTEN
    return pb.SynthesisConfig(voice=name, language=language, text_format=text_format)


def _info(loaded: pb.ListVoicesResponse) -> dict[str, Any]:
    voices = [
        {
            **_artifact(voice.name, made_by=voice.engine),
            # Spelled as wyoming-piper does, so that a pipeline's saved language still matches.
            "languages": [tag.replace("-", "_") for tag in voice.languages or _COMMON_LANGUAGES],
            "speakers": [{"name": name} for name in voice.variants] or None,
        }
        for voice in loaded.voices
    ]
    program = _artifact("onset", made_by="Onset")
    return {"tts": [{**program, "voices": voices, "supports_synthesize_streaming": True}]}


def _artifact(name: str, made_by: str) -> dict[str, Any]:
    """The fields that every program and voice has."""
    attribution = {"name": made_by, "url": ""}
    return {"name": name, "description": name, "attribution": attribution, "installed": True}


def _text(data: Fields) -> str:
    if data.get("text") is None:
        raise bad_field("text is missing; give the text to speak")
    return data.text("text")


def _length(header: Fields, name: str) -> int:
    if (value := header.get(name)) is None:
        return 0
    if type(value) is not int or value < 0:
        raise bad_field(f"{name} must be a whole number from 0 up, not {quote(value)}")
    return value


PROTOCOL = TcpProtocol(
    name="wyoming",
    read_message=read_event,
    make_adapter=_WyomingAdapter,
    error_frame=lambda error: event_frame("error", {"text": error.message, "code": error.reason}),
)
