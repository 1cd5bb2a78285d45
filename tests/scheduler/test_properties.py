"""What must hold after any mix of calls, cancels and faults, on any kind of machine."""

import itertools
import math

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scheduler.simulation import Call, World, cpu_voice, gpu_voice, long_voice, step_voice
from tts_service.scheduler.request import SchedulingParams
from tts_service.scheduler.types import Ordering

MACHINES = {
    "cpu": lambda slots: ({"cpu": slots}, [cpu_voice()]),
    "gpu": lambda slots: ({"cpu": slots}, [gpu_voice()]),
    "one device": lambda slots: (
        {"cpu": slots},
        [cpu_voice(), gpu_voice(), long_voice(), step_voice()],
    ),
    "two devices": lambda slots: (
        {"cpu": slots, "cuda": 1},
        [cpu_voice(), long_voice(), gpu_voice(device="cuda")],
    ),
}


@st.composite
def finished_worlds(draw):
    slots, voices = MACHINES[draw(st.sampled_from(sorted(MACHINES)))](draw(st.integers(1, 3)))
    call = st.builds(
        Call,
        voice=st.sampled_from(voices),
        at=st.floats(0, 4),
        sentences=st.lists(st.floats(0.1, 6), min_size=1, max_size=4),
        text_delays=st.lists(st.floats(0, 8), max_size=4).map(
            lambda d: sorted(d) + [8] * 4 * bool(d)
        ),
        params=st.builds(
            SchedulingParams,
            is_batch=st.booleans(),
            max_lead_s=st.sampled_from([math.inf, math.inf, 0.1, 2.0]),
            start_delay_s=st.sampled_from([0.0, 0.0, 3.0]),
        ),
        ordering=st.none() | st.builds(Ordering, st.sampled_from("ab"), st.integers(0, 3)),
        cancel_after=st.just(math.inf) | st.floats(0, 3),
        is_poisoned=st.sampled_from([False] * 7 + [True]),
    )
    world = World(slots, *voices)
    return world, world.run(draw(st.lists(call, min_size=1, max_size=24)))


@settings(max_examples=150)
@given(finished_worlds())
def test_any_mix_of_calls(case):
    world, calls = case
    check_the_slot_bound(world)
    check_that_nothing_starves(calls)
    check_delivery_order(calls)
    check_order_under_a_key(calls)
    check_that_a_fault_stays_in_its_turn(calls)
    check_that_no_pass_begins_after_its_call_ends(world)
    check_that_nothing_leaks(world)


def test_a_device_counts_its_faults_until_a_pass_succeeds():
    voice = cpu_voice()
    world = World(1, voice)
    device = world.policy.devices["cpu"]
    world.run([Call(voice, 0, [1], is_poisoned=True)])
    assert device.faults_in_a_row == 1
    world.run([Call(voice, 5, [1])])
    assert device.faults_in_a_row == 0


def check_the_slot_bound(world):
    assert all(world.most_running[device] <= slots for device, slots in world.slots.items())
    one_at_a_time = [(run.started_at, end) for run, _, end in world.passes if run.voice.info.model]
    assert all(a[1] <= b[0] for a, b in itertools.pairwise(one_at_a_time))
    for run, _, _ in world.passes:
        assert len(run.tasks) <= run.voice.info.max_batch
        assert {task.request.voice for task in run.tasks} == {run.voice}
        assert len({work_item.kind for work_item in run.work_items}) == 1


def check_that_nothing_starves(calls):
    assert all(call.outcome for call in calls)


def check_delivery_order(calls):
    for call in calls:
        assert call.heard == list(range(len(call.heard)))
        assert (call.outcome == "finished") == (len(call.heard) == sum(call.lengths))


def check_order_under_a_key(calls):
    for key in "ab":
        heard = [
            call for call in calls if call.heard and call.ordering and call.ordering.key == key
        ]
        heard.sort(key=lambda call: call.ordering.index)
        for earlier, later in itertools.pairwise(heard):
            assert earlier.ordering.index < later.ordering.index
            assert earlier.ended_at <= later.first_audio_at


def check_that_a_fault_stays_in_its_turn(calls):
    for call in calls:
        assert call.outcome != ("finished" if call.is_poisoned else "failed")


def check_that_no_pass_begins_after_its_call_ends(world):
    for run, calls, _ in world.passes:
        assert all(run.started_at <= call.ended_at for call in calls)


def check_that_nothing_leaks(world):
    assert not world.callers
    for device in world.policy.devices.values():
        assert not device.requests
        assert not device.passes
        assert all(not request.tasks for request, _ in device.between_calls.values())
