"""Cartesia's speech API, so that its clients work with only the URL changed."""

import asyncio
import uuid
from collections import deque
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any, NamedTuple

from aiohttp import WSCloseCode, web

from gateway_aio.errors import bad_field, http_status
from gateway_aio.listeners.http import HttpProtocol, Route, authorization_header
from gateway_aio.listeners.http_streaming import (
    EVENT_STREAM,
    AudioOnly,
    check_text,
    read_json,
    server_sent_event,
    stream_turn,
)
from gateway_aio.listeners.websocket import Frame, WebSocketPeer, serve_websocket
from gateway_aio.session import Conversation, GatewaySession
from gateway_aio.vendors.audio import base64_pieces, to_float32, wav_header
from gateway_aio.vendors.contexts import ContextAdapter, Message
from gateway_aio.vendors.fields import Fields
from gateway_aio.vendors.transcript import Timed, Transcript, words_of
from gateway_aio.vendors.voices import find_voice, primary_language, resolve_voice, voice_ids
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb


class _Samples(NamedTuple):
    source: "pb.AudioEncoding.ValueType"
    """What the service is asked for."""
    wav_tag: int
    width: int


_FLOAT = _Samples(pb.AUDIO_ENCODING_PCM_S16LE, 3, 4)
_MP3 = _Samples(pb.AUDIO_ENCODING_MP3, 0, 0)
_ENCODINGS = {
    "pcm_s16le": _Samples(pb.AUDIO_ENCODING_PCM_S16LE, 1, 2),
    "pcm_f32le": _FLOAT,
    "pcm_mulaw": _Samples(pb.AUDIO_ENCODING_MULAW, 7, 1),
    "pcm_alaw": _Samples(pb.AUDIO_ENCODING_ALAW, 6, 1),
}
_CONTAINERS = {name: name for name in ("raw", "wav", "mp3")}
_NAMED_SPEEDS = {"normal": 1.0, "slowest": 0.7, "slow": 0.85, "fast": 1.15, "fastest": 1.3}
_IDLE_FLUSH_RANGE_MS = 100, 5_000
_SOCKET_PATIENCE = 3
"""LiveKit keeps a socket for 300 s between turns, and answers no pings meanwhile."""
_PIPECAT_PATIENCE_S = 3.0
"""After this long with no message, Pipecat restarts a context's word clock but keeps its id."""


@dataclass(frozen=True, slots=True)
class Generation:
    """The settings of a request, or of a context's first message."""

    config: pb.SynthesisConfig
    samples: _Samples
    is_wav: bool
    wants_timestamps: bool
    is_unbuffered: bool

    @classmethod
    def parse(cls, fields: Fields) -> "Generation":
        output = fields.object("output_format")
        container = output.choice("container", _CONTAINERS)
        samples = _MP3 if container == "mp3" else output.choice("encoding", _ENCODINGS)
        if not (rate := output.integer("sample_rate")):
            raise bad_field("output_format.sample_rate is missing")
        has_plain_id = isinstance(fields.get("voice"), str)
        config = pb.SynthesisConfig(
            voice=fields.name("voice") if has_plain_id else fields.object("voice").name("id"),
            language=fields.name("locale") or fields.name("language"),
            encoding=samples.source,
            sample_rate_hz=rate,
            speed=_speed(fields),
        )
        if (delay_ms := fields.integer("max_buffer_delay_ms")) is not None:
            least, most = _IDLE_FLUSH_RANGE_MS
            config.idle_flush_ms = min(max(delay_ms, least), most)
        return cls(
            config, samples, container == "wav", fields.flag("add_timestamps"), delay_ms == 0
        )

    def convert(self, audio: bytes) -> bytes:
        return to_float32(audio) if self.samples is _FLOAT else audio

    def header(self) -> bytes:
        rate = self.config.sample_rate_hz
        return wav_header(self.samples.wav_tag, self.samples.width, rate) if self.is_wav else b""


def _speed(fields: Fields) -> float | None:
    speed = fields.object("generation_config").number("speed")
    if speed is None and isinstance(fields.get("speed"), str):
        return fields.choice("speed", _NAMED_SPEEDS)
    return speed


class _Replies:
    """One turn's messages, which are the same on the socket and as server-sent events."""

    def __init__(self, context: str, generation: Generation) -> None:
        self.transcript = Transcript()
        self.generation = generation
        self.flushes: deque[bool] = deque()
        """For each flush that is still to be answered, whether the client asked for it."""
        self._context = context
        self._flush_id = 1
        self._header = b""
        self._last_chunk_at = self._last_text_at = _now()
        self._origin_ms = 0

    def follow_pipecats_clock(self) -> None:
        """Called at each text. After a lull, times count from the audio that comes next."""
        if _now() - max(self._last_text_at, self._last_chunk_at) > _PIPECAT_PATIENCE_S:
            self._origin_ms = self.transcript.timed_to_ms
        self._last_text_at = _now()

    def to(self, event: pb.StreamSynthesizeResponse) -> list[Message]:
        match event.WhichOneof("event"):
            case "started":
                self._header = self.generation.header()
            case "segment" | "segment_end":
                return self._timestamps(self.transcript.timed_by(event))
            case "audio":
                return self._chunks(event.audio.data)
            case "flushed" if self.flushes.popleft():
                flush_done = self._reply("flush_done", flush_done=True)
                self._flush_id += 1
                return [flush_done]
            case "finished":
                last_words = self._timestamps(self.transcript.remainder())
                return [*last_words, self._reply("done", done=True)]
        return []

    def _chunks(self, audio: bytes) -> list[Message]:
        before, self._last_chunk_at = self._last_chunk_at, _now()
        step_ms = round((self._last_chunk_at - before) * 1000, 1)
        audio, self._header = self._header + self.generation.convert(audio), b""
        return [self._reply("chunk", data=data, step_time=step_ms) for data in base64_pieces(audio)]

    def _timestamps(self, characters: list[Timed]) -> list[Message]:
        if not (self.generation.wants_timestamps and (words := words_of(characters))):
            return []
        timestamps = {
            "words": [word.text for word in words],
            "start": [(word.start_ms - self._origin_ms) / 1000 for word in words],
            "end": [(word.end_ms - self._origin_ms) / 1000 for word in words],
        }
        return [self._reply("timestamps", word_timestamps=timestamps)]

    def _reply(self, kind: str, **fields: Any) -> Message:
        envelope = {"type": kind, "context_id": self._context, "status_code": 206, "done": False}
        return {**envelope, "flush_id": self._flush_id, **fields}


def _now() -> float:
    return asyncio.get_running_loop().time()


def _error_body(error: OnsetError) -> Message:
    return {
        "title": HTTPStatus(http_status(error)).phrase,
        "message": error.message,
        "error_code": error.reason.lower(),
        "request_id": "",
    }


def _error_reply(context: str, error: OnsetError) -> Message:
    # With `done` true, LiveKit takes it for success. Its Node plug-in reads `error`.
    envelope = {"type": "error", "context_id": context, "status_code": http_status(error)}
    return {**envelope, "done": False, "error": error.message, **_error_body(error)}


class SocketAdapter(ContextAdapter[_Replies]):
    def __init__(self, request: web.Request, peer: WebSocketPeer) -> None:
        is_livekit = "livekit" in request.headers.get("User-Agent", "").lower()
        super().__init__(peer, is_livekit=is_livekit)
        self._may_be_pipecat = "X-API-Key" in request.headers and not is_livekit
        # The SDK takes 1001 for the end of a context, even of one that was sent too late to start.
        peer.close_code = WSCloseCode.SERVICE_RESTART

    def error_message(self, context: str, error: OnsetError) -> Message:
        return _error_reply(context, error)

    async def receive(self, conversation: Conversation[Frame], frame: Frame) -> None:
        fields = Fields.of_frame(frame)
        context = fields.name("context_id")
        if fields.flag("cancel"):
            # It has no answer: the SDK would hand a `done` to whichever context it reads next.
            self.cancel(conversation, context)
            return
        context, has_id, end = context or str(uuid.uuid4()), bool(context), True
        try:
            end = not (fields.flag("continue") and has_id)
            await self._generate(conversation, context, fields, end)
        except OnsetError as error:
            await self.refuse(context, error)
            self.write(context, "", end=end)

    async def _generate(
        self, conversation: Conversation[Frame], context: str, fields: Fields, end: bool
    ) -> None:
        text, asks_for_flush = fields.text("transcript"), fields.flag("flush")
        if not self.has_begun(context):
            generation = Generation.parse(fields)
            await self.open(conversation, context, generation.config, _Replies(context, generation))
        flush = asks_for_flush
        if replies := self.replies(context):
            if replies.generation.is_unbuffered and not end:
                flush |= replies.transcript.is_phrase(text)
            # Pipecat sends no name of its own, but always this default.
            if self._may_be_pipecat and fields.get("use_normalized_timestamps") is False:
                replies.follow_pipecats_clock()
            if flush:
                replies.flushes.append(asks_for_flush)
        self.write(context, text, flush=flush, end=end)


@dataclass(frozen=True, slots=True)
class _BytesFraming(AudioOnly):
    generation: Generation

    def content_type(self, info: pb.TurnInfo) -> str:
        return "audio/wav" if self.generation.is_wav else AudioOnly.content_type(self, info)

    def event(self, event: pb.StreamSynthesizeResponse) -> bytes:
        if event.HasField("started"):
            return self.generation.header()
        return self.generation.convert(event.audio.data)


@dataclass(frozen=True, slots=True)
class _EventFraming:
    context: str
    replies: _Replies

    def content_type(self, info: pb.TurnInfo) -> str:
        return EVENT_STREAM

    def event(self, event: pb.StreamSynthesizeResponse) -> bytes:
        return b"".join(map(_named_event, self.replies.to(event)))

    def error(self, error: OnsetError) -> bytes:
        return _named_event(_error_reply(self.context, error))


def _named_event(message: Message) -> bytes:
    return f"event: {message['type']}\n".encode() + server_sent_event(message)


async def websocket(request: web.Request, session: GatewaySession) -> web.WebSocketResponse:
    adapter = partial(SocketAdapter, request)
    return await serve_websocket(
        request, session, adapter, instead="/tts/bytes", patience=_SOCKET_PATIENCE
    )


async def whole_text(request: web.Request, session: GatewaySession) -> web.StreamResponse:
    """Serves `/tts/bytes` and `/tts/sse`."""
    fields = Fields(await read_json(request, session.limits))
    check_text(text := fields.text("transcript"), "transcript", session.limits)
    context, generation = fields.name("context_id"), Generation.parse(fields)
    await resolve_voice(session, generation.config)
    replies = _Replies(context, generation)
    sent = replies.transcript.add(text, is_last=True)
    is_sse = request.path.endswith("/sse")
    framing = _EventFraming(context, replies) if is_sse else _BytesFraming(generation)
    turn = pb.SynthesizeRequest(text=sent, config=generation.config)
    return await stream_turn(request, session, turn, framing)


async def voices(request: web.Request, session: GatewaySession) -> web.Response:
    """Lists them on one page. The SDK asks for what follows until it gets an empty one."""
    data = [_voice_json(*each) for each in voice_ids(await session.known_voices())]
    ids = [voice["id"] for voice in data]
    if (after := request.query.get("starting_after")) in ids:
        data = data[ids.index(after) + 1 :]
    if (before := request.query.get("ending_before")) in ids:
        data = [voice for voice in data if voice["id"] in ids[: ids.index(before)]]
    return web.json_response({"data": data, "has_more": False, "next_page": None})


async def one_voice(request: web.Request, session: GatewaySession) -> web.Response:
    voice_id = request.match_info["id"]
    voice = find_voice(voice_id, "", await session.known_voices())
    return web.json_response(_voice_json(voice_id, voice))


def _voice_json(voice_id: str, voice: pb.Voice) -> Message:
    return {
        "id": voice_id,
        "name": voice_id,
        "description": f"{voice.name} ({voice.engine})",
        "language": primary_language(voice),
        "locales": [{"locale": tag, "is_native": True} for tag in voice.languages],
        "tagline": "",
        "is_owner": True,
        "access": "private",
        "visibility": "owner",
        "created_at": "1970-01-01T00:00:00Z",
    }


async def access_token(request: web.Request, session: GatewaySession) -> web.Response:
    fields = Fields(await read_json(request, session.limits) if request.body_exists else {})
    token = await session.create_token(
        pb.CreateTokenRequest(lifetime_s=fields.integer("expires_in") or 0)
    )
    return web.json_response({"token": token.token}, headers={"Cache-Control": "no-store"})


def _credentials(request: web.Request) -> str | None:
    query = request.query
    key = request.headers.get("X-API-Key") or query.get("api_key") or query.get("access_token")
    return f"Bearer {key}" if key else authorization_header(request)


PROTOCOL = HttpProtocol(
    routes=[
        Route("GET", "/tts/websocket", websocket, transport="cartesia"),
        Route("POST", "/tts/bytes", whole_text, transport="cartesia"),
        Route("POST", "/tts/sse", whole_text, transport="cartesia"),
        Route("GET", "/voices", voices, transport="cartesia"),
        Route("GET", "/voices/", voices, transport="cartesia"),  # As its SDKs before 3.0 ask.
        Route("GET", "/voices/{id}", one_voice, transport="cartesia"),
        Route("POST", "/access-token", access_token, transport="cartesia"),
    ],
    credentials=_credentials,
    error_body=_error_body,
    namespaces=("/tts/",),
)
