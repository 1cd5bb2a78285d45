"""OpenAI's speech API, with the additions that clients of Kokoro-FastAPI and its like expect.

Unknown fields are ignored, since every such server has some of its own.
"""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from gateway_aio import json_codec
from gateway_aio.errors import bad_field, error_json, http_status, quote
from gateway_aio.languages import voices_speaking
from gateway_aio.listeners.http import HttpProtocol, Route, authorization_header
from gateway_aio.listeners.http_streaming import (
    EVENT_STREAM,
    AudioOnly,
    check_text,
    read_json,
    server_sent_event,
    stream_turn,
    wants_whole_file,
)
from gateway_aio.listeners.http_whole_file import send_whole_file
from gateway_aio.session import GatewaySession
from gateway_aio.settings import GatewayLimits
from gateway_aio.vendors.fields import Fields
from gateway_aio.vendors.voices import fit_to_stand_in, primary_language, voice_ids
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb

STOCK_VOICES = (
    *("alloy", "ash", "ballad", "cedar", "coral", "echo", "fable"),
    *("marin", "nova", "onyx", "sage", "shimmer", "verse"),
)
# Kokoro-FastAPI takes a letter as the language.
_LANGUAGE_CODES = {
    **{"a": "en-US", "b": "en-GB", "e": "es", "f": "fr", "h": "hi", "i": "it", "j": "ja"},
    **{"p": "pt-BR", "z": "zh", "auto": ""},
}
_ENCODINGS = {
    "mp3": pb.AUDIO_ENCODING_MP3,
    "opus": pb.AUDIO_ENCODING_OGG_OPUS,
    "aac": pb.AUDIO_ENCODING_AAC,
    "flac": pb.AUDIO_ENCODING_FLAC,
    "wav": pb.AUDIO_ENCODING_WAV,
    "pcm": pb.AUDIO_ENCODING_PCM_S16LE,
}
# Clients take this rate for granted, whatever the format.
_SAMPLE_RATE = 24_000
# Any model name is accepted. These are for clients that offer a choice from the list.
_MODELS = ("onset", "tts-1", "tts-1-hd", "gpt-4o-mini-tts")
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    429: "rate_limit_error",
    500: "server_error",
    503: "server_error",
}


async def speech(request: web.Request, session: GatewaySession) -> web.StreamResponse:
    fields = await read_json(request, session.limits)
    turn = _to_turn(fields, session.limits)
    is_sse = Fields(fields).choice("stream_format", {"audio": False, "sse": True})
    is_whole = wants_whole_file(fields)
    turn.config.voice = await _voice_for(session, turn.config.voice, turn.config.language)
    if is_whole and not is_sse:
        return await send_whole_file(request, session, turn)
    framing = _DeltaFraming(len(turn.text)) if is_sse else AudioOnly()
    return await stream_turn(request, session, turn, framing)


async def models(request: web.Request, session: GatewaySession) -> web.Response:
    await session.check_key()  # Clients test a key on this route.
    data = [{"id": name, "object": "model", "created": 0, "owned_by": "onset"} for name in _MODELS]
    return web.json_response({"object": "list", "data": data})


async def audio_models(request: web.Request, session: GatewaySession) -> web.Response:
    await session.check_key()
    return web.json_response({"models": [{"id": name} for name in _MODELS]})


async def audio_voices(request: web.Request, session: GatewaySession) -> web.Response:
    """Lists each voice, and then each of its speakers."""
    listed = voice_ids((await session.list_voices()).voices)
    return web.json_response({"voices": [{"id": name, "name": name} for name, _ in listed]})


async def _voice_for(session: GatewaySession, name: str, language: str) -> str:
    """Returns Onset's name for a voice. One that needs no look-up costs no call."""
    if not (name in STOCK_VOICES or (language and not name)):
        return name
    loaded = await session.recent_voices()
    if any(voice.name == name for voice in loaded):
        return name
    candidates = voices_speaking(language, loaded) if language else loaded
    return stand_in_for(name or STOCK_VOICES[0], candidates)


def stand_in_for(stock_name: str, loaded: Sequence[pb.Voice]) -> str:
    """Maps an OpenAI voice name to one of the loaded voices in the default voice's language."""
    if any(voice.name == stock_name for voice in loaded):
        return stock_name
    alike = fit_to_stand_in(
        [voice for voice in loaded if primary_language(voice) == primary_language(loaded[0])]
    )
    return alike[STOCK_VOICES.index(stock_name) % len(alike)].name if alike else ""


def _to_turn(fields: Mapping[str, Any], limits: GatewayLimits) -> pb.SynthesizeRequest:
    text, voice = fields.get("input"), fields.get("voice")
    if not isinstance(text, str):
        raise bad_field(f"input must be the text to speak, not {quote(text)}")
    check_text(text, "input", limits)
    language = fields.get("language") or fields.get("lang_code")
    if isinstance(language, str):
        language = _LANGUAGE_CODES.get(language.lower(), language)
    config = {
        "language": language,
        "voice": voice.get("id", voice) if isinstance(voice, dict) else voice,
        "speed": fields.get("speed"),
        "encoding": Fields(fields).choice("response_format", _ENCODINGS),
        "sample_rate_hz": _SAMPLE_RATE,
    }
    return json_codec.to_message({"text": text, "config": config}, pb.SynthesizeRequest, limits)


def _error_body(error: OnsetError) -> dict[str, Any]:
    kind = _ERROR_TYPES.get(http_status(error), "invalid_request_error")
    ours = error_json(error)["error"]
    return {"error": {**ours, "type": kind, "param": None, "code": error.reason}}


@dataclass(frozen=True, slots=True)
class _DeltaFraming:
    """OpenAI's server-sent events: audio deltas, then `speech.audio.done`."""

    characters: int

    def content_type(self, info: pb.TurnInfo) -> str:
        return EVENT_STREAM

    def event(self, event: pb.StreamSynthesizeResponse) -> bytes:
        if event.HasField("audio"):
            audio = base64.b64encode(event.audio.data).decode()
            return server_sent_event({"type": "speech.audio.delta", "audio": audio})
        if event.HasField("finished"):
            # There are no tokens here, but clients require the object.
            count = self.characters
            usage = {"input_tokens": count, "output_tokens": 0, "total_tokens": count}
            return server_sent_event({"type": "speech.audio.done", "usage": usage})
        return b""

    def error(self, error: OnsetError) -> bytes:
        return server_sent_event({"type": "error", **_error_body(error)})


PROTOCOL = HttpProtocol(
    routes=[
        Route("POST", "/v1/audio/speech", speech),
        Route("GET", "/v1/models", models),
        Route("GET", "/v1/audio/models", audio_models),
        Route("GET", "/v1/audio/voices", audio_voices),
    ],
    credentials=authorization_header,
    error_body=_error_body,
    namespaces=("/v1/audio/", "/v1/models"),
)
