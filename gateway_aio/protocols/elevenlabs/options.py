"""The settings and the key of a request, wherever ElevenLabs' clients put them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from aiohttp import web

from gateway_aio.errors import bad_field, quote
from gateway_aio.listeners.http import authorization_header
from gateway_aio.vendors.fields import Fields
from onset.v1 import tts_pb2 as pb

KEY_HEADER = "xi-api-key"

_KEY_FIELDS = (KEY_HEADER, "xi_api_key", "authorization", "single_use_token")
_LIVEKITS_QUERY = ("inactivity_timeout", "enable_ssml_parsing", "enable_logging", "auto_mode")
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

    @classmethod
    def of_request(cls, request: web.Request) -> "UrlOptions":
        return cls.parse(voice_in(request), request.query)

    @property
    def is_framework(self) -> bool:
        """Whether the client is Pipecat or LiveKit, which always name `auto_mode`."""
        return self.query.get("auto_mode") is not None

    @property
    def is_livekit(self) -> bool:
        """It sends no name of its own, but always these settings."""
        return all(self.query.get(name) is not None for name in _LIVEKITS_QUERY)

    @property
    def is_pipecat(self) -> bool:
        return self.is_framework and not (self.is_livekit or self.is_on("sync_alignment"))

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


def voice_in(request: web.Request) -> str:
    """Listed ids are escaped, as some clients paste them into URLs. Others escape them again."""
    return unquote(request.match_info["voice_id"])


def key_in(fields: Fields) -> str | None:
    key = next(filter(None, map(fields.get, _KEY_FIELDS)), None)
    return f"Bearer {key.removeprefix('Bearer ')}" if isinstance(key, str) else None


def credentials(request: web.Request) -> str | None:
    if key := request.headers.get(KEY_HEADER):
        return f"Bearer {key}"
    return authorization_header(request) or key_in(Fields(request.query))
