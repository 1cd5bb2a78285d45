"""`TcpProtocol`, which declares a wire format on a port of its own, and its listener.

Its connections share the HTTP port's limit, idle timeout and draining. Browsers cannot open them,
so there is no origin to check.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from gateway_aio.errors import over_limit
from gateway_aio.listeners import sockets
from gateway_aio.session import Adapter, Conversation, Gateway, GatewaySession
from gateway_aio.settings import GatewayLimits, TcpSettings
from onset.errors import OnsetError
from onset.transport.security import key_metadata

log = logging.getLogger("onset")

Incoming = TypeVar("Incoming")

_LINGER_S = 2.0
_DISCARDED_BYTES = 2**16


class TcpPeer:
    """The client's end of a TCP connection. Reading what it is sent shows that it is alive."""

    def __init__(self, writer: asyncio.StreamWriter, note_activity: Callable[[], None]) -> None:
        self._writer = writer
        self._note_activity = note_activity

    async def send(self, data: bytes) -> None:
        _write(self._writer, data)
        await self._writer.drain()
        self._note_activity()


@dataclass(frozen=True, slots=True, kw_only=True)
class TcpProtocol(Generic[Incoming]):
    """A wire format over plain TCP. Its clients send no key: the operator supplies one."""

    name: str
    """Its key in `Settings.tcp`, and the label of its turns in spans and metrics."""
    read_message: Callable[[asyncio.StreamReader, GatewayLimits], Awaitable[Incoming]]
    """Reads one message. EOFError ends the connection; an `OnsetError` is sent, and ends it."""
    make_adapter: Callable[[TcpPeer], Adapter[Incoming]]
    """An error that the adapter's `send_error` raises is also sent, and ends the connection."""
    error_frame: Callable[[OnsetError], bytes]
    """The message for an error that ends the connection."""


@asynccontextmanager
async def listening(
    gateway: Gateway, protocol: TcpProtocol[Incoming], settings: TcpSettings
) -> AsyncIterator[None]:
    """Serves a protocol on its socket. Leaving the block drops the connections that remain."""
    metadata = key_metadata(settings.api_key)
    connections: dict[asyncio.StreamWriter, asyncio.Task[None]] = {}

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        abort = partial(sockets.reset, writer.transport)
        session = GatewaySession(gateway, protocol.name, metadata, abort)
        connections[writer] = asyncio.create_task(_serve(session, protocol, reader, writer))
        connections[writer].add_done_callback(lambda _: connections.pop(writer))

    gateway.lifecycle.add_listener(connections.keys)
    server = await asyncio.start_server(
        accept,
        sock=settings.socket,
        backlog=sockets.ACCEPT_BACKLOG,
        limit=gateway.limits.body_bytes,
    )
    try:
        yield
    finally:
        server.close()
        for writer, task in connections.items():
            sockets.reset(writer.transport)
            task.cancel()
        await asyncio.gather(*connections.values(), return_exceptions=True)


async def _serve(
    session: GatewaySession,
    protocol: TcpProtocol[Incoming],
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    async def messages(note_activity: Callable[[], None]) -> AsyncIterator[Incoming]:
        while True:
            try:
                message = await protocol.read_message(reader, session.limits)
            except EOFError:
                return
            except asyncio.LimitOverrunError:
                most = session.limits.body_bytes
                raise over_limit(f"a message is larger than {most:,} bytes") from None
            note_activity()
            yield message

    sockets.limit_send_buffer(writer.transport)
    try:
        async with sockets.idle_timeout(session.limits.silent_peer_s) as note_activity:
            try:
                with session.admitted():
                    adapter = protocol.make_adapter(TcpPeer(writer, note_activity))
                    await Conversation(session, adapter).run(messages(note_activity))
            except* OnsetError as group:
                error = group.exceptions[0]
                assert isinstance(error, OnsetError)
                _write(writer, protocol.error_frame(error))
                await _linger(reader, writer)
            writer.close()
            await writer.wait_closed()
    except* OSError:  # A timeout, or a lost connection.
        sockets.reset(writer.transport)
    except* Exception:
        log.exception("the %s protocol failed", protocol.name)
        sockets.reset(writer.transport)


def _write(writer: asyncio.StreamWriter, data: bytes) -> None:
    if writer.is_closing():
        raise ConnectionResetError  # uvloop would raise RuntimeError.
    writer.write(data)


async def _linger(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Lets a client that is still sending read its error. Closing now would cause a reset."""
    writer.write_eof()
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_S):
            while await reader.read(_DISCARDED_BYTES):
                pass
