"""The four routes that take a whole text: streamed or not, with timestamps or without."""

import base64
import json

from aiohttp import web

from gateway_aio.listeners.http_streaming import AudioOnly, check_text, read_json, stream_turn
from gateway_aio.listeners.http_whole_file import send_whole_file
from gateway_aio.protocols.elevenlabs.alignment import Aligner
from gateway_aio.protocols.elevenlabs.options import UrlOptions
from gateway_aio.session import GatewaySession
from gateway_aio.vendors.contexts import Message
from gateway_aio.vendors.fields import Fields
from gateway_aio.vendors.transcript import Timed, Transcript
from gateway_aio.vendors.voices import resolve_voice
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb


def _timestamps(characters: list[Timed]) -> Message:
    alignment = {
        "characters": [each.text for each in characters],
        "character_start_times_seconds": [each.start_ms / 1000 for each in characters],
        "character_end_times_seconds": [each.end_ms / 1000 for each in characters],
    }
    return dict.fromkeys(("alignment", "normalized_alignment"), alignment if characters else None)


class Audio(AudioOnly):
    """The framing of the routes without timestamps."""

    def __init__(self) -> None:
        self.transcript = Transcript()


class TimestampLines(Aligner):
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


class TimestampObject(TimestampLines):
    """The framing of `/with-timestamps`: one object, written as it is made and never held whole."""

    def __init__(self) -> None:
        super().__init__()
        self._characters: list[Timed] = []
        self._odd_bytes = b""

    def event(self, event: pb.StreamSynthesizeResponse) -> bytes:
        match event.WhichOneof("event"):
            case "started":
                return b'{"audio_base64": "'
            case "segment" | "segment_end":
                self._characters += self.transcript.timed_by(event)
            case "audio":
                audio = self._odd_bytes + event.audio.data
                whole = len(audio) - len(audio) % 3  # Base64 may be padded only at its end.
                self._odd_bytes = audio[whole:]
                return base64.b64encode(audio[:whole])
            case "finished":
                rest = json.dumps(_timestamps(self._characters + self.transcript.remainder()))
                return base64.b64encode(self._odd_bytes) + f'", {rest.removeprefix("{")}'.encode()
        return b""


async def whole_text(
    make_framing: type[Audio | TimestampLines], request: web.Request, session: GatewaySession
) -> web.StreamResponse:
    fields = Fields(await read_json(request, session.limits))
    check_text(text := fields.text("text"), "text", session.limits)
    config = UrlOptions.of_request(request).config(fields)
    await resolve_voice(session, config)
    framing = make_framing()
    turn = pb.SynthesizeRequest(text=framing.transcript.add(text, is_last=True), config=config)
    is_file = isinstance(framing, Audio) and not request.path.endswith("/stream")
    if is_file and config.encoding == pb.AUDIO_ENCODING_WAV:
        return await send_whole_file(request, session, turn)  # Its header has the true length.
    return await stream_turn(request, session, turn, framing)
