"""ElevenLabs' speech API, so that its clients work with only the URL changed."""

from functools import partial
from urllib.parse import quote

from aiohttp import web

from gateway_aio.listeners.http import HttpProtocol, Route
from gateway_aio.protocols.elevenlabs.http import Audio, TimestampLines, TimestampObject, whole_text
from gateway_aio.protocols.elevenlabs.options import KEY_HEADER, credentials, voice_in
from gateway_aio.protocols.elevenlabs.sockets import MultiStreamInput, StreamInput, websocket
from gateway_aio.session import GatewaySession
from gateway_aio.vendors.contexts import Message
from gateway_aio.vendors.voices import find_voice, primary_language, voice_ids
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb


async def voices(request: web.Request, session: GatewaySession) -> web.Response:
    search = request.query.get("search", "").lower()
    loaded = voice_ids(await session.known_voices())
    found = [_voice_json(name, voice) for name, voice in loaded if search in name.lower()]
    return web.json_response({"voices": found, "has_more": False, "total_count": len(found)})


async def one_voice(request: web.Request, session: GatewaySession) -> web.Response:
    voice_id = voice_in(request)
    voice = find_voice(voice_id, "", await session.known_voices())
    return web.json_response(_voice_json(voice_id, voice))


def _voice_json(name: str, voice: pb.Voice) -> Message:
    labels = {"language": primary_language(voice)}
    # A speaker's "#" would start a fragment in the URLs that clients make.
    return {"voice_id": quote(name, safe=""), "name": name, "category": "premade", "labels": labels}


async def models(request: web.Request, session: GatewaySession) -> web.Response:
    """Lists one model, for clients that offer a choice. Any `model_id` is accepted."""
    spoken = sorted({primary_language(voice) for voice in await session.known_voices()})
    languages = [{"language_id": language, "name": language} for language in spoken]
    model = {"model_id": "onset", "name": "Onset", "can_do_text_to_speech": True}
    return web.json_response([{**model, "languages": languages}])


def _is_its_client(request: web.Request) -> bool:
    """Without a key, the SDK sends only its name."""
    return KEY_HEADER in request.headers or "elevenlabs" in request.headers.get(
        "X-Fern-SDK-Name", ""
    )


def _error_body(error: OnsetError) -> Message:
    return {"detail": {"status": error.reason.lower(), "message": error.message}}


_route = partial(Route, transport="elevenlabs")
_SPEECH = "/v1/text-to-speech/{voice_id}"

PROTOCOL = HttpProtocol(
    routes=[
        _route("POST", _SPEECH, partial(whole_text, Audio)),
        _route("POST", f"{_SPEECH}/stream", partial(whole_text, Audio)),
        _route("POST", f"{_SPEECH}/with-timestamps", partial(whole_text, TimestampObject)),
        _route("POST", f"{_SPEECH}/stream/with-timestamps", partial(whole_text, TimestampLines)),
        _route("GET", f"{_SPEECH}/stream-input", partial(websocket, StreamInput)),
        _route("GET", f"{_SPEECH}/multi-stream-input", partial(websocket, MultiStreamInput)),
        _route("GET", "/v1/voices", voices, only_if=_is_its_client),
        _route("GET", "/v1/models", models, only_if=_is_its_client),
        _route("GET", "/v1/voices/{voice_id}", one_voice),
        _route("GET", "/v2/voices", voices),
    ],
    credentials=credentials,
    error_body=_error_body,
    namespaces=("/v1/text-to-",),
)
