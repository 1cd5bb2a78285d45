"""One WebRTC connection, from its offer to its close."""

import asyncio
import ipaddress
import json
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any, cast

from aiohttp import web
from aiortc import (
    RTCCertificate,
    RTCDataChannel,
    RTCDtlsTransport,
    RTCIceTransport,
    RTCSctpTransport,
)
from aiortc.rtcsctptransport import DataChunk

from gateway_aio.errors import bad_field, not_ready, over_limit
from gateway_aio.listeners import sockets
from gateway_aio.listeners.webrtc.ice import Address, IceLink
from gateway_aio.listeners.webrtc.sdp import SCTP_PORT, Offer, parse_offer, write_answer
from gateway_aio.listeners.webrtc.track import Track
from gateway_aio.listeners.websocket import Frame
from gateway_aio.session import Adapter, Conversation, GatewaySession
from gateway_aio.settings import WebRtcSettings
from onset.errors import OnsetError

CONSENT_S = 30.0
"""How long a peer may take to connect, or go without a check (RFC 7675)."""

_CLOSING_S = 1.0
_UNREAD_BYTES = 2**22
_MESSAGE_OVERHEAD_BYTES = 64
_HELD_FRAGMENTS = 8_192


class WebRtcPeer:
    """The client's end: a data channel for messages, and a track for audio."""

    def __init__(
        self, offer: Offer, link: IceLink, certificate: RTCCertificate, body_bytes: int
    ) -> None:
        self.dtls = RTCDtlsTransport(cast(RTCIceTransport, link), [certificate])
        self.dtls._set_role("server")
        self.track = Track(offer.payload_types, self.dtls._send_rtp)
        self.message_bytes = min(body_bytes, RTCSctpTransport.getCapabilities().maxMessageSize)
        self.fault: OnsetError | None = None
        """Why the gateway ends the connection, if the client has broken a rule of the channel."""
        self._offer = offer
        self._sctp = _BoundedSctp(self.dtls, SCTP_PORT)
        self._sctp.on("datachannel", self._accept_channel)
        self._sctp.on("statechange", self._end_if_closed)
        self._channel: RTCDataChannel | None = None
        self._unread: deque[Frame] = deque()
        self._unread_bytes = 0
        self._has_ended = False
        self._changed = asyncio.Event()

    async def messages(self) -> AsyncIterator[Frame]:
        """Connects, and yields the client's messages until it leaves."""
        async with asyncio.timeout(CONSENT_S):
            await self.dtls.start(self._offer.dtls)
            await self._sctp.start(self._offer.sctp, self._offer.sctp_port)
            await self._until(lambda: self._channel or self._has_ended)
        while True:
            await self._until(lambda: self._unread or self._has_ended)
            if self._has_ended:
                return
            self._unread_bytes -= len(self._unread[0]) + _MESSAGE_OVERHEAD_BYTES
            yield self._unread.popleft()

    async def send_json(self, message: dict[str, Any]) -> None:
        """Writes the message, and then waits for a slow reader."""
        if (channel := self._channel) and channel.readyState == "open":
            try:
                channel.send(json.dumps(message))
            except ValueError:
                raise over_limit("an event is larger than the offer's max-message-size") from None
            await self._until(
                lambda: channel.bufferedAmount <= sockets.UNSENT_BYTES or self._has_ended
            )

    async def say_goodbye(self) -> None:
        """Plays the track to its end, and closes the channel behind its last message."""
        while not (self.track.is_idle or self._has_ended):
            await self.track.next_packet()
        if channel := self._channel:
            channel.close()
            with suppress(TimeoutError):
                async with asyncio.timeout(_CLOSING_S):
                    await self._until(lambda: channel.readyState == "closed")

    async def close(self) -> None:
        await self._sctp.stop()
        await self.dtls.stop()

    async def _until(self, is_so: Callable[[], object]) -> None:
        while not is_so():
            self._changed.clear()
            await self._changed.wait()

    def _accept_channel(self, channel: RTCDataChannel) -> None:
        self._channel = channel
        channel.bufferedAmountLowThreshold = sockets.UNSENT_BYTES
        channel.on("bufferedamountlow", self._changed.set)
        channel.on("message", self._receive)
        channel.on("close", self._end)
        is_reliable = channel.maxRetransmits is None and channel.maxPacketLifeTime is None
        if not (channel.ordered and is_reliable):
            self._end(bad_field("the data channel must be ordered and reliable"))
        self._changed.set()

    def _receive(self, message: Frame) -> None:
        self._unread_bytes += len(message) + _MESSAGE_OVERHEAD_BYTES
        if len(message.encode() if isinstance(message, str) else message) > self.message_bytes:
            self._end(over_limit(f"a message is limited to {self.message_bytes:,} bytes"))
        elif self._unread_bytes > _UNREAD_BYTES:  # aiortc cannot make a sender wait.
            self._end(over_limit(f"more than {_UNREAD_BYTES:,} bytes of messages are waiting"))
        else:
            self._unread.append(message)
            self._changed.set()

    def _end_if_closed(self) -> None:
        if self._sctp.state == "closed":
            self._end()

    def _end(self, fault: OnsetError | None = None) -> None:
        self._has_ended, self.fault = True, self.fault or fault
        self._changed.set()


class _BoundedSctp(RTCSctpTransport):
    """Drops a peer that overruns the receive window, or opens a second channel."""

    async def _receive_data_chunk(self, chunk: DataChunk) -> None:
        streams = self._inbound_streams
        if (
            self._advertised_rwnd < 0
            or streams.keys() - {chunk.stream_id}
            or any(len(stream.reassembly) > _HELD_FRAGMENTS for stream in streams.values())
        ):
            await self.stop()
        else:
            await super()._receive_data_chunk(chunk)


async def accept_offer(
    request: web.Request,
    session: GatewaySession,
    sdp: str,
    make_adapter: Callable[[WebRtcPeer], Adapter[Frame]],
) -> str:
    """Returns the answer. The conversation then runs on its own, until either side ends it."""
    offer, certificate = await asyncio.to_thread(
        lambda: (parse_offer(sdp), RTCCertificate.generateCertificate())
    )
    listening, candidates = _addresses(request, session.gateway.webrtc)
    try:
        link = IceLink(listening)
    except OSError as error:
        raise not_ready(
            f"the gateway cannot open UDP port {listening[1]} for WebRTC: {error.strerror}; "
            "see --webrtc-port and --webrtc-host"
        ) from None
    peer = WebRtcPeer(offer, link, certificate, session.limits.body_bytes)
    serving = asyncio.create_task(_serve(session, link, peer, make_adapter(peer)))
    serving.add_done_callback(lambda _: link.close())
    session.gateway.lifecycle.adopt(session, serving)
    dtls = peer.dtls.getLocalParameters()
    return write_answer(offer, link, candidates, dtls, peer.track.ssrc, peer.message_bytes)


async def _serve(
    session: GatewaySession, link: IceLink, peer: WebRtcPeer, adapter: Adapter[Frame]
) -> None:
    try:
        async with (
            sockets.idle_timeout(min(session.limits.silent_peer_s, CONSENT_S)) as note_activity,
            asyncio.TaskGroup() as tasks,
        ):
            link.on_check = note_activity
            pacing = tasks.create_task(peer.track.run())
            await Conversation(session, adapter).run(peer.messages())
            if peer.fault:
                await adapter.send_error(None, peer.fault)
            await peer.say_goodbye()
            pacing.cancel()
    except* (TimeoutError, ConnectionError):
        pass
    finally:
        link.on_check = lambda: None
        await peer.close()


def _addresses(request: web.Request, settings: WebRtcSettings) -> tuple[Address, list[Address]]:
    """Where to listen, and the addresses that the browser should try.

    By default it listens where the offer arrived, and so reaches no further than `--host`.
    """
    host, port = request.get_extra_info("sockname", ("127.0.0.1", 0))[:2]
    host = "127.0.0.1" if host == "::1" else host  # A browser may have no IPv6 socket.
    listening = settings.host or host, settings.port or port
    if settings.addresses:
        return listening, [(address, listening[1]) for address in settings.addresses]
    is_wildcard = ipaddress.ip_address(listening[0]).is_unspecified
    candidates = [(host, listening[1]) if is_wildcard else listening]
    # A container's published port has an address that only the Host header tells.
    with suppress(ValueError):
        url = request.url
        dialled = ipaddress.ip_address("127.0.0.1" if url.host == "localhost" else url.host or "")
        candidates.append((str(dialled).partition("%")[0], settings.port or url.port or port))
    return listening, [*dict.fromkeys(candidates)]
