"""The audio track: the service's Opus packets, sent as RTP at the pace of playback."""

import asyncio
import secrets
import struct
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

TICKS_PER_MS = 48
"""RTP's clock for Opus, whatever the sample rate."""
PACKET_TICKS = 20 * TICKS_PER_MS
SILENCE = b"\xf8\xff\xfe"
"""An Opus packet of 20 ms."""
GRACE_S = 0.04
"""Audio that is this late still goes out in its place, since the browser's buffer hides that."""

_TICKS_PER_S = 1000 * TICKS_PER_MS
_SILENT_PACKETS_AFTER_AUDIO = 50
_RTP_HEADER = struct.Struct("!BBHII")
_RTP_VERSION_2 = 0x80
_LONGEST_REDUNDANT_BYTES = 2**10 - 1
_OGG_HEADER_BYTES = 27


@dataclass(frozen=True, slots=True)
class PayloadTypes:
    """The numbers that the offer gave to the formats."""

    opus: int
    red: int | None
    """Redundant audio (RFC 2198): each packet repeats the one before, which repairs a lone loss."""


class Track:
    """A queue of packets, of which one leaves every 20 ms.

    So a packet's timestamp is known as soon as it is queued. When the queue is empty, silence
    follows for a second, and then nothing: an idle peer costs no packets.
    """

    def __init__(self, types: PayloadTypes, send: Callable[[bytes], Awaitable[None]]) -> None:
        self.ssrc = secrets.randbits(32)
        self.expects_more = False
        """Whether an empty queue is an underrun, rather than the end of the speech."""
        self._types = types
        self._send = send
        self._queue: deque[bytes] = deque()
        self._silent_packets_left = 0
        self._previous = b""
        self._next_tick = 0
        """When the next packet is due, on the monotonic clock."""
        self._timestamp_offset = secrets.randbits(32)
        # In the lower half: SRTP cannot decrypt a stream that wraps among its first, lost packets.
        self._sequence = secrets.randbits(15)
        self._is_running = asyncio.Event()
        self._packets_added = asyncio.Event()
        self._packet_sent = asyncio.Event()

    @property
    def queued_ms(self) -> int:
        return len(self._queue) * PACKET_TICKS // TICKS_PER_MS

    @property
    def is_idle(self) -> bool:
        return not self._is_running.is_set()

    @property
    def end_timestamp(self) -> int:
        """The RTP timestamp at which the queued audio ends."""
        return self._timestamp(self._next_tick + len(self._queue) * PACKET_TICKS)

    def add(self, packets: list[bytes]) -> None:
        if not self._queue and self._due_in_s() < -GRACE_S:
            self._next_tick, self._previous = round(time.monotonic() * _TICKS_PER_S), b""
        self._queue += packets
        self._silent_packets_left = _SILENT_PACKETS_AFTER_AUDIO
        self.expects_more = True
        self._is_running.set()
        self._packets_added.set()

    def clear(self) -> None:
        """Makes the next packet a silent one."""
        self._queue.clear()
        self.expects_more = False

    async def next_packet(self) -> None:
        """Waits until a packet has left. The track must not be idle."""
        self._packet_sent.clear()
        await self._packet_sent.wait()

    async def run(self) -> None:
        while True:
            await self._is_running.wait()
            await asyncio.sleep(self._due_in_s())
            if not self._queue and self.expects_more:
                await self._wait_for_late_audio()
            if not self._queue:
                self._silent_packets_left -= 1
            if not self._silent_packets_left:
                self._is_running.clear()
            await self._send(self._as_rtp(self._queue.popleft() if self._queue else SILENCE))
            self._packet_sent.set()

    async def _wait_for_late_audio(self) -> None:
        self.expects_more = False
        self._packets_added.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._due_in_s() + GRACE_S):
                await self._packets_added.wait()

    def _due_in_s(self) -> float:
        return self._next_tick / _TICKS_PER_S - time.monotonic()

    def _as_rtp(self, packet: bytes) -> bytes:
        opus, red, previous = self._types.opus, self._types.red, self._previous
        marker = 0 if previous else 0x80  # The start of a talkspurt.
        header = _RTP_HEADER.pack(
            _RTP_VERSION_2,
            marker | (opus if red is None else red),
            self._sequence % 2**16,
            self._timestamp(self._next_tick),
            self.ssrc,
        )
        self._sequence += 1
        self._next_tick += PACKET_TICKS
        self._previous = packet
        return header + (packet if red is None else _redundant(opus, previous, packet))

    def _timestamp(self, tick: int) -> int:
        return (tick + self._timestamp_offset) % 2**32


def _redundant(payload_type: int, previous: bytes, packet: bytes) -> bytes:
    if not 0 < len(previous) <= _LONGEST_REDUNDANT_BYTES:
        return bytes([payload_type]) + packet
    offset_and_length = (PACKET_TICKS << 10 | len(previous)).to_bytes(3)
    return bytes([0x80 | payload_type, *offset_and_length, payload_type]) + previous + packet


class OggOpusReader:
    """Takes the packets out of one Ogg Opus stream (RFC 7845), however it is cut."""

    def __init__(self) -> None:
        self.ticks = 0
        """Where the packets so far end, not counting the encoder's lead-in (the pre-skip)."""
        self._unread = b""
        self._packet = b""

    def read(self, data: bytes) -> list[bytes]:
        """Returns the audio packets that this data completes."""
        self._unread += data
        packets = []
        while segments := self._take_page():
            for segment in segments:
                self._packet += segment
                if len(segment) < 255:
                    packet, self._packet = self._packet, b""
                    if packet.startswith(b"OpusHead"):
                        self.ticks = -int.from_bytes(packet[10:12], "little")
                    elif not packet.startswith(b"OpusTags"):
                        packets.append(packet)
        self.ticks += len(packets) * PACKET_TICKS
        return packets

    def _take_page(self) -> list[bytes]:
        page = self._unread
        if len(page) < _OGG_HEADER_BYTES:
            return []
        end = _OGG_HEADER_BYTES + page[_OGG_HEADER_BYTES - 1]
        segments = []
        for length in page[_OGG_HEADER_BYTES:end]:
            segments.append(page[end : end + length])
            end += length
        if len(page) < end:
            return []
        self._unread = page[end:]
        return segments
