"""ElevenLabs' speech API, so that its clients work with only the URL changed."""

import asyncio
import base64
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from aiohttp import WSCloseCode, web

from gateway_aio.backend.client import metadata_entry
from gateway_aio.errors import bad_field, http_status, quote
from gateway_aio.listeners import sockets
from gateway_aio.listeners.http import HttpProtocol, Route, authorization_header
from gateway_aio.listeners.http_streaming import (
    AudioOnly,
    check_text,
    read_json,
    stream_turn,
)
from gateway_aio.listeners.http_whole_file import send_whole_file
from gateway_aio.listeners.websocket import Frame, WebSocketPeer, serve_websocket
from gateway_aio.session import Conversation, GatewaySession, ProxiedTurn, TurnId
from gateway_aio.vendors.audio import base64_pieces
from gateway_aio.vendors.contexts import LIVEKIT_LEAD_MS, Contexts, Message, is_phrase
from gateway_aio.vendors.fields import Fields
from gateway_aio.vendors.transcript import Timed, Transcript
from gateway_aio.vendors.voices import find_voice, primary_language, resolve_voice, voice_ids
from onset.errors import OnsetError
from onset.transport.reasons import Reason
from onset.v1 import tts_pb2 as pb

_KEY_HEADER = "xi-api-key"
_KEY_FIELDS = (_KEY_HEADER, "xi_api_key", "authorization", "single_use_token")
_KEY_WAIT_S = 20.0
"""How long a socket may stay open before a first message gives its key."""
_CODECS = {
    "mp3": pb.AUDIO_ENCODING_MP3,
    "pcm": pb.AUDIO_ENCODING_PCM_S16LE,
    "wav": pb.AUDIO_ENCODING_WAV,
    "opus": pb.AUDIO_ENCODING_OGG_OPUS,
    "ulaw": pb.AUDIO_ENCODING_MULAW,
    "alaw": pb.AUDIO_ENCODING_ALAW,
}
_OUTPUT_FORMAT = re.compile(rf"({'|'.join(_CODECS)})_([1-9][0-9]{{3,4}})(?:_[0-9]+)?")


@dataclass(frozen=True, slots=True)
class UrlOptions:
    """The settings in a route's path and query."""

    voice: str
    query: Fields
    encoding: "pb.AudioEncoding.ValueType"
    sample_rate_hz: int
    seed: int | None

    @classmethod
    def parse(cls, voice: str, query: Mapping[str, str]) -> "UrlOptions":
        name = query.get("output_format") or "mp3_44100_128"
        if not (output := _OUTPUT_FORMAT.fullmatch(name)):
            allowed = f"CODEC_RATE, such as pcm_24000, with one of {', '.join(_CODECS)}"
            raise bad_field(f"output_format is {quote(name)}; allowed: {allowed}")
        seed = query.get("seed", "")
        is_number = re.fullmatch("[0-9]{1,10}", seed)
        checked = Fields({"voice_id": voice, "seed": int(seed) if is_number else seed or None})
        voice, encoding, rate = checked.name("voice_id"), _CODECS[output[1]], int(output[2])
        return cls(voice, Fields(query), encoding, rate, checked.integer("seed"))

    def is_on(self, name: str) -> bool:
        return self.query.text(name).lower() == "true"

    def config(self, fields: Fields) -> pb.SynthesisConfig:
        """Adds the settings in a request's body, or in a context's first message."""
        seed = fields.integer("seed")
        return pb.SynthesisConfig(
            voice=self.voice,
            language=fields.name("language_code") or self.query.name("language_code"),
            encoding=self.encoding,
            sample_rate_hz=self.sample_rate_hz,
            speed=fields.object("voice_settings").number("speed"),
            seed=self.seed if seed is None else seed,
        )


class _Aligner:
    """Pairs a turn's audio with its characters, which go with the first audio of their segment."""

    def __init__(self) -> None:
        self.transcript = Transcript()
        self._unsent: list[Timed] = []

    def pieces(self, event: pb.StreamSynthesizeResponse) -> list[tuple[str, list[Timed]]]:
        """Returns audio in base64, each piece with its characters."""
        if event.HasField("segment") and (timed := self.transcript.characters(event.segment)):
            # Pipecat's clock advances to the end of the last character, so that covers the pause.
            timed[-1] = timed[-1]._replace(end_ms=max(timed[-1].end_ms, event.segment.end_ms))
            self._unsent += timed
        audio = base64_pieces(event.audio.data)
        if event.HasField("finished"):
            self._unsent += self.transcript.remainder()
            audio = [""] if self._unsent else []
        pieces = []
        for piece in audio:
            pieces.append((piece, self._unsent))
            self._unsent = []
        return pieces


def _timestamps(characters: list[Timed]) -> Message:
    alignment = {
        "characters": [each.text for each in characters],
        "character_start_times_seconds": [each.start_ms / 1000 for each in characters],
        "character_end_times_seconds": [each.end_ms / 1000 for each in characters],
    }
    return dict.fromkeys(("alignment", "normalized_alignment"), alignment if characters else None)


class _Audio(AudioOnly):
    """The framing of the routes without timestamps."""

    def __init__(self) -> None:
        self.transcript = Transcript()


class _TimestampLines(_Aligner):
    """The framing of `/stream/with-timestamps`: an object on each line."""

    def content_type(self, info: pb.TurnInfo) -> str:
        return "application/json"

    def event(self, event: pb.StreamSynthesizeResponse) -> bytes:
        lines = (
            {"audio_base64": audio, **_timestamps(timed)} for audio, timed in self.pieces(event)
        )
        return "".join(f"{json.dumps(line)}\n" for line in lines).encode()

    def error(self, error: OnsetError) -> bytes:
        return b""  # The SDK would take a line for audio. It does notice the broken connection.


class _TimestampObject(_TimestampLines):
    """The framing of `/with-timestamps`: one object, written as it is made and never held whole."""

    def __init__(self) -> None:
        super().__init__()
        self._characters: list[Timed] = []
        self._odd_bytes = b""

    def event(self, event: pb.StreamSynthesizeResponse) -> bytes:
        match event.WhichOneof("event"):
            case "started":
                return b'{"audio_base64": "'
            case "segment":
                self._characters += self.transcript.characters(event.segment)
            case "audio":
                audio = self._odd_bytes + event.audio.data
                whole = len(audio) - len(audio) % 3  # Base64 may be padded only at its end.
                self._odd_bytes = audio[whole:]
                return base64.b64encode(audio[:whole])
            case "finished":
                rest = json.dumps(_timestamps(self._characters + self.transcript.remainder()))
                return base64.b64encode(self._odd_bytes) + f'", {rest.removeprefix("{")}'.encode()
        return b""


class _SocketReplies(_Aligner):
    """One turn's messages on a socket.

    LiveKit counts times from the turn's start, and asks for `sync_alignment`. Pipecat counts from
    the end of the alignment before, and knows no white space but the space.
    """

    def __init__(self, context: str, counts_from_start: bool) -> None:
        super().__init__()
        self.has_spoken = False
        self.has_spoken_since_text = False
        self.is_flushed = False
        self._context = context
        self._counts_from_start = counts_from_start
        self._origin_ms = 0

    def to(self, event: pb.StreamSynthesizeResponse) -> list[Message]:
        if event.HasField("audio"):
            self.has_spoken = self.has_spoken_since_text = True
        messages = [self._audio(*piece) for piece in self.pieces(event)]
        return [*messages, _final(self._context)] if event.HasField("finished") else messages

    def _audio(self, audio: str, characters: list[Timed]) -> Message:
        alignment = self._alignment(characters) if characters else None
        both = dict.fromkeys(("alignment", "normalizedAlignment"), alignment)
        return {"audio": audio, "isFinal": None, "contextId": self._context or None, **both}

    def _alignment(self, characters: list[Timed]) -> Message:
        origin_ms, text = self._origin_ms, "".join(each.text for each in characters)
        if not self._counts_from_start:
            self._origin_ms, text = characters[-1].end_ms, re.sub(r"\s", " ", text)
        return {
            "chars": list(text),
            "charStartTimesMs": [each.start_ms - origin_ms for each in characters],
            "charDurationsMs": [each.end_ms - each.start_ms for each in characters],
        }


def _final(context: str) -> Message:
    return {"audio": None, "isFinal": True, "contextId": context or None}


class StreamInput:
    """The adapter of `/stream-input`: one turn, and then the socket closes."""

    def __init__(
        self, peer: WebSocketPeer, url: UrlOptions, on_key: Callable[[], None] | None = None
    ) -> None:
        """With `on_key`, the first message must have a key, and that is called if it is good."""
        self._peer = peer
        self._url = url
        self._on_key = on_key
        self._contexts = Contexts[_SocketReplies](peer)
        self._max_lead_ms = 0
        self._conversation: Conversation[Frame] | None = None
        self._is_closing = False

    async def receive(self, conversation: Conversation[Frame], frame: Frame) -> None:
        self._conversation = conversation
        if self._is_closing:
            return
        fields = Fields.of_frame(frame)
        if self._on_key:
            session = conversation.session
            if key := _key_in(fields):
                session.use_credentials(metadata_entry("authorization", key)[1])
            await session.check_key()
            self._on_key()
            self._on_key = None
        await self._apply(conversation, fields)

    async def send_event(self, turn: ProxiedTurn, event: pb.StreamSynthesizeResponse) -> None:
        await self._contexts.send_event(turn, event)

    async def send_error(self, turn: ProxiedTurn | None, error: OnsetError) -> None:
        if turn:
            self._contexts.failed(turn, error)
        await self._peer.send_json(_error(turn.id if turn else "", error))
        if self._conversation and not turn:
            self._contexts.cancel(self._conversation, "")
        self._close(_close_code(error), error.reason)

    async def _apply(self, conversation: Conversation[Frame], fields: Fields) -> None:
        end = fields.get("text") == ""
        await self._write(conversation, "", fields, end=end)
        if end:
            self._close(WSCloseCode.OK)

    async def _write(
        self, conversation: Conversation[Frame], context: str, fields: Fields, *, end: bool = False
    ) -> None:
        text, flush = fields.text("text"), fields.flag("flush")
        if context not in self._contexts:
            config = self._url.config(fields)
            config.max_lead_ms = self._max_lead_ms
            await resolve_voice(conversation.session, config)
            opened = _SocketReplies(context, self._url.is_on("sync_alignment"))
            await self._contexts.open(conversation, context, config, opened)
            text = text.lstrip()  # By convention, the first text is a space.
        if (replies := self._contexts.replies(context)) and (text.strip() or flush):
            replies.is_flushed, replies.has_spoken_since_text = flush, False
        flush |= self._url.is_on("auto_mode") and is_phrase(text)
        self._contexts.write(context, text, flush=flush, end=end)

    def _close(self, code: WSCloseCode, reason: str = "") -> None:
        """Closes the socket once its turns have ended. An error's code replaces a normal one."""
        assert self._conversation
        self._is_closing = True
        if reason or not self._peer.close_reason:
            self._peer.close_code, self._peer.close_reason = code, reason
        for context in self._contexts.open_ids():
            self._contexts.write(context, "", end=True)
        self._conversation.finish()


class MultiStreamInput(StreamInput):
    """The adapter of `/multi-stream-input`: contexts side by side."""

    def __init__(
        self, peer: WebSocketPeer, url: UrlOptions, on_key: Callable[[], None] | None = None
    ) -> None:
        super().__init__(peer, url, on_key)
        self._max_lead_ms = LIVEKIT_LEAD_MS if url.is_on("sync_alignment") else 0

    async def send_error(self, turn: ProxiedTurn | None, error: OnsetError) -> None:
        replies = self._contexts.failed(turn, error) if turn else None
        # Pipecat skips error messages. It reports a turn with no audio, but of one that is cut
        # short it learns only if the socket closes.
        is_cut_short = replies and replies.has_spoken and not self._url.is_on("sync_alignment")
        await self._peer.send_json(_error(turn.id if turn else "", error))
        if self._on_key or (is_cut_short and self._contexts.is_idle):
            self._close(_close_code(error), error.reason)

    async def _apply(self, conversation: Conversation[Frame], fields: Fields) -> None:
        context = fields.name("context_id") or fields.name("contextId")
        try:
            # Empty text is only a keepalive here.
            if fields.text("text") or (fields.flag("flush") and context in self._contexts):
                await self._write(conversation, context, fields)
        except OnsetError as error:
            if self._contexts.refuse(context, error):
                await self._peer.send_json(_error(context, error))
        if fields.flag("close_context"):
            await self._close_context(conversation, context)
        if fields.flag("close_socket"):
            self._close(WSCloseCode.OK)

    async def _close_context(self, conversation: Conversation[Frame], context: str) -> None:
        """Ends a context's text or, at a barge-in, stops it. The one message means both.

        A repeated close is a barge-in. The frameworks, which always name `auto_mode`, flush before
        they end. From them, so is a close in the middle of speech with no flush.
        """
        if replies := self._contexts.replies(context):
            flushes_first = self._url.query.get("auto_mode") is not None
            is_barge_in = flushes_first and replies.has_spoken_since_text and not replies.is_flushed
        else:
            is_barge_in = context not in self._contexts
        was_stopped = is_barge_in and self._contexts.cancel(conversation, context)
        self._contexts.write(context, "", end=True)
        if was_stopped:
            await self._peer.send_json(_final(context))


def _error(context: TurnId, error: OnsetError) -> Message:
    body = {"error": error.reason.lower(), "message": error.message, "code": _close_code(error)}
    return {**body, "contextId": context or None}


def _close_code(error: OnsetError) -> WSCloseCode:
    is_fault = http_status(error) >= 500
    return WSCloseCode.INTERNAL_ERROR if is_fault else WSCloseCode.POLICY_VIOLATION


async def websocket(
    adapter: type[StreamInput], request: web.Request, session: GatewaySession
) -> web.WebSocketResponse:
    url = UrlOptions.parse(request.match_info["voice_id"], request.query)
    key_timer = None
    try:
        find_voice(url.voice, "", await session.known_voices())
    except OnsetError as error:
        if error.reason == Reason.BAD_KEY and not _credentials(request):
            loop = asyncio.get_running_loop()
            key_timer = loop.call_later(_KEY_WAIT_S, sockets.reset, request.transport)
        elif error.reason != Reason.NOT_READY:  # The service may be up by the first turn.
            raise
    try:
        return await serve_websocket(
            request,
            session,
            lambda peer: adapter(peer, url, key_timer.cancel if key_timer else None),
            instead="/v1/text-to-speech/{voice_id}/stream",
            check_key=False,
        )
    finally:
        if key_timer:
            key_timer.cancel()


async def whole_text(
    make_framing: type[_Audio | _TimestampLines], request: web.Request, session: GatewaySession
) -> web.StreamResponse:
    fields = Fields(await read_json(request, session.limits))
    check_text(text := fields.text("text"), "text", session.limits)
    config = UrlOptions.parse(request.match_info["voice_id"], request.query).config(fields)
    await resolve_voice(session, config)
    framing = make_framing()
    turn = pb.SynthesizeRequest(text=framing.transcript.add(text, is_last=True), config=config)
    is_file = isinstance(framing, _Audio) and not request.path.endswith("/stream")
    if is_file and config.encoding == pb.AUDIO_ENCODING_WAV:
        return await send_whole_file(request, session, turn)  # Its header has the true length.
    return await stream_turn(request, session, turn, framing)


async def voices(request: web.Request, session: GatewaySession) -> web.Response:
    search = request.query.get("search", "").lower()
    loaded = voice_ids(await session.known_voices())
    found = [_voice_json(name, voice) for name, voice in loaded if search in name.lower()]
    return web.json_response({"voices": found, "has_more": False, "total_count": len(found)})


async def one_voice(request: web.Request, session: GatewaySession) -> web.Response:
    voice_id = request.match_info["voice_id"]
    voice = find_voice(voice_id, "", await session.known_voices())
    return web.json_response(_voice_json(voice_id, voice))


def _voice_json(voice_id: str, voice: pb.Voice) -> Message:
    labels = {"language": primary_language(voice)}
    return {"voice_id": voice_id, "name": voice_id, "category": "premade", "labels": labels}


async def models(request: web.Request, session: GatewaySession) -> web.Response:
    """Lists one model, for clients that offer a choice. Any `model_id` is accepted."""
    spoken = sorted({primary_language(voice) for voice in await session.known_voices()})
    languages = [{"language_id": language, "name": language} for language in spoken]
    model = {"model_id": "onset", "name": "Onset", "can_do_text_to_speech": True}
    return web.json_response([{**model, "languages": languages}])


def _key_in(fields: Fields) -> str | None:
    key = next(filter(None, map(fields.get, _KEY_FIELDS)), None)
    return f"Bearer {key.removeprefix('Bearer ')}" if isinstance(key, str) else None


def _credentials(request: web.Request) -> str | None:
    if key := request.headers.get(_KEY_HEADER):
        return f"Bearer {key}"
    return authorization_header(request) or _key_in(Fields(request.query))


def _error_body(error: OnsetError) -> Message:
    return {"detail": {"status": error.reason.lower(), "message": error.message}}


_route = partial(Route, transport="elevenlabs")
_SPEECH = "/v1/text-to-speech/{voice_id}"

PROTOCOL = HttpProtocol(
    routes=[
        _route("POST", _SPEECH, partial(whole_text, _Audio)),
        _route("POST", f"{_SPEECH}/stream", partial(whole_text, _Audio)),
        _route("POST", f"{_SPEECH}/with-timestamps", partial(whole_text, _TimestampObject)),
        _route("POST", f"{_SPEECH}/stream/with-timestamps", partial(whole_text, _TimestampLines)),
        _route("GET", f"{_SPEECH}/stream-input", partial(websocket, StreamInput)),
        _route("GET", f"{_SPEECH}/multi-stream-input", partial(websocket, MultiStreamInput)),
        _route("GET", "/v1/voices", voices, if_header=_KEY_HEADER),
        _route("GET", "/v1/models", models, if_header=_KEY_HEADER),
        _route("GET", "/v1/voices/{voice_id}", one_voice),
        _route("GET", "/v2/voices", voices),
    ],
    credentials=_credentials,
    error_body=_error_body,
    namespaces=("/v1/text-to-",),
)
