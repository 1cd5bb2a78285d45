"""The tiny random OmniVoice checkpoint behind a real server."""

import asyncio
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from benchmarks import servers
from benchmarks.harness import Harness
from benchmarks.servers import Server
from benchmarks.steps.trial import Policy, Spoken, Trial
from tts_service.errors import SetupError
from tts_service.tools.bench.plans import Plan
from tts_service.tools.bench.timeline import Outcome, listen


async def tiny_checkpoint() -> Path:
    """Built by another process, which keeps torch out of the load generator."""
    folder = servers.OUTPUT / "tiny-omnivoice"
    program = [sys.executable, "-m", "tests.support.tiny_omnivoice", str(folder)]
    if await (await asyncio.create_subprocess_exec(*program, cwd=servers.ROOT)).wait():
        raise SetupError("The tiny OmniVoice checkpoint could not be built.")
    return folder


async def trials(
    harness: Harness, checkpoint: Path, policy: Policy, target_s: float, plans: Mapping[str, Plan]
) -> dict[str, Trial]:
    recipe = servers.onset(*policy.flags, "--first-audio-ms", f"{1000 * target_s:.0f}")
    voice = f"omnivoice:{checkpoint}"
    command = [voice if word == servers.VOICE else word for word in recipe.command]
    async with servers.running(replace(recipe, command=command)) as server:
        return {
            name: await _trial(harness, f"{name}, {policy.name}", server, plan, target_s)
            for name, plan in plans.items()
        }


async def _trial(
    harness: Harness, label: str, server: Server, plan: Plan, target_s: float
) -> Trial:
    steps_before, segments_before = await _steps_and_segments(server)
    timelines = [
        sample.timeline for sample in (await harness.run(label, server.target, plan)).samples
    ]
    steps, segments = await _steps_and_segments(server)
    heard = [(listen(each), each.ended) for each in timelines if each.outcome is Outcome.SPOKEN]
    return Trial(
        target_s,
        turns=len(timelines),
        refused=sum(each.outcome is Outcome.REFUSED for each in timelines),
        spoken=[Spoken(turn.first_sound_s, ended, bool(turn.gaps_s)) for turn, ended in heard],
        mean_steps=(steps - steps_before) / max(segments - segments_before, 1),
    )


async def _steps_and_segments(server: Server) -> tuple[float, float]:
    async with aiohttp.request("GET", f"{server.http}/metrics", raise_for_status=True) as response:
        families = list(text_string_to_metric_families(await response.text()))

    def total(name: str) -> float:
        return sum(each.value for f in families for each in f.samples if each.name == name)

    return total("onset_steps_sum"), total("onset_steps_count")
