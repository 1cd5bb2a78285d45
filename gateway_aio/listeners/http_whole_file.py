"""One turn over HTTP as a whole file, which has its true length in its header.

The audio waits in memory until the turn ends, as the chunks that it came in. They are never
joined, so it is held once and no copy stalls the event loop.
"""

import asyncio
import io
import struct
from collections import deque
from contextlib import aclosing

from aiohttp import web

from gateway_aio.errors import over_limit
from gateway_aio.listeners import sockets
from gateway_aio.listeners.http_streaming import AudioOnly, response_for
from gateway_aio.session import GatewaySession
from onset.errors import OnsetError
from onset.transport.reasons import Reason
from onset.v1 import tts_pb2 as pb

_WAV_HEADER_BYTES = 44
_FLAC_COUNT = slice(18, 26)
"""The word of STREAMINFO whose low 36 bits are the sample count."""
_FLAC_EDGE_CHUNKS = 2


class HeldAudio:
    """The bytes that all of a gateway's whole files hold."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.total = 0


HELD_AUDIO = web.AppKey("held_audio", HeldAudio)


class _WholeFile:
    """One file's chunks, counted against the gateway's limit."""

    def __init__(self, held: HeldAudio) -> None:
        self.chunks: deque[bytes] = deque()
        self.size = 0
        self._held = held

    def append(self, chunk: bytes) -> None:
        if self.size + len(chunk) > (most := self._held.limit):
            raise over_limit(f"a whole file is limited to {most:,} bytes; stream it instead")
        if self._held.total + len(chunk) > most:
            message = "the gateway holds as many whole files as it may; stream, or try again"
            raise OnsetError.of(Reason.OVERLOADED, message, retry_after_s=1.0)
        self.chunks.append(chunk)
        self._count(len(chunk))

    def pop(self) -> bytes:
        self._count(-len(self.chunks[0]))
        return self.chunks.popleft()

    def release(self) -> None:
        self._count(-self.size)
        self.chunks.clear()

    async def seal(self, encoding: pb.AudioEncoding.ValueType) -> None:
        """Writes the length into the header, which is in the first chunk. Only two have one."""
        header = bytearray(self.chunks[0])
        if encoding == pb.AUDIO_ENCODING_WAV:
            struct.pack_into("<I", header, 4, self.size - 8)
            struct.pack_into("<I", header, _WAV_HEADER_BYTES - 4, self.size - _WAV_HEADER_BYTES)
        elif encoding == pb.AUDIO_ENCODING_FLAC:
            first, *rest = self.chunks
            edges = b"".join([first, *rest[-_FLAC_EDGE_CHUNKS:]])
            samples = await asyncio.to_thread(_flac_samples, edges)
            header[_FLAC_COUNT] = (int.from_bytes(header[_FLAC_COUNT]) | samples).to_bytes(8)
        self.chunks[0] = bytes(header)

    def _count(self, size: int) -> None:
        self.size += size
        self._held.total += size


async def send_whole_file(
    request: web.Request, session: GatewaySession, wanted: pb.SynthesizeRequest
) -> web.StreamResponse:
    """Answers once the turn has finished, so that any failure is an HTTP status."""
    file, info = _WholeFile(request.app[HELD_AUDIO]), pb.TurnInfo()
    try:
        with session.single_turn(wanted) as turn:
            async with aclosing(turn.events()) as events:
                async for event in events:
                    info.MergeFrom(event.started)
                    if chunk := event.audio.data:
                        file.append(chunk)
        await file.seal(info.encoding)
        response = response_for(info, AudioOnly())
        response.content_length = file.size
        sockets.limit_send_buffer(request.transport)
        try:
            await response.prepare(request)
            while file.chunks:
                async with asyncio.timeout(session.limits.silent_peer_s):
                    await response.write(file.pop())
                await asyncio.sleep(0)  # A fast reader never makes the write wait.
        except (TimeoutError, ConnectionError):
            sockets.reset(request.transport)
        return response
    finally:
        file.release()


def _flac_samples(edges: bytes) -> int:
    """The length of a stream, given its start and end. Each frame says where it begins."""
    import av  # Large, and a gateway needs it for nothing else.

    with av.open(io.BytesIO(edges), "r", format="flac") as stream:
        return max((frame.pts or 0) + (frame.duration or 0) for frame in stream.demux())
