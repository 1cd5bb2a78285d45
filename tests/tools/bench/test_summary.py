import json
from xml.etree import ElementTree

import pytest

from tts_service.tools.bench import report, sweep
from tts_service.tools.bench.plans import PlannedTurn
from tts_service.tools.bench.plot import latency_plot
from tts_service.tools.bench.runner import Run, Sample
from tts_service.tools.bench.summary import Spread, summarize
from tts_service.tools.bench.timeline import ClientOutcome, ReceivedChunk, Timeline


def spoken(at=1.0, first=0.05, second=0.5):
    chunks = [ReceivedChunk(first, 1.0), ReceivedChunk(second, 2.0)]
    return Sample(PlannedTurn("Hi.", at), at, Timeline(ClientOutcome.SPOKEN, chunks, second))


def lost(outcome):
    return Sample(PlannedTurn("Hi.", 1.0), 1.0, Timeline(outcome, [], 0.002, error="no luck"))


def run_of(*samples, delay=0.001, cpu=0.02):
    return Run(samples, duration_s=10.0, delays_s=[delay], cpu_share=cpu)


@pytest.mark.parametrize(
    ("count", "percent", "expected"),
    [(1, 50, None), (3, 50, 2), (19, 95, None), (20, 95, 19), (999, 99.9, None), (1000, 99.9, 999)],
)
def test_a_percentile_needs_a_sample_above_it(count, percent, expected):
    spread = Spread(range(count, 0, -1))
    assert spread.percentile(percent) == expected
    assert spread.at_most(percent) == (expected or count)


def test_turns_count_by_when_they_were_due_and_audio_by_when_it_arrived():
    lead_in, last = spoken(at=-0.2), spoken(at=9.8)
    turns = (
        lead_in,
        last,
        spoken(second=3.0),
        lost(ClientOutcome.REFUSED),
        lost(ClientOutcome.FAILED),
    )
    summary = summarize(run_of(*turns))
    assert (summary.turns, summary.spoken, summary.refused, summary.with_gap) == (4, 2, 1, 1)
    assert summary.failures == {"no luck": 1}
    assert summary.refusal.values == [0.002]
    assert summary.audio_per_s == (2 + 1 + 3) / 10


@pytest.mark.parametrize(("delay", "cpu", "warns"), [(0, 0.1, False), (0.1, 0, True), (0, 1, True)])
def test_the_report_says_when_the_generator_fell_behind(delay, cpu, warns):
    text = report.describe(summarize(run_of(spoken(), delay=delay, cpu=cpu)))
    assert ("did not keep up" in text) == warns


def test_the_report_names_the_percentiles_that_lack_samples():
    text = report.describe(summarize(run_of(*[spoken()] * 20)))
    assert "too few samples: p99 needs 100, p99.9 needs 1,000." in text
    assert "first sound 50.0 50.0 50.0 - - 50.0" in " ".join(text.split())


def test_raw_samples_are_strict_json_with_every_chunk():
    raw = report.raw(run_of(spoken(), lost(ClientOutcome.REFUSED)))
    first, second = json.loads(json.dumps(raw, allow_nan=False))["turns"]
    assert [chunk["arrived"] for chunk in first["chunks"]] == [0.05, 0.5]
    assert (first["first_sound_s"], second["outcome"]) == (0.05, "refused")


@pytest.mark.parametrize(
    ("odd_one", "among", "holds"),
    [
        (spoken(), 10, True),
        (spoken(first=0.3), 10, False),
        (spoken(first=0.3), 100, True),
        (spoken(second=1.2), 1000, False),
        (lost(ClientOutcome.FAILED), 1000, False),
        (lost(ClientOutcome.REFUSED), 999, False),
        (lost(ClientOutcome.REFUSED), 1000, True),
    ],
)
def test_what_it_takes_to_hold_a_load(odd_one, among, holds):
    summary = summarize(run_of(odd_one, *[spoken()] * (among - 1)))
    assert sweep.holds(summary, p99_s=0.25) == holds


@pytest.mark.parametrize("most", [0, 1, 31, 32, 150, 999, 5000])
async def test_the_search_ends_within_a_tenth_of_the_answer(most):
    tried = []

    async def trial(sessions):
        tried.append(sessions)
        return sessions <= most

    found = await sweep.search_sessions(trial, first=32, limit=1000)
    assert min(most, 1000) / 1.1 <= found <= most
    assert len(set(tried)) == len(tried) <= 10


def test_the_plot_rises_with_latency_and_marks_flawed_loads():
    light = summarize(run_of(*[spoken()] * 2))
    heavy = summarize(run_of(*[spoken(second=3.0)] * 2))
    svg = ElementTree.fromstring(latency_plot({"A & B": {1: light, 2: heavy}}, "Load"))
    low, high = (circle.attrib for circle in svg.findall("{*}circle"))
    assert float(low["cx"]) < float(high["cx"])
    assert float(low["cy"]) > float(high["cy"])
    assert high["fill"] == "white" != low["fill"]
