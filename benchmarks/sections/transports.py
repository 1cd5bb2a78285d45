"""The WebSocket beside WebRTC, over a link that loses and delays packets."""

import asyncio
import json
import sys
from asyncio.subprocess import PIPE
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import Any
from urllib.parse import urlsplit

from benchmarks import servers
from benchmarks.harness import Harness
from benchmarks.lossy_link import SERVER_ADDRESS, Link, NoNamespaces, lossy_link
from benchmarks.results import Results, ms, number, percentile_cell
from benchmarks.servers import Recipe, Server
from tts_service.errors import SetupError
from tts_service.tools.bench.summary import Spread
from tts_service.tools.bench.timeline import BUFFER_S

LOSS, DELAY_S = 0.02, 0.05
LISTENERS, TURNS = 16, 6
PAUSES_S = 0.5, 2.0

_TITLE = "WebSocket and WebRTC on a bad network"
_ROWS = {
    "pcm_s16le": ["WebSocket, PCM"],
    "ogg_opus": ["WebSocket, Opus"],
    "webrtc": ["WebRTC", "WebRTC, without redundancy"],
}
_HEADER = (
    *("Transport", "Connect p50", "First sound p50", "p95", "Worst"),
    *("Turns with a gap", "Gaps in all", "Packets concealed", "Gateway CPU", "Service CPU"),
)

Plan = list[list[tuple[float, str]]]
"""For each listener, its turns: a pause, and then a text."""


async def transports(harness: Harness) -> Results:
    texts, random = harness.sentences("transports"), harness.random("transports pauses")
    count, turns = min(harness.scaled(LISTENERS), LISTENERS), harness.scaled(TURNS)
    plan = [[(random.uniform(*PAUSES_S), next(texts)) for _ in range(turns)] for _ in range(count)]
    try:
        async with lossy_link(LOSS, DELAY_S, harness.options.seed) as link:
            rows = await _compare(harness, link, plan)
    except NoNamespaces as error:
        needs = "It needs Linux, iproute2, and the rights to user namespaces and /dev/net/tun."
        return Results(_TITLE, needs, ["Not measured"], [[str(error)]])
    return Results(
        _TITLE,
        f"Between two network namespaces, {LOSS:.0%} of packets are lost at random and the rest "
        f"take {ms(DELAY_S)} ms, in each direction. {count} listeners each hear the same {turns} "
        f"sentences on every transport, with pauses between. Each plays {ms(BUFFER_S)} ms after a "
        "turn's first audio, which first sound includes. On the WebSocket, late audio is a gap. On "
        "WebRTC, a missing packet of 20 ms is concealed, and three in a row are a gap. The last "
        "row is the same run without the repeated packets, which only some browsers accept. "
        "WebRTC's client is aiortc, which waits a second before it resends a lost text. Times are "
        "in ms. CPU is the percentage of a core for each stream that plays; the service's "
        "includes the model.",
        _HEADER,
        rows,
    )


async def _compare(harness: Harness, link: Link, plan: Plan) -> list[list[str]]:
    def at_server(recipe: Recipe, *flags: str) -> Recipe:
        return replace(recipe, command=(*link.at_server, *recipe.command, *flags))

    rows = []
    async with (
        servers.running(at_server(harness.onset())) as service,
        servers.running(at_server(servers.gateway(service.grpc), "--host", "0.0.0.0")) as gateway,
    ):
        for transport, names in _ROWS.items():
            await _listen(link, gateway, transport, [[(0.0, "Hello.")]])  # Warms both servers.
            before = gateway.cpu_s(), service.cpu_s()
            listeners = await _listen(link, gateway, transport, plan)
            cpu_s = gateway.cpu_s() - before[0], service.cpu_s() - before[1]
            for player, name in enumerate(names):
                played = [turn[player] for each in listeners for turn in each["turns"]]
                audio_s = sum(turn["audio_s"] for turn in played)
                cpu = ("-" if player else f"{100 * each / audio_s:.2f}%" for each in cpu_s)
                connect = ms(median(each["connect_s"] for each in listeners))
                rows.append([name, connect, *_cells(played, audio_s, transport), *cpu])
    return rows


def _cells(played: Sequence[dict[str, Any]], audio_s: float, transport: str) -> list[str]:
    first_sounds = Spread(turn["first_sound_s"] for turn in played)
    concealed = sum(turn["concealed"] for turn in played)
    return [
        *(percentile_cell(first_sounds, percent) for percent in (50, 95)),
        ms(first_sounds.worst),
        f"{sum(bool(turn['gaps_s']) for turn in played)} of {len(played)}",
        ms(sum(sum(turn["gaps_s"]) for turn in played)),
        f"{concealed:,} of {number(50 * audio_s)}" if transport == "webrtc" else "-",
    ]


async def _listen(link: Link, gateway: Server, transport: str, plan: Plan) -> Any:
    url = f"http://{SERVER_ADDRESS}:{urlsplit(gateway.http or '').port}"
    command = *link.at_client, sys.executable, "-m", "benchmarks.transport_listeners"
    process = await asyncio.create_subprocess_exec(
        *command, url, transport, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=servers.ROOT
    )
    try:
        output, errors = await process.communicate(json.dumps(plan).encode())
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        raise SetupError(f"The listeners on {transport} failed: {errors.decode()[-1_000:]}")
    return json.loads(output)
