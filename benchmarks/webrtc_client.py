"""A WebRTC client on stock aiortc. It keeps the track's packets as they arrive, undecoded."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import aiohttp
from aiortc import RTCBundlePolicy, RTCConfiguration, RTCPeerConnection, RTCSessionDescription
from aiortc.rtp import RtpPacket

_RED = 63
"""The payload type at which Chromium offers redundant audio."""


@dataclass(frozen=True, slots=True)
class OpusPacket:
    timestamp: int
    data: bytes
    arrived_at: float


class WebRtcClient:
    def __init__(self, **channel_options: Any) -> None:
        configuration = RTCConfiguration(iceServers=[], bundlePolicy=RTCBundlePolicy.MAX_BUNDLE)
        self.connection = RTCPeerConnection(configuration)
        self.packets: list[OpusPacket] = []
        self.copies: list[OpusPacket] = []
        """Earlier packets, as later ones repeated them."""
        receiver = self.connection.addTransceiver("audio", direction="recvonly").receiver
        receiver.transport._handle_rtp_data = self._keep  # type: ignore[method-assign]
        self.channel = self.connection.createDataChannel("onset", **channel_options)
        self._messages: asyncio.Queue[str | None] = asyncio.Queue()
        self.channel.on("message", self._messages.put_nowait)
        self.channel.on("close", lambda: self._messages.put_nowait(None))

    async def offer(self, redundancy: bool = False) -> dict[str, str]:
        await self.connection.setLocalDescription()
        sdp = self.connection.localDescription.sdp
        if redundancy:
            added = rf"\1 {_RED}\r\na=rtpmap:{_RED} red/48000/2\r\n"
            sdp = re.sub(r"(m=audio .*)\r\n", added, sdp)
        return {"type": "offer", "sdp": sdp}

    async def connect(self, answer: Mapping[str, str]) -> None:
        opened = asyncio.Event()
        self.channel.on("open", opened.set)
        await self.connection.setRemoteDescription(RTCSessionDescription(**answer))
        await opened.wait()

    async def send_json(self, message: Mapping[str, Any]) -> None:
        self.channel.send(json.dumps(message))

    async def receive_json(self) -> Any:
        """The next message, or None once the channel has closed."""
        message = await self._messages.get()
        return message and json.loads(message)

    async def _keep(self, data: bytes, arrival_time_ms: int) -> None:
        packet, now = RtpPacket.parse(data), perf_counter()
        payload = packet.payload
        if packet.payload_type == _RED and payload[0] & 0x80:
            offset, length = divmod(int.from_bytes(payload[1:4]), 2**10)
            copy, payload = payload[5 : 5 + length], payload[5 + length :]
            self.copies.append(OpusPacket((packet.timestamp - offset) % 2**32, copy, now))
        elif packet.payload_type == _RED:
            payload = payload[1:]
        self.packets.append(OpusPacket(packet.timestamp, payload, now))


@asynccontextmanager
async def connected(
    http: aiohttp.ClientSession,
    headers: Mapping[str, str] | None = None,
    redundancy: bool = False,
    **channel_options: Any,
) -> AsyncIterator[WebRtcClient]:
    client = WebRtcClient(**channel_options)
    try:
        offer = await client.offer(redundancy)
        async with http.post("/v1/webrtc", json=offer, headers=headers) as response:
            response.raise_for_status()
            answer = await response.json()
        await client.connect(answer)
        yield client
    finally:
        await client.connection.close()
