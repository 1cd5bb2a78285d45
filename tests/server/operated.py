"""A real server with a config file and a log, as its operator sees it."""

import json
import signal
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc

from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.support.servers import Server, running_server
from tests.support.waiting import wait_until

DONE, FAILED = "the reload is done", "the reload failed"


def toml(**settings):
    lines = (f"{key} = {json.dumps(value, default=str)}\n" for key, value in settings.items())
    return "version = 1\n" + "".join(lines)


@dataclass
class Operated:
    folder: Path
    server: Server
    stub: TextToSpeechServiceStub | None = None

    @property
    def log(self):
        return (self.folder / "log").read_text()

    async def logged(self, text, times=1):
        await wait_until(lambda: self.log.count(text) >= times)

    async def reload(self, **settings):
        """Writes the settings, if any, and sends SIGHUP. Returns what the reload logged."""
        if settings:
            (self.folder / "onset.toml").write_text(toml(**settings))
        start = len(self.log)
        self.server.process.send_signal(signal.SIGHUP)
        await wait_until(lambda: any(ending in self.log[start:] for ending in (DONE, FAILED)))
        return self.log[start:]

    async def voices(self, metadata=()):
        return (await self.stub.ListVoices(pb.ListVoicesRequest(), metadata=metadata)).voices

    async def names(self, metadata=()):
        return [voice.name for voice in await self.voices(metadata)]


@asynccontextmanager
async def operated(folder, env=None, **settings):
    (config := folder / "onset.toml").write_text(toml(**settings))
    with (
        (folder / "log").open("w") as log,
        running_server("--config", config, env=env, stderr=log) as server,
    ):
        async with grpc.aio.insecure_channel(server.grpc) as channel:
            yield Operated(folder, server, TextToSpeechServiceStub(channel))
