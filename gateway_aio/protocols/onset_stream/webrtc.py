"""/v1/webrtc: a data channel holds the messages, and the audio is on a track.

The gateway is the player here. In place of each chunk, the client gets an `on_track` event that
says where the chunk lies in the track, and the service is told where playback is.
"""

import asyncio
import importlib
from dataclasses import asdict

from aiohttp import web

from gateway_aio import json_codec
from gateway_aio.errors import bad_field, quote, unsupported
from gateway_aio.listeners.http_streaming import read_json
from gateway_aio.listeners.webrtc.track import TICKS_PER_MS, OggOpusReader, Track
from gateway_aio.listeners.websocket import Frame
from gateway_aio.protocols.onset_stream.messages import ClientMessage, SendJson, StreamAdapter
from gateway_aio.session import Conversation, GatewaySession, ProxiedTurn, TurnId
from onset.v1 import tts_pb2 as pb

LEAD_MS = 2_000
"""How far events run ahead of the track. A lost one is sent again only after a second."""
HELD_BACK_MS = 50
"""What the service's Opus encoder holds back. The scheduler counts it as sent."""

_NO_STORE = {"Cache-Control": "no-store"}


class _TrackAdapter(StreamAdapter):
    def __init__(self, send_json: SendJson, track: Track) -> None:
        super().__init__(send_json)
        self._track = track
        # These describe the turn whose events are going out.
        self._reader = OggOpusReader()
        self._queued_until_ms = 0

    async def send_event(self, turn: ProxiedTurn, event: pb.StreamSynthesizeResponse) -> None:
        if event.HasField("started"):
            self._reader, self._queued_until_ms = OggOpusReader(), 0
        elif event.WhichOneof("event") in ("flushed", "finished"):
            self._track.expects_more = False
        await super().send_event(turn, event)

    async def send_audio(self, turn: ProxiedTurn, audio: pb.AudioChunk) -> None:
        track, start_ms = self._track, self._queued_until_ms
        track.add(self._reader.read(audio.data))
        self._queued_until_ms = audio.end_ms
        timestamp = track.end_timestamp - self._reader.ticks + start_ms * TICKS_PER_MS
        place = {"start_ms": start_ms, "end_ms": audio.end_ms, "rtp_timestamp": timestamp % 2**32}
        if (played_ms := audio.end_ms - track.queued_ms + HELD_BACK_MS) > 0:
            turn.report_playback(pb.Playback(played_ms=played_ms))
        await self.send_json({"turn": turn.id, "on_track": place})
        while track.queued_ms > LEAD_MS and not turn.is_closed:
            await track.next_packet()

    async def open_turn(
        self,
        conversation: Conversation[Frame],
        number: int,
        config: pb.SynthesisConfig,
        traceparent: str | None,
    ) -> ProxiedTurn:
        on_track = pb.SynthesisConfig()
        on_track.CopyFrom(config)
        on_track.encoding = pb.AUDIO_ENCODING_OGG_OPUS
        # The conversation delays a turn behind an unfinished one, but not behind the track's queue.
        on_track.start_delay_ms = 0 if conversation.turns() else self._track.queued_ms
        turn = await super().open_turn(conversation, number, on_track, traceparent)
        if config.encoding not in (pb.AUDIO_ENCODING_UNSPECIFIED, on_track.encoding):
            turn.fail(unsupported("WebRTC's track is Opus; leave encoding out"))
        elif config.start_delay_ms:
            turn.fail(unsupported("WebRTC's track plays at once; leave start_delay_ms out"))
        return turn

    def cancel(self, conversation: Conversation[Frame]) -> list[TurnId]:
        self._track.clear()
        return super().cancel(conversation)

    def report_playback(self, conversation: Conversation[Frame], message: ClientMessage) -> None:
        if message.request.playback.paused:
            raise unsupported("WebRTC's track cannot be paused; cancel the turn instead")


async def describe(request: web.Request, session: GatewaySession) -> web.Response:
    """Answers with what a page needs to know before it makes its offer."""
    await session.check_key()
    await _import_aiortc()
    servers = [
        {name: value for name, value in asdict(server).items() if value}
        for server in session.gateway.webrtc.ice_servers
    ]
    return web.json_response({"ice_servers": servers}, headers=_NO_STORE)


async def connect(request: web.Request, session: GatewaySession) -> web.Response:
    """Exchanges an offer for an answer."""
    await session.check_key()
    await _import_aiortc()
    from gateway_aio.listeners.webrtc.peer import accept_offer

    fields = await read_json(request, session.limits)
    json_codec.refuse_unknown(fields, ("type", "sdp"))
    if fields.get("type") != "offer":
        raise bad_field(f'type must be "offer", not {quote(fields.get("type"))}')
    if not isinstance(sdp := fields.get("sdp"), str):
        raise bad_field(f"sdp must be a string, not {quote(sdp)}")
    answer = await accept_offer(
        request, session, sdp, lambda peer: _TrackAdapter(peer.send_json, peer.track)
    )
    return web.json_response({"type": "answer", "sdp": answer}, headers=_NO_STORE)


async def _import_aiortc() -> None:
    """Only a gateway that is asked for WebRTC pays for the import, and not on the event loop."""
    try:
        await asyncio.to_thread(importlib.import_module, "aiortc")
    except ModuleNotFoundError:
        raise unsupported(
            "WebRTC needs the server's extra webrtc: pip install '.[webrtc]' in Onset's folder"
        ) from None
