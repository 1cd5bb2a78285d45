"""OpenAI's speech API, so that its clients work with only the URL changed."""

import base64
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from gateway_aio import wire
from gateway_aio.access import refuse_bad_key
from gateway_aio.backend.client import BACKEND, forwarded_metadata
from gateway_aio.errors import bad_field, error_json, http_status
from gateway_aio.http_streaming import (
    EVENT_STREAM,
    AudioOnly,
    check_text,
    read_json,
    relay,
    server_sent_event,
)
from gateway_aio.limits import LIMITS, Limits
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb

STOCK_VOICES = (
    *("alloy", "ash", "ballad", "cedar", "coral", "echo", "fable"),
    *("marin", "nova", "onyx", "sage", "shimmer", "verse"),
)
_FIELDS = ("model", "input", "voice", "instructions", "speed", "response_format", "stream_format")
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
# Errors here have OpenAI's shape, even on routes that only OpenAI has.
ROUTE_PREFIXES = ("/v1/audio/", "/v1/models")
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    429: "rate_limit_error",
    500: "server_error",
    503: "server_error",
}


async def speech(request: web.Request) -> web.StreamResponse:
    fields = await read_json(request)
    turn = _to_turn(fields, request.app[LIMITS])
    is_sse = _choice(fields, "stream_format", ("audio", "sse")) == "sse"
    if turn.config.voice in STOCK_VOICES:
        loaded = await request.app[BACKEND].list_voices(forwarded_metadata(request.headers))
        turn.config.voice = stand_in_for(turn.config.voice, loaded.voices)
    return await relay(request, turn, _Deltas(len(turn.text)) if is_sse else AudioOnly())


async def models(request: web.Request) -> web.Response:
    # Clients try a key out on this route.
    await refuse_bad_key(request.app[BACKEND], forwarded_metadata(request.headers))
    data = [{"id": name, "object": "model", "created": 0, "owned_by": "onset"} for name in _MODELS]
    return web.json_response({"object": "list", "data": data})


def stand_in_for(stock_name: str, loaded: Sequence[pb.Voice]) -> str:
    """Deals the stock names out among the loaded voices that speak the default's language."""
    if any(voice.name == stock_name for voice in loaded):
        return stock_name
    alike = [voice.name for voice in loaded if _language(voice) == _language(loaded[0])]
    return alike[STOCK_VOICES.index(stock_name) % len(alike)] if alike else ""


def _language(voice: pb.Voice) -> str:
    return voice.languages[0].partition("-")[0] if voice.languages else ""


def _to_turn(fields: Mapping[str, Any], limits: Limits) -> pb.SynthesizeRequest:
    wire.refuse_unknown(fields, _FIELDS)
    text, voice = fields.get("input"), fields.get("voice")
    if not isinstance(text, str):
        raise bad_field(f"input must be the text to speak, not {wire.quote(text)}")
    check_text(text, "input", limits)
    config = {
        "voice": voice.get("id", voice) if isinstance(voice, dict) else voice,
        "speed": fields.get("speed"),
        "encoding": _ENCODINGS[_choice(fields, "response_format", _ENCODINGS)],
        "sample_rate_hz": _SAMPLE_RATE,
    }
    return wire.to_message({"text": text, "config": config}, pb.SynthesizeRequest)


def _choice(fields: Mapping[str, Any], name: str, allowed: Collection[str]) -> str:
    """The first of those allowed is the default."""
    value = fields.get(name)
    if value is None:
        return next(iter(allowed))
    if not isinstance(value, str) or value not in allowed:
        raise bad_field(f"{name} is {wire.quote(value)}; allowed: {', '.join(allowed)}")
    return value


def openai_error_json(error: OnsetError) -> dict[str, Any]:
    kind = _ERROR_TYPES.get(http_status(error), "invalid_request_error")
    ours = error_json(error)["error"]
    return {"error": {**ours, "type": kind, "param": None, "code": error.reason}}


@dataclass(frozen=True, slots=True)
class _Deltas:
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
        return server_sent_event({"type": "error", **openai_error_json(error)})
