"""The parts of `make bench` that could be wrong without looking it."""

import pytest

from benchmarks import servers
from benchmarks.harness import open_lab
from benchmarks.results import Goal, times_lower
from benchmarks.sections import SECTIONS
from tts_service.tools.bench.plans import Plan, Session, Turn
from tts_service.tools.bench.runner import run
from tts_service.tools.bench.timeline import listen


@pytest.mark.parametrize(
    ("value", "relation", "is_met"),
    [(6, "at least", True), (5.9, "at least", False), (6, "under", False), (None, "under", False)],
)
def test_a_goal_is_met_only_by_a_figure_that_meets_it(value, relation, is_met):
    assert Goal("Anything", value, relation, 6).is_met == is_met


def test_a_ratio_is_against_the_peers_best():
    assert times_lower(0.05, [0.4, None, 0.2]) == 4


async def test_stock_piper_sends_whole_sentences_and_says_each_once():
    text = "Yes, it is ready. Shall I send it?"
    turns = Turn(text), Turn(text, tokens_per_s=200), Turn(text, is_unary=True)
    async with servers.running(servers.stock_piper(2, 1)) as server:
        samples = (await run(server.target, Plan([Session(0, turns)]))).samples
    assert [len(sample.timeline.chunks) for sample in samples] == [2, 2, 1]
    assert all(1.5 < listen(sample.timeline).audio_s < 4 for sample in samples)
    assert not server.process.is_running()


async def test_a_section_gives_a_table_and_its_samples():
    async with open_lab(seed=0, scale=0.05) as lab:
        findings = await SECTIONS["cache"](lab)
        runs, warnings = lab.take_records()
    assert "| under 10 ms |" in findings.markdown()
    assert findings.goals[0].value is not None
    assert (list(runs), warnings) == (["uncached", "cached, Onset --cache-mb 64"], [])
