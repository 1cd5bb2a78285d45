"""The parts of `make bench` that could be wrong without looking it."""

import subprocess
from contextlib import nullcontext
from functools import partial

import numpy as np
import pytest

from benchmarks import servers
from benchmarks.harness import BenchOptions, Throughput, open_harness, retrying
from benchmarks.pairs import Comparison, Side
from benchmarks.results import ms, sooner_cell
from benchmarks.sections import SECTIONS, chosen
from benchmarks.sections.against import export
from benchmarks.sections.fidelity import snr_db
from benchmarks.sections.load import offered
from benchmarks.sections.sessions import plan_with_turns
from tts_service.errors import SetupError
from tts_service.tools.bench.plans import (
    Plan,
    PlannedSession,
    PlannedTurn,
    SessionProfile,
    closed_loop,
)
from tts_service.tools.bench.runner import run
from tts_service.tools.bench.summary import Spread, summarize
from tts_service.tools.bench.targets import Refused
from tts_service.tools.bench.timeline import listen


def measured(plan):
    return [turn for session in plan.sessions for turn in session.turns if turn.is_measured]


@pytest.mark.parametrize(
    ("seconds", "cell"), [(0.0757, "76"), (0.00461, "4.6"), (2.1894, "2,189"), (-1e-5, "0.0")]
)
def test_times_are_printed_no_finer_than_they_repeat(seconds, cell):
    assert ms(seconds) == cell


def test_a_ratio_of_percentiles_needs_enough_samples():
    ours, theirs = Spread([0.05] * 19), Spread([0.4] * 19)
    assert [sooner_cell(ours, theirs, percent) for percent in (50, 95)] == ["8.0×", "-"]


def test_a_comparison_is_paired_by_round_and_ignores_the_length_of_the_audio():
    def side(first_sounds, audio_s, elapsed):
        rounds = [Throughput(8, 800, audio_s, seconds) for seconds in elapsed]
        return Side("", [[value] for value in first_sounds], rounds)

    comparison = Comparison(side([1, 2, 9], 50, [1, 2, 4]), side([2, 2, 6], 100, [2, 3, 4]))
    ratios = ["1.00× (0.50× to 1.50×)", "1.50× (1.00× to 2.00×)"]
    assert comparison.rows()[-1][1:3] == ratios


def test_snr_allows_gain_and_a_trimmed_start_but_not_a_lost_end():
    reference, noise = np.random.default_rng(0).standard_normal((2, 20_000))
    audio = 3 * (reference + noise / 1000)
    assert snr_db(reference, audio[500:]) == pytest.approx(60, abs=0.2)
    assert snr_db(reference, audio[:-1]) < 1


def test_throughput_runs_before_what_reuses_it_and_against_only_when_named():
    assert chosen(["load", "throughput"]) == ["throughput", "load"]
    assert chosen(["headlines", "idle", "against"]).count("idle") == 1
    assert set(SECTIONS) - set(chosen([])) == {"against"}


@pytest.mark.parametrize("seed", range(4))
async def test_headline_plans_have_their_turns_and_their_load(seed):
    async with open_harness(BenchOptions(seed)) as harness:
        poisson = offered(harness, "load", harness.sentences, characters_per_s=210, turns=200)
        profile = SessionProfile(0.1, 16, harness.typical_characters())
        held = plan_with_turns(harness, 280, profile, turns=200)
    characters = sum(len(turn.text) for turn in measured(poisson))
    assert len(measured(poisson)) == 200
    assert characters / poisson.duration_s == pytest.approx(210, rel=0.06)
    assert 200 <= len(measured(held)) < 250


async def test_a_closed_loop_sends_a_refused_turn_again():
    attempts, refused = [], set()

    async def speak(recording):
        attempts.append(recording.turn.text)
        if len(attempts) < 3:
            raise Refused("full")
        recording.sample_rate = 8000
        await recording.audio(bytes(16))

    result = await run(
        partial(retrying, partial(nullcontext, speak), refused), closed_loop(["One.", "Two."])
    )
    assert attempts == ["One.", "One.", "One.", "Two."]
    assert (summarize(result).spoken, len(refused)) == (2, 1)


def test_an_export_has_the_commits_files_and_not_the_working_trees(tmp_path):
    def git(*arguments):
        identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
        subprocess.run(["git", *identity, *arguments], cwd=tmp_path, check=True)

    (tmp_path / "file").write_text("committed")
    git("init")
    git("add", "file")
    git("commit", "-m", "One")
    (tmp_path / "file").write_text("edited")
    assert (export("HEAD", tmp_path / "out", tmp_path) / "file").read_text() == "committed"
    with pytest.raises(SetupError, match="no commit 'nowhere'"):
        export("nowhere", tmp_path / "out", tmp_path)


async def test_a_server_imports_from_its_recipes_source(tmp_path):
    package = tmp_path / "tts_service" / "cli"
    package.mkdir(parents=True)
    (package.parent / "__init__.py").touch()
    (package / "main.py").write_text("def main(): return 'the other tree ran'")
    with pytest.raises(SetupError, match="the other tree ran"):
        async with servers.running(servers.onset(source=tmp_path)):
            pass


async def test_the_runtime_reaches_the_server():
    async with open_harness(BenchOptions(runtime="abacus")) as harness:
        with pytest.raises(SetupError, match="abacus"):
            await harness.ours()


async def test_stock_piper_sends_whole_sentences_and_says_each_once():
    text = "Yes, it is ready. Shall I send it?"
    turns = PlannedTurn(text), PlannedTurn(text, tokens_per_s=200), PlannedTurn(text, is_unary=True)
    async with servers.running(servers.stock_piper(2, 1)) as server:
        samples = (await run(server.target, Plan([PlannedSession(0, turns)]))).samples
    assert [len(sample.timeline.chunks) for sample in samples] == [2, 2, 1]
    assert all(1.5 < listen(sample.timeline).audio_s < 4 for sample in samples)
    assert not server.process.is_running()


async def test_a_section_gives_a_table_and_its_samples():
    async with open_harness(BenchOptions(scale=0.01)) as harness:
        results = await SECTIONS["cache"](harness)
        runs, warnings = harness.take_records()
    assert "10 prompts in 20 turns" in results.markdown()
    assert (list(runs), warnings) == (["uncached", "cached, Onset"], [])
