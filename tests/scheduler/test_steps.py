"""Adaptive steps, on the simulated clock."""

import statistics

import pytest

from tests.scheduler.simulation import Call, World, poisson_calls, step_voice
from tts_service.scheduler.request import SchedulingParams
from tts_service.scheduler.step_rules import StepRules, StepTable

FIXED_32 = StepRules(StepTable.parse("32"), floor=32)


def choices(call):
    return [(task.synthesis_input.steps, task.steps.reason) for task in call.tasks]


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
    assert list(StepRules(StepTable.parse("fast")).plan(5, 32, 0, False)[0]) == [6]
    assert list(StepRules().plan(500, 14, 0, False)[0]) == [12, 13, 14]


def test_the_first_segment_aims_at_the_target_and_later_ones_climb_to_the_ceiling():
    voice = step_voice()
    (call,) = World(1, voice, first_audio_s=0.3).run([Call(voice, 0, [8, 8, 8])])
    (first, why), *later = choices(call)
    assert (12 < first < 32, why) == (True, "deadline")
    assert call.first_sound == pytest.approx(0.3, abs=0.03)
    assert later == [(32, "ceiling")] * 2


def test_a_target_out_of_reach_gives_the_floor():
    voice = step_voice()
    (call,) = World(1, voice, first_audio_s=0.01).run([Call(voice, 0, [8])])
    assert choices(call) == [(12, "deadline")]


def test_pinned_steps_win_and_batch_gets_the_ceiling():
    voice = step_voice()
    pinned, batch = World(1, voice).run(
        [
            Call(voice, 0, [8], steps=3),
            Call(voice, 0, [8, 1], params=SchedulingParams(is_batch=True)),
        ]
    )
    assert choices(pinned) == [(3, "pinned")]
    assert choices(batch) == [(32, "batch"), (16, "batch")]


def test_turns_at_different_steps_share_passes():
    voice = step_voice()
    world = World(2, voice, first_audio_s=0.5)
    world.run([Call(voice, 0, [3]), Call(voice, 0.03, [3])])
    assert max(len(run.tasks) for run, _, _ in world.passes) == 2


def test_at_light_load_later_segments_stay_near_their_ceiling():
    voice = step_voice()
    calls = World(1, voice).run(poisson_calls(voice, 4, 200, seed=1))
    later = [task for call in calls for task in call.tasks[1:]]
    assert statistics.mean(task.synthesis_input.steps / task.steps.ceiling for task in later) > 0.9
    assert {(call.outcome, call.gaps) for call in calls} == {("finished", 0)}


def test_steps_fall_to_carry_a_load_that_32_steps_cannot():
    def run(rules):
        voice = step_voice()
        world = World(1, voice, first_audio_s=0.3, step_rules=rules)
        return world.run(poisson_calls(voice, 30, 90, seed=1))

    def refused(calls):
        return statistics.mean(call.outcome == "OVERLOADED" for call in calls)

    adaptive = run(StepRules())
    assert refused(adaptive) < 0.02
    assert refused(run(FIXED_32)) > 0.25
    assert not any(call.gaps for call in adaptive)


def test_when_turns_are_refused_steps_are_at_the_floor():
    voice = step_voice()
    calls = World(1, voice, first_audio_s=0.3).run(poisson_calls(voice, 100, 40, seed=1))
    assert sum(call.outcome == "OVERLOADED" for call in calls) > len(calls) / 4
    spoken = [call for call in calls if call.outcome == "finished" and 10 < call.at < 20]
    assert (
        statistics.mean(task.synthesis_input.steps for call in spoken for task in call.tasks) < 13
    )
    assert not any(call.gaps for call in calls)
