"""Voices that learn a segment's length only at its end, and whose jobs hold memory."""

import numpy as np
import pytest

from tests.support.machines import MB, autoregressive_voice, cpu_voice, p95, simulate, watch_memory
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.request import Ordering
from tts_service.tools.simulation import Call, Simulation, options, poisson_calls

PROMPT = "Please hold the line and we will be with you as soon as we can."


def outcomes(calls):
    return [call.error.rule if call.error else call.outcome for call in calls]


def test_first_audio_waits_for_one_frame_however_long_the_segment():
    voice = autoregressive_voice()
    calls = simulate(1, voice).run([Call(voice, 0, [1]), Call(voice, 10, [15])])
    for call in calls:
        assert len(call.listener.heard[0]) == voice.FRAME
        assert call.first_audio_s < 0.1


@pytest.mark.parametrize("max_lead_ms", [0, 300])
@pytest.mark.parametrize(
    ("fixed_s", "per_audio_s", "offered"),
    [(0.02, 0.08, 30), (0.04, 0.22, 10)],
    ids=["fast", "barely real time alone"],
)
def test_under_overload_the_admitted_hear_no_gap(fixed_s, per_audio_s, offered, max_lead_ms):
    voice = autoregressive_voice(fixed_s, per_audio_s)
    calls = poisson_calls(voice, offered, 30, seed=1, paced_share=0.5)
    for call in calls:
        call.config = options(max_lead_ms=max_lead_ms, sentence_pause_ms=200)
    simulate(2, voice).run(calls)
    spoken = [call for call in calls if call.outcome == "finished"]
    assert 3 <= len(spoken) < len(calls)
    assert not any(call.gaps for call in calls)
    assert p95(call.first_audio_s for call in spoken) < 0.3


def test_turns_join_and_leave_a_batch_at_any_time():
    voice = autoregressive_voice()
    simulation = simulate(1, voice)
    long, short = simulation.run([Call(voice, 0, [15]), Call(voice, 1, [2])])
    sharing = [set(each.calls) for each in simulation.passes]
    assert {long, short} in sharing
    assert sharing[0] == sharing[-1] == {long}


def test_passes_of_a_reentrant_model_overlap():
    def ended_at(is_reentrant):
        voice = autoregressive_voice(is_reentrant=is_reentrant, max_batch=2)
        calls = [Call(voice, 0, [PROMPT], options(is_batch=True)) for _ in range(4)]
        return max(call.ended_at for call in simulate(2, voice).run(calls))

    assert ended_at(True) < 0.6 * ended_at(False)


def test_a_turn_is_refused_when_the_memory_is_spoken_for():
    voice, other = autoregressive_voice(0.002, 0.01), cpu_voice()
    held = watch_memory(voice)
    paced = options(max_lead_ms=500)
    calls = [Call(voice, 0.1 * n, [5, 5], paced) for n in range(6)]
    calls += [Call(other, 1, [3]), Call(voice, 30, [3])]
    simulate(2, voice, other, kv_cache_bytes=4 * MB).run(calls)
    assert outcomes(calls) == ["finished"] * 4 + ["memory"] * 2 + ["finished"] * 2
    assert (max(held), sum(call.gaps for call in calls)) == (4, 0)


def test_a_cancel_frees_memory_for_a_turn_that_waits_and_holds_up_no_other_voice():
    voice, other = autoregressive_voice(), cpu_voice()
    first = Call(voice, 0, [15], options(max_lead_ms=500), cancel_after=2)
    waiting, piper = Call(voice, 1, [3], options(max_wait_ms=5000)), Call(other, 1.5, [3])
    simulate(2, voice, other, kv_cache_bytes=MB).run([first, waiting, piper])
    assert outcomes([first, waiting, piper]) == ["cancelled", "finished", "finished"]
    assert 2 < waiting.first_audio_at < 2.3


def test_a_listener_that_lost_its_room_still_counts_for_the_memory_that_it_holds():
    voice = autoregressive_voice()
    paused = Call(voice, 0, [15], options(max_lead_ms=500), pauses=[(1, 50)])
    calls = simulate(1, voice, kv_cache_bytes=MB).run([paused, Call(voice, 45, [1])])
    assert outcomes(calls) == ["finished", "memory"]


def test_batch_priority_leaves_half_of_the_memory_to_listeners():
    voice = autoregressive_voice(0.002, 0.01)
    bulk = [Call(voice, 0, [15] * 8, options(is_batch=True, max_wait_ms=60_000)) for _ in range(6)]
    listeners = [Call(voice, 0.5, [3]) for _ in range(2)]
    simulate(2, voice, kv_cache_bytes=4 * MB).run(bulk + listeners)
    assert set(outcomes(bulk + listeners)) == {"finished"}
    assert min(call.ended_at for call in bulk) > 0.5


def test_a_late_head_is_not_kept_out_by_the_calls_that_wait_for_it():
    voice = autoregressive_voice()
    calls = [
        Call(voice, 3 - index, [15] * 3, options(ordering=Ordering("key", index)))
        for index in range(3)
    ]
    simulate(1, voice, kv_cache_bytes=MB).run(calls)
    assert outcomes(calls) == ["finished"] * 3


def test_a_voice_that_exceeds_the_budget_speaks_alone():
    voice = autoregressive_voice()
    calls = simulate(1, voice, kv_cache_bytes=1).run(
        [Call(voice, 0, [3, 3]), Call(voice, 0.1, [3])]
    )
    assert outcomes(calls) == ["finished", "memory"]


def test_twins_and_the_cache_get_all_of_a_segment_that_had_begun():
    voice = autoregressive_voice()
    simulation = Simulation(SchedulerConfig({"cpu": 1}), voice, cache_bytes=MB)
    voice.jobs.clear()
    calls = simulation.run([Call(voice, at, [PROMPT]) for at in (0, 0.5, 20)])
    first, *others = (np.concatenate(call.listener.heard) for call in calls)
    assert len(voice.jobs) == 1
    assert [np.array_equal(first, other) for other in others] == [True, True]
