"""The load that the service and the gateway carry with no model: the ceiling for a fast GPU."""

import sys
from dataclasses import dataclass

from benchmarks import servers
from benchmarks.harness import Harness
from benchmarks.results import Results, percentile_cell
from benchmarks.sections.sessions import DUTY
from benchmarks.servers import Recipe, Server
from tts_service.tools.bench.app import allow_sockets
from tts_service.tools.bench.plans import SessionProfile, held
from tts_service.tools.bench.summary import Summary, summarize
from tts_service.tools.bench.sweep import holds
from tts_service.tools.bench.targets import Endpoint, connect

CHARACTERS_PER_S = 15.0
SESSIONS = 3_200
MORE_SESSIONS = (6_400, 9_600)
P99_S = 0.1
DURATION_S = 12.0
PACED_LEAD_MS, PACED_ROUNDS = 2_000, 5
PACED_DURATION_S = 30.0
"""A paced turn stays open while it is heard, so their number takes a while to build up."""

_FREE_SERVICE = Recipe(
    "Onset, free engine",
    (
        *(
            sys.executable,
            "-m",
            "benchmarks.free_voice",
            "serve",
            "--voice",
            f"free:{servers.VOICE}",
        ),
        *("--grpc-port", "0", "--http-port", "0", "--cache-mb", "0"),
    ),
)


@dataclass(frozen=True, slots=True)
class OverheadRun:
    sessions: int
    route: str
    summary: Summary
    service_cores: float
    gateway_cores: float

    def cells(self) -> list[str]:
        summary = self.summary
        return [
            f"{self.sessions:,}",
            self.route,
            f"{summary.turns:,}",
            f"{summary.audio_per_s:.0f}",
            percentile_cell(summary.first_sound, 99),
            str(summary.with_gap + summary.refused + summary.failed),
            f"{self.service_cores:.2f}",
            f"{self.gateway_cores:.2f}",
        ]


async def overhead(harness: Harness) -> Results:
    counts = [round(count * min(harness.scale, 1)) for count in (SESSIONS, *MORE_SESSIONS)]
    allow_sockets(counts[-1])
    async with (
        servers.running(_FREE_SERVICE) as service,
        servers.running(servers.gateway(service.grpc)) as gateway,
    ):
        socket = Endpoint(str(gateway.http).replace("http", "ws"), sentence_pause_ms=0)
        paced = Endpoint(service.grpc, sentence_pause_ms=0, max_lead_ms=PACED_LEAD_MS)
        route = f"gRPC, {PACED_LEAD_MS} ms lead"
        trials = [
            await _trial(harness, service, gateway, counts[0], route, paced)
            for _ in range(harness.scaled(PACED_ROUNDS))
        ]
        for sessions in counts:
            trials.append(await _trial(harness, service, gateway, sessions, "WebSocket", socket))
            if not holds(trials[-1].summary, P99_S):
                break
    return Results(
        "The host alone",
        f"Held sessions at {DUTY:.0%} duty, on the GPU runtime with a device that takes no time. "
        "Text, phonemes, noise and the staging of batches are real. One service, one gateway and "
        f"the generator share {harness.cores} cores. The paced load is repeated. On the WebSocket, "
        "the count rises until there is a gap, or "
        f"first sound p99 passes {1000 * P99_S:.0f} ms.",
        [
            *("Sessions", "Route", "Turns", "Audio s/s", "First sound p99, ms"),
            *("Gaps, refusals, failures", "Service, cores", "Gateway, cores"),
        ],
        [trial.cells() for trial in trials],
    )


async def _trial(
    harness: Harness,
    service: Server,
    gateway: Server,
    sessions: int,
    route: str,
    endpoint: Endpoint,
) -> OverheadRun:
    profile = SessionProfile(DUTY, CHARACTERS_PER_S, harness.typical_characters())
    label = f"{sessions} sessions, {route}"
    duration_s = max(harness.scale, 0.25) * (
        PACED_DURATION_S if endpoint.max_lead_ms else DURATION_S
    )
    plan = held(harness.texts(label), harness.random(label), sessions, duration_s, profile)
    async with connect(endpoint) as target:
        before = service.cpu_s(), gateway.cpu_s()
        result = await harness.run(label, target, plan)
    # All the turns' work, lead-in and tail included, over the time for which that many were due.
    turns = sum(len(list(session.turns)) for session in plan.sessions)
    due_over_s = max(turns, 1) / profile.turns_per_s(sessions)
    used = service.cpu_s() - before[0], gateway.cpu_s() - before[1]
    return OverheadRun(sessions, route, summarize(result), *(cpu_s / due_over_s for cpu_s in used))
