"""Two things that streaming audio needs from a connection, below what aiohttp offers."""

import socket
import struct

from aiohttp import web

from gateway_aio import limits


def keep_backlog_short(request: web.Request) -> None:
    """Lets a slow reader slow its turn. Left alone, the kernel would take minutes of audio."""
    if (transport := request.transport) and not transport.is_closing():
        transport.set_write_buffer_limits(limits.UNSENT_SOCKET_BYTES)
        transport.get_extra_info("socket").setsockopt(
            socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, limits.UNSENT_SOCKET_BYTES
        )


def reset(request: web.Request) -> None:
    """Drops the connection and whatever is unsent, in a way that no client takes for an ending."""
    if transport := request.transport:
        if (connection := transport.get_extra_info("socket")) and connection.fileno() >= 0:
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        transport.abort()
