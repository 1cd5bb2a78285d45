"""A Wyoming connection in tests. It frames events by hand, so that it can send any bytes."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager

from gateway_aio import Settings, TcpSettings
from tests.gateway.running import running


def event(kind, **data):
    body = json.dumps(data, ensure_ascii=False).encode()
    return json.dumps({"type": kind, "data_length": len(body)}).encode() + b"\n" + body


class Connection:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    def send(self, *frames):
        self.writer.write(b"".join(frames))

    async def receive(self):
        """The next event's data with its "type" and "payload", or None once the server closes."""
        if not (line := await self.reader.readline()):
            return None
        header = json.loads(line)
        data = json.loads(await self.reader.readexactly(header.get("data_length", 0)) or "{}")
        payload = await self.reader.readexactly(header.get("payload_length", 0))
        return {**data, "type": header["type"], "payload": payload}

    async def until(self, kind):
        events = [await self.receive()]
        while events[-1]["type"] != kind:
            events.append(await self.receive())
            assert events[-1], f"closed after {events[-2]}"
        return events

    async def rest(self):
        events = []
        while received := await self.receive():
            events.append(received)
        return events


@asynccontextmanager
async def connected(address):
    host, _, port = address.rpartition(":")
    reader, writer = await asyncio.open_connection(host, port)
    try:
        yield Connection(reader, writer)
    finally:
        writer.close()


@asynccontextmanager
async def listening(backend, limits, lifecycle=None, **settings):
    """Yields the Wyoming address of a gateway in the test's own process."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        tcp = {"wyoming": TcpSettings(listener, **settings)}
        async with running(backend, Settings(limits, tcp=tcp), lifecycle):
            yield address
