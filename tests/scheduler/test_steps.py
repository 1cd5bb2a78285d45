"""Adaptive steps, on the simulated clock."""

import statistics

import pytest

from tests.support.machines import (
    simulate,
    step_voice,
)
from tts_service.scheduler import steps
from tts_service.scheduler.config import DEFAULT_TABLE, SchedulerConfig, StepTable
from tts_service.scheduler.request import SchedulingParams
from tts_service.tools.simulation import Call, options, poisson_calls


def choices(call):
    return [(segment.steps, segment.steps_reason) for segment in call.segments]


@pytest.mark.parametrize(
    ("table", "ceilings"),
    [
        ("default", {1: 12, 10: 12, 11: 16, 100: 24, 101: 32}),
        ("fast", {10: 6, 11: 10, 25: 10, 50: 14, 51: 16}),
        ("20: 4, 8", {20: 4, 21: 8}),
    ],
)
def test_the_ceiling_follows_the_length(table, ceilings):
    assert {length: StepTable.parse(table).ceiling(length) for length in ceilings} == ceilings


@pytest.mark.parametrize("table", ["", "slow", "10:6", "10:6:1,8", "25:6,10:8,9", "10:0,8", "0"])
def test_a_bad_table_is_refused(table):
    with pytest.raises(ValueError, match=r"expected|must"):
        StepTable.parse(table)


def test_the_floor_is_never_above_the_ceiling_or_the_voice():
    def counts(table, max_steps, characters):
        config = SchedulerConfig({}, step_table=StepTable.parse(table))
        return list(steps.plan(config, SchedulingParams(), max_steps, characters).counts)

    assert counts("fast", max_steps=32, characters=5) == [6]
    assert counts("default", max_steps=14, characters=500) == [12, 13, 14]


def test_the_first_segment_aims_at_the_target_and_later_ones_climb_to_the_ceiling():
    voice = step_voice()
    (call,) = simulate(1, voice, first_audio_s=0.3).run([Call(voice, 0, [8, 8, 8])])
    (first, why), *later = choices(call)
    assert (12 < first < 32, why) == (True, "deadline")
    assert call.first_audio_s == pytest.approx(0.3, abs=0.03)
    assert later == [(32, "ceiling")] * 2


def test_a_target_out_of_reach_gives_the_floor():
    voice = step_voice()
    (call,) = simulate(1, voice, first_audio_s=0.01).run([Call(voice, 0, [8])])
    assert choices(call) == [(12, "deadline")]


def test_pinned_steps_win_and_batch_gets_the_ceiling():
    voice = step_voice()
    pinned, batch = simulate(1, voice).run(
        [
            Call(voice, 0, [8], config=options(steps=3)),
            Call(voice, 0, [8, 1], config=options(is_batch=True)),
        ]
    )
    assert choices(pinned) == [(3, "pinned")]
    assert choices(batch) == [(32, "batch"), (16, "batch")]


def test_turns_at_different_steps_share_passes():
    voice = step_voice()
    simulation = simulate(2, voice, first_audio_s=0.5)
    simulation.run([Call(voice, 0, [3]), Call(voice, 0.03, [3])])
    assert max(len(each.calls) for each in simulation.passes) == 2


def test_at_light_load_later_segments_stay_near_their_ceiling():
    voice = step_voice()
    calls = simulate(1, voice).run(poisson_calls(voice, 4, 200, seed=1))
    later = [segment for call in calls for segment in call.segments[1:]]
    assert statistics.mean(s.steps / DEFAULT_TABLE.ceiling(len(s.written)) for s in later) > 0.9
    assert {(call.outcome, call.gaps) for call in calls} == {("finished", 0)}


def test_steps_fall_to_carry_a_load_that_32_steps_cannot():
    def run(**settings):
        voice = step_voice()
        simulation = simulate(1, voice, first_audio_s=0.3, **settings)
        return simulation.run(poisson_calls(voice, 30, 90, seed=1))

    def refused(calls):
        return statistics.mean(call.outcome == "OVERLOADED" for call in calls)

    adaptive = run()
    assert refused(adaptive) < 0.02
    assert refused(run(step_table=StepTable.parse("32"), min_steps=32)) > 0.25
    assert not any(call.gaps for call in adaptive)


def test_when_turns_are_refused_steps_are_at_the_floor():
    voice = step_voice()
    calls = simulate(1, voice, first_audio_s=0.3).run(poisson_calls(voice, 100, 40, seed=1))
    assert sum(call.outcome == "OVERLOADED" for call in calls) > len(calls) / 4
    spoken = [call for call in calls if call.outcome == "finished" and 10 < call.at < 20]
    assert statistics.mean(segment.steps for call in spoken for segment in call.segments) < 13
    assert not any(call.gaps for call in calls)
