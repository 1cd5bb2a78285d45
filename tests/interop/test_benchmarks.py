"""The parts of `make bench` that could be wrong without looking it."""

from benchmarks import servers
from benchmarks.harness import open_harness
from benchmarks.results import times_lower
from benchmarks.sections import SECTIONS
from tts_service.tools.bench.plans import Plan, PlannedTurn, Session
from tts_service.tools.bench.runner import run
from tts_service.tools.bench.timeline import listen


def test_a_ratio_is_against_the_peers_best():
    assert times_lower(0.05, [0.4, None, 0.2]) == 4


async def test_stock_piper_sends_whole_sentences_and_says_each_once():
    text = "Yes, it is ready. Shall I send it?"
    turns = PlannedTurn(text), PlannedTurn(text, tokens_per_s=200), PlannedTurn(text, is_unary=True)
    async with servers.running(servers.stock_piper(2, 1)) as server:
        samples = (await run(server.target, Plan([Session(0, turns)]))).samples
    assert [len(sample.timeline.chunks) for sample in samples] == [2, 2, 1]
    assert all(1.5 < listen(sample.timeline).audio_s < 4 for sample in samples)
    assert not server.process.is_running()


async def test_a_section_gives_a_table_and_its_samples():
    async with open_harness(seed=0, scale=0.05) as harness:
        results = await SECTIONS["cache"](harness)
        runs, warnings = harness.take_records()
    assert "10 prompts in 20 turns" in results.markdown()
    assert (list(runs), warnings) == (["uncached", "cached, Onset --cache-mb 64"], [])
