"""The servers under test, each a process of its own on free loopback ports."""

import asyncio
import os
import re
import sys
from asyncio.subprocess import PIPE
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import psutil

from tts_service.engines.vits.formats.piper.catalogue import files_named
from tts_service.errors import SetupError
from tts_service.tools.bench.targets import Endpoint, Target, connect

VOICE = "en_US-ljspeech-medium"
HIGH_VOICE = "en_GB-cori-high"
ROOT = Path(__file__).parents[1]
OUTPUT = ROOT / "build" / "bench"

_PROGRAM = str(Path(sys.executable).with_name("onset"))
_GRPC = re.compile(r"(?:gRPC on|service at) ([^\s,]+)")
_HTTP = re.compile(r"http://\S+")
_WYOMING = re.compile(r"Wyoming on ([^\s)]+)")
_START_S = 300
"""The first start prepares the voice."""
_ENVIRONMENT = {
    "ORT_DISABLE_TELEMETRY": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "ONSET_DEVICE": "cpu",
    "GRPC_VERBOSITY": "ERROR",
}


@dataclass(frozen=True, slots=True)
class Recipe:
    """How to start a server."""

    name: str
    command: tuple[str, ...]
    voice: str = VOICE
    source: Path = ROOT
    """The tree that its Python code is imported from."""


@dataclass(frozen=True, slots=True)
class Server:
    """A running server."""

    name: str
    voice: str
    grpc: str
    http: str | None
    target: Target
    """Over gRPC, with no pauses added between sentences, since those cost nothing to make."""
    process: psutil.Process
    ready_s: float
    wyoming: str | None

    def cpu_s(self) -> float:
        times = self.process.cpu_times()
        return times.user + times.system

    def resident_mb(self) -> float:
        return float(self.process.memory_info().rss / 2**20)


def onset(*flags: str, name: str = "Onset", voice: str = VOICE, source: Path = ROOT) -> Recipe:
    """`onset serve`, with the cache off unless `flags` turn it on."""
    ports = "--host", "127.0.0.1", "--grpc-port", "0", "--http-port", "0"
    command = _PROGRAM, "serve", *ports, "--voice", voice, "--cache-mb", "0", *flags
    return Recipe(name, command, voice, source)


def gateway(backend: str) -> Recipe:
    return Recipe("Gateway", (_PROGRAM, "gateway", "--backend", backend, "--http-port", "0"))


def stock_piper(workers: int, threads: int, voice: str = VOICE) -> Recipe:
    arguments = map(str, (files_named(voice).model, workers, threads))
    command = sys.executable, "-m", "benchmarks.stock", "piper", *arguments
    return Recipe(f"Piper {workers}×{threads}", command, voice)


def stock_kokoro(folder: Path, workers: int, threads: int) -> Recipe:
    command = (
        sys.executable,
        "-m",
        "benchmarks.stock",
        "kokoro",
        *map(str, (folder, workers, threads)),
    )
    return Recipe(f"Stock Kokoro {workers}×{threads}", command, "kokoro")


@asynccontextmanager
async def running(recipe: Recipe) -> AsyncIterator[Server]:
    log = OUTPUT / "servers.log"
    OUTPUT.mkdir(parents=True, exist_ok=True)
    python_path = os.pathsep.join(map(str, (recipe.source, recipe.source / "clients" / "python")))
    environment = os.environ | _ENVIRONMENT | {"PYTHONPATH": python_path}
    began = perf_counter()
    with log.open("ab") as stderr:
        process = await asyncio.create_subprocess_exec(
            *recipe.command, stdout=PIPE, stderr=stderr, env=environment, cwd=recipe.source
        )
    try:
        assert process.stdout
        line = (await asyncio.wait_for(process.stdout.readline(), _START_S)).decode()
        ready_s = perf_counter() - began
        if not (grpc := _GRPC.search(line)):
            last_line = log.read_text(errors="replace").rstrip().rpartition("\n")[2]
            raise SetupError(f"{recipe.name} did not start. {log} ends with: {last_line}")
        http, wyoming = _HTTP.search(line), _WYOMING.search(line)
        handle = psutil.Process(process.pid)
        async with connect(Endpoint(grpc[1], sentence_pause_ms=0)) as target:
            yield Server(
                recipe.name,
                recipe.voice,
                grpc[1],
                http and http[0],
                target,
                handle,
                ready_s,
                wyoming and wyoming[1],
            )
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
