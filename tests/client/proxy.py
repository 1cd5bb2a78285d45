"""A loopback TCP proxy that delays each packet, by a varying amount, and can stall."""

import asyncio
import random
from contextlib import asynccontextmanager, suppress

PACKET_BYTES = 1400


class Proxy:
    def __init__(self, target, delay_s, jitter_s):
        self.address = ""
        self.writers = []
        self.flowing = asyncio.Event()
        self.flowing.set()
        self.stall_after_bytes = None
        """Clears `flowing` once this much more has gone to the client."""
        self._target = target.rsplit(":", 1)
        self._random = random.Random(1)
        self._delays_s = (delay_s, delay_s + jitter_s)

    async def connect(self, client_reader, client_writer):
        server_reader, server_writer = await asyncio.open_connection(*self._target)
        self.writers += (client_writer, server_writer)
        await asyncio.gather(
            self._relay(client_reader, server_writer, may_stall=False),
            self._relay(server_reader, client_writer, may_stall=True),
        )

    async def _relay(self, reader, writer, may_stall):
        clock, packets = asyncio.get_running_loop().time, asyncio.Queue()

        async def receive():
            with suppress(ConnectionError):
                while packet := await reader.read(PACKET_BYTES):
                    packets.put_nowait((clock() + self._random.uniform(*self._delays_s), packet))
            packets.put_nowait(None)

        async def deliver():
            while item := await packets.get():
                await asyncio.sleep(item[0] - clock())
                if may_stall:
                    await self._pass(len(item[1]))
                if not writer.is_closing():
                    writer.write(item[1])
            writer.close()

        await asyncio.gather(receive(), deliver())

    async def _pass(self, size):
        if self.stall_after_bytes is not None:
            self.stall_after_bytes -= size
            if self.stall_after_bytes < 0:
                self.stall_after_bytes = None
                self.flowing.clear()
        await self.flowing.wait()


@asynccontextmanager
async def jittery_proxy(target, delay_s=0.02, jitter_s=0.03):
    proxy = Proxy(target, delay_s, jitter_s)
    listener = await asyncio.start_server(proxy.connect, "127.0.0.1", 0)
    proxy.address = f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    try:
        yield proxy
    finally:
        listener.close()
        for writer in proxy.writers:
            writer.transport.abort()
