"""`python -m benchmarks.gpu`: the batched runtime's sound, its speed, and the sessions it holds."""

import json
import re
import signal
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from random import Random
from statistics import median
from time import perf_counter
from typing import cast

import click
import torch
import uvloop

from benchmarks import machine, servers
from benchmarks.harness import BenchOptions, open_harness
from benchmarks.results import Results, percentile_cell
from benchmarks.sections.load import LOAD_HEADER, load_cells
from benchmarks.sections.sessions import DUTY, session_profile
from tts_service.audio.types import Samples
from tts_service.engines.common.arrays import Floats
from tts_service.engines.placement import Placement, choose_placement
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.registry import load_voice
from tts_service.engines.vits.job import VitsVoice
from tts_service.engines.vits.runtimes.reference import ReferenceRuntime
from tts_service.engines.vits.runtimes.torch.runtime import TorchRuntime
from tts_service.engines.vits.runtimes.torch.sameness import (
    ratio_db,
    render_together,
)
from tts_service.errors import SetupError
from tts_service.files import default_cache_dir
from tts_service.text.types import SpokenWord
from tts_service.tools.bench.plans import held
from tts_service.tools.bench.summary import summarize
from tts_service.tools.bench.targets import Failed
from tts_service.tools.bench.texts import agent_turns

SENTENCES = 256
SESSIONS = (800, 1600, 3200)
SESSIONS_S = 40.0
REPEATS = 3


@dataclass(frozen=True, slots=True)
class Timed:
    audio: Sequence[Samples]
    seconds: float


@click.command()
@click.option(
    "--device",
    type=click.Choice(["cuda", "cpu"]),
    default="cuda",
    help="cpu, with a small --scale, checks the benchmark itself.",
)
@click.option(
    "--scale",
    type=click.FloatRange(0.001, 10),
    default=1.0,
    help="Multiplies the sentences and the sessions.",
)
@click.option("--seconds", default=SESSIONS_S, help="Of each run of held sessions.")
@click.option("--seed", default=0, help="Chooses the texts and their arrival times.")
def main(device: str, scale: float, seconds: float, seed: int) -> None:
    """Measure the batched runtime on one GPU."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the server is stopped.
    try:
        placement = choose_placement(device, "torch")
        gpu = torch.cuda.get_device_name() if device == "cuda" else "No GPU"
        conditions = f"{gpu}, torch {torch.__version__}. {machine.describe()} Seed {seed}."
        click.echo(conditions)
        network = _network(placement, _sentences(seed, max(round(scale * SENTENCES), 2)))
        click.echo(f"\n{network.markdown()}")
        counts = [max(round(scale * count), 1) for count in SESSIONS]
        sessions, warnings = uvloop.run(_sessions(device, counts, seconds, seed))
    except (SetupError, Failed) as error:
        raise click.ClickException(str(error)) from error
    for block in [sessions.markdown(), *(f"> {warning}" for warning in warnings)]:
        click.echo(f"\n{block}")
    record = {"machine": conditions, "results": [asdict(network), asdict(sessions)]}
    (servers.OUTPUT / "gpu.json").write_text(json.dumps(record | {"warnings": warnings}))


def _sentences(seed: int, count: int) -> list[SynthesisInput]:
    texts = (text for turn in agent_turns(Random(seed)) for text in re.split(r"(?<=[.?!]) ", turn))
    return [
        SynthesisInput(tuple(map(SpokenWord, text.split())), seed=seed)
        for text in islice(texts, count)
    ]


def _network(placement: Placement, inputs: Sequence[SynthesisInput]) -> Results:
    voice = cast(VitsVoice, load_voice(servers.VOICE, default_cache_dir(), placement))
    runtime, network = (
        cast(TorchRuntime, voice.model.runtime),
        voice.model.checkpoint.read_network(),
    )
    for module in (network.text_encoder, network.duration_predictor, network.flow, network.decoder):
        module.to(placement.device)
    plain, runners = ReferenceRuntime(network), runtime.runners

    # Phonemes and noise are the host's work, and the same for both, so they are made beforehand.
    segments = [
        voice.model.checkpoint.tokenize(synthesis_input, speaker=0) for synthesis_input in inputs
    ]
    texts = [segment.parts[0] for segment in segments]
    streams: list[Floats] = []
    for segment, text in zip(segments, texts, strict=True):
        frames = segment.frames([plain.encode_one(text)])
        streams.append(frames.draw_to(frames.total))

    def one_by_one() -> list[Samples]:
        for text in texts:
            plain.encode_one(text)
        return [plain.render_one(frames, speaker=0) for frames in streams]

    def batched() -> list[Samples]:
        runners.encoder.encode(texts)
        return render_together(runners.renderer, streams, speaker=0)

    theirs, ours = (runtime.thread.run(_timed, run) for run in (one_by_one, batched))
    audio_s = sum(map(len, ours.audio)) / voice.info.sample_rate
    worst_db = min(map(ratio_db, theirs.audio, ours.audio))
    return Results(
        "The network",
        f"{len(inputs)} sentences, {audio_s:.0f} s of audio, from the first copy to the device "
        f"until the last sample is back. The median of {REPEATS} runs, with every shape warm. "
        f"The lowest SNR of a sentence against fp32 is {worst_db:.0f} dB.",
        ["Way to run", "Seconds", "Audio seconds per second"],
        [
            [name, f"{timed.seconds:.3f}", f"{audio_s / timed.seconds:,.0f}"]
            for name, timed in [("Unbatched eager fp32", theirs), (f"Batched {runners.mode}", ours)]
        ],
    )


def _timed(run: Callable[[], Sequence[Samples]]) -> Timed:
    audio, times = run(), []
    for _ in range(REPEATS):
        began = perf_counter()
        run()
        times.append(perf_counter() - began)
    return Timed(audio, median(times))


async def _sessions(
    device: str, counts: Sequence[int], duration_s: float, seed: int
) -> tuple[Results, list[str]]:
    async with open_harness(BenchOptions(seed, scale=0.2, runtime="torch")) as harness:
        server = await harness.server(harness.onset("--device", device))
        profile = session_profile(harness, await harness.capacity(server))
        summaries = []
        for count in counts:
            label = f"{count} sessions"
            plan = held(harness.texts(label), harness.random(label), count, duration_s, profile)
            summaries.append(summarize(await harness.run(label, server.target, plan)))
        _, warnings = harness.take_records()
    results = Results(
        "Held sessions",
        f"At {DUTY:.0%} duty for {duration_s:g} s, measured at the client. Times are in ms.",
        ["Sessions", *LOAD_HEADER, "First sound p99"],
        [
            [f"{count:,}", *load_cells(summary), percentile_cell(summary.first_sound, 99)]
            for count, summary in zip(counts, summaries, strict=True)
        ],
    )
    return results, warnings


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.gpu")
