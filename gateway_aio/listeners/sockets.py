"""Socket behaviour that streaming audio needs: a small send buffer, resets and an idle timeout."""

import asyncio
import socket
import struct
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

UNSENT_BYTES = 16_384
"""What a slow reader still gets after it cancels, beyond a chunk and its own receive buffer."""
ACCEPT_BACKLOG = 4_096


def limit_send_buffer(transport: asyncio.WriteTransport | None) -> None:
    """Makes a slow reader slow its turn. By default the kernel would buffer minutes of audio."""
    if transport and not transport.is_closing():
        transport.set_write_buffer_limits(UNSENT_BYTES)
        transport.get_extra_info("socket").setsockopt(
            socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, UNSENT_BYTES
        )


def reset(transport: asyncio.WriteTransport | None) -> None:
    """Drops a connection with a TCP reset, which no client mistakes for a normal ending."""
    connection = transport.get_extra_info("socket") if transport else None
    if transport and connection and connection.fileno() >= 0:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        transport.abort()


@asynccontextmanager
async def idle_timeout(seconds: float) -> AsyncIterator[Callable[[], None]]:
    """Raises TimeoutError once this long has passed with no call of the function that it yields."""
    async with asyncio.timeout(seconds) as timeout:

        def note_activity() -> None:
            if not timeout.expired():
                timeout.reschedule(asyncio.get_running_loop().time() + seconds)

        yield note_activity
