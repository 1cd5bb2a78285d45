import asyncio
import gc
import json
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from random import Random

import aiohttp
import click
import grpc
import psutil

from onset.transport.rpc import channel_options
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.soak.turns import POCKET, WEIGHTS, Caller, Overloaded
from tests.support import tiny_pocket
from tts_service.engines.registry import DEFAULT_VOICE

CALLERS = 6
MOST_GROWTH = 0.10
TURN_TIMEOUT_S = 60
SETTLING_S = 10
# A leak grows with the turns. The odd one that is kept until a later one replaces it does not.
LINGERING = {"turns": 2, "requests": 2}
# The cache is small so that it is full, and evicting, within the first tenth.
FLAGS = "serve --grpc-port 0 --http-port 0 --slots 2 --cache-mb 2 --log-format json"


class Server:
    def __init__(self, process):
        self._process = process
        ready = re.search(r"gRPC on (\S+), HTTP on (\S+)", process.stdout.readline())
        self.grpc, self.http = ready.groups()

    async def peak_mb_during(self, work):
        """Resident memory swings with the garbage collector, so one reading says little."""
        working, peak = asyncio.create_task(work), 0
        while not working.done():
            await asyncio.wait([working], timeout=0.1)
            memory = psutil.Process(self._process.pid).memory_info()
            # Without pages of files, which the kernel may drop and so hide a leak.
            peak = max(peak, memory.rss - getattr(memory, "shared", 0))
        await working
        return peak / 2**20

    async def holdings(self):
        """What an idle server must have no more of than it began with."""
        self._process.send_signal(signal.SIGUSR1)
        line = next(line for line in self._process.stdout if line.startswith("census "))
        counts = json.loads(line.removeprefix("census "))
        counts["descriptors"] = psutil.Process(self._process.pid).num_fds()
        open_turns = re.search(r"(?m)^onset_turns_open\S* (\S+)", await self._get("/metrics"))
        return counts | {"onset_turns_open": float(open_turns[1])}

    async def _get(self, route):
        async with aiohttp.request("GET", self.http + route, raise_for_status=True) as response:
            return await response.text()


async def run_turns(server, plan, outcomes):
    """`plan` has each turn's kind and seed. Every connection is closed by the end."""
    waiting = iter(plan)

    async def call_on(stub, http):
        for kind, seed in waiting:
            try:
                async with asyncio.timeout(TURN_TIMEOUT_S):
                    await kind(Caller(stub, server.grpc, http, Random(seed)))
                outcomes["as expected"] += 1
            except Overloaded:
                outcomes["refused for overload"] += 1
                await asyncio.sleep(0.2)
            except Exception as error:
                outcomes["wrong"] += 1
                print(f"{kind.__name__}, seed {seed}: {error!r}")

    async with (
        grpc.aio.insecure_channel(server.grpc, channel_options(server.grpc)) as channel,
        aiohttp.ClientSession(server.http) as http,
    ):
        stub = TextToSpeechServiceStub(channel)
        await asyncio.gather(*(call_on(stub, http) for _ in range(CALLERS)))


async def leaks_since(baseline, server):
    deadline = time.monotonic() + SETTLING_S
    while True:
        gc.collect()  # Until then, a finished gRPC call of ours keeps its connection open.
        now = await server.holdings()
        leaks = [
            f"{name}: {baseline[name]} to {n}"
            for name, n in now.items()
            if n > baseline[name] + LINGERING.get(name, 0)
        ]
        if not leaks or time.monotonic() > deadline:
            print("At the end:  ", now)
            return leaks
        await asyncio.sleep(0.5)


async def soak(server, count, seed):
    """Returns what went wrong."""
    random = Random(seed)
    kinds = random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=count)
    plan = [(kind, random.getrandbits(32)) for kind in kinds]
    outcomes, memory, began = Counter(), [], time.monotonic()

    # The most common turn opens whatever the server opens only once.
    await run_turns(server, [(max(WEIGHTS, key=WEIGHTS.get), 0)], Counter())
    await asyncio.sleep(1)
    baseline = await server.holdings()
    print("At the start:", baseline)
    for tenth in range(10):
        memory.append(await server.peak_mb_during(run_turns(server, plan[tenth::10], outcomes)))
        print(f"{outcomes.total():6} turns {time.monotonic() - began:5.0f} s {memory[-1]:7.1f} MB")

    faults = [f"leaked {leak}" for leak in await leaks_since(baseline, server)]
    growth = max(memory) / memory[0] - 1
    print(f"Memory grew {growth:.1%} after the first tenth. Turns: {dict(outcomes)}")
    if growth >= MOST_GROWTH:
        faults.append(f"memory grew by {MOST_GROWTH:.0%} or more")
    if outcomes["wrong"]:
        faults.append(f"{outcomes['wrong']} turns ended wrongly")
    if outcomes["refused for overload"] > count / 2:
        faults.append("most turns were refused, so little was tested")
    return faults


@click.command()
@click.option("--turns", type=click.IntRange(min=100), default=10_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(turns, seed):
    """Run mixed turns against a new server on loopback, and fail if it leaks."""
    sys.stdout.reconfigure(line_buffering=True)
    command = [sys.executable, "-m", "tests.soak.census", *FLAGS.split()]
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            [*command, "--voice", DEFAULT_VOICE, "--voice", tiny_pocket.voice_spec(folder, POCKET)],
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process,
    ):
        try:
            faults = asyncio.run(soak(Server(process), turns, seed))
        finally:
            process.terminate()
            process.wait()
            log.seek(0)
            complaints = [line for line in log if '"level": "INFO"' not in line]
            print(*complaints[:20], sep="", end="")
    if any('"level": "ERROR"' in line for line in complaints):
        faults.append("the server logged errors")
    if process.returncode:
        faults.append(f"the server's exit status was {process.returncode}")
    sys.exit("\n".join(f"FAILED: {fault}" for fault in faults) or 0)


main()
