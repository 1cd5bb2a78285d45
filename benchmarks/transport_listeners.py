"""Listeners on the WebSocket or on WebRTC, as a process that can run in another namespace.

It takes a gateway's URL and a transport, reads each listener's turns as JSON, and writes what they
heard. Both transports get the same player, which starts `BUFFER_S` after a turn's first audio.
"""

import asyncio
import json
import math
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass
from functools import partial
from itertools import groupby
from time import perf_counter as now
from typing import Any, TypeAlias

import aiohttp
import uvloop

from benchmarks.webrtc_client import OpusPacket, connected
from gateway_aio.listeners.webrtc.track import PACKET_TICKS, TICKS_PER_MS, OggOpusReader
from tts_service.tools.bench.timeline import (
    BUFFER_S,
    ClientOutcome,
    ReceivedChunk,
    Timeline,
    listen,
)

_TICKS_PER_S = 1000 * TICKS_PER_MS
_PACKET_S = PACKET_TICKS / _TICKS_PER_S
_MOST_CONCEALED = 2
"""Packets in a row that a decoder can hide. More are a gap."""
_PATIENCE_S = 60
_CONFIG = {"max_wait_ms": 10_000}


@dataclass(frozen=True, slots=True)
class Played:
    """One turn, as a listener heard it."""

    first_sound_s: float
    gaps_s: Sequence[float]
    audio_s: float
    concealed: int = 0
    """Packets that were not there when they were due."""


Speak: TypeAlias = Callable[[str], Awaitable[list[Played]]]
"""Sends a turn and returns once it has been heard, with a result for each kind of player."""


def play_track(
    pieces: Sequence[dict[str, int]], packets: Sequence[OpusPacket], sent_at: float
) -> Played:
    """Plays the packets that a turn's `on_track` events point to, on a clock that never waits."""
    zero = pieces[0]["rtp_timestamp"]

    def ticks(timestamp: int) -> int:
        return (timestamp - zero + 2**31) % 2**32 - 2**31

    arrivals: dict[int, float] = {}
    for packet in sorted(packets, key=lambda each: each.arrived_at):
        arrivals.setdefault(ticks(packet.timestamp), packet.arrived_at)
    slots, gaps_s, end = set[int](), [], 0
    for piece in pieces:
        start = ticks(piece["rtp_timestamp"])
        if start > end:
            gaps_s.append((start - end) / _TICKS_PER_S)
        end = start + (piece["end_ms"] - piece["start_ms"]) * TICKS_PER_MS
        # A piece begins inside a packet. The next packet to arrive shows where they are cut.
        into_packet = (start - min(at for at in arrivals if at >= start)) % PACKET_TICKS
        slots.update(range(start - into_packet, end, PACKET_TICKS))
    first = min(slots & arrivals.keys())
    starts_at = arrivals[first] + BUFFER_S
    is_missing = [
        arrivals.get(at, math.inf) > starts_at + max(at - first, 0) / _TICKS_PER_S
        for at in sorted(slots)
    ]
    runs = (len([*run]) for missing, run in groupby(is_missing) if missing)
    gaps_s += [count * _PACKET_S for count in runs if count > _MOST_CONCEALED]
    return Played(starts_at - sent_at, gaps_s, pieces[-1]["end_ms"] / 1000, sum(is_missing))


@asynccontextmanager
async def _on_webrtc(http: aiohttp.ClientSession) -> AsyncIterator[Speak]:
    async with connected(http, redundancy=True) as client:

        async def speak(text: str) -> list[Played]:
            client.packets.clear()
            client.copies.clear()
            sent_at, pieces = now(), []
            await client.send_json({"config": _CONFIG, "text": text, "end": True})
            while "finished" not in (event := _checked(await client.receive_json())):
                pieces += [event["on_track"]] if "on_track" in event else []
            last = pieces[-1]
            end = last["rtp_timestamp"] + (last["end_ms"] - last["start_ms"]) * TICKS_PER_MS
            while not any(  # noqa: ASYNC110 - The client has no event for a packet.
                PACKET_TICKS < (packet.timestamp - end) % 2**32 < 2**31
                for packet in client.packets[-1:]
            ):
                await asyncio.sleep(_PACKET_S)
            heard = client.packets + client.copies, client.packets
            return [play_track(pieces, packets, sent_at) for packets in heard]

        yield speak


@asynccontextmanager
async def _on_websocket(encoding: str, http: aiohttp.ClientSession) -> AsyncIterator[Speak]:
    async with http.ws_connect("/v1/stream") as socket:

        async def speak(text: str) -> list[Played]:
            sent_at, chunks, opus, rate = now(), [], OggOpusReader(), 0
            config = {**_CONFIG, "encoding": encoding}
            await socket.send_json({"config": config, "text": text, "end": True})
            async for frame in socket:
                if not isinstance(data := frame.data, bytes):
                    if "finished" in (event := _checked(frame.json())):
                        break
                    rate = rate or event["started"]["sample_rate_hz"]
                elif encoding == "ogg_opus":
                    chunks.append(ReceivedChunk(now() - sent_at, len(opus.read(data)) * _PACKET_S))
                else:
                    chunks.append(ReceivedChunk(now() - sent_at, len(data) / 2 / rate))
            heard = listen(Timeline(ClientOutcome.SPOKEN, chunks, now() - sent_at))
            played = Played(heard.first_byte_s + BUFFER_S, heard.gaps_s, heard.audio_s)
            ends_at = sent_at + played.first_sound_s + played.audio_s + sum(played.gaps_s)
            await asyncio.sleep(ends_at - now())
            return [played]

        yield speak


def _checked(event: Any) -> Any:
    if not event or "error" in event:
        raise SystemExit(f"a turn failed: {event or 'the connection closed'}")
    return event


async def _listen(url: str, transport: str, turns: list[tuple[float, str]]) -> dict[str, Any]:
    connect = _on_webrtc if transport == "webrtc" else partial(_on_websocket, transport)
    await asyncio.sleep(turns[0][0])
    began, played = now(), []
    async with (
        aiohttp.ClientSession(url) as http,
        asyncio.timeout(_PATIENCE_S) as patience,
        connect(http) as speak,
    ):
        connect_s = now() - began
        for pause_s, text in turns:
            patience.reschedule(asyncio.get_running_loop().time() + _PATIENCE_S)
            await asyncio.sleep(pause_s)
            played.append([asdict(each) for each in await speak(text)])
    return {"connect_s": connect_s, "turns": played}


async def _main(url: str, transport: str) -> None:
    listeners = (_listen(url, transport, turns) for turns in json.load(sys.stdin))
    json.dump(await asyncio.gather(*listeners), sys.stdout)


if __name__ == "__main__":
    uvloop.run(_main(*sys.argv[1:]))
