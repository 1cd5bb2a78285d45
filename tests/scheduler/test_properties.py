"""What must hold after any mix of calls, cancels and faults, on any kind of machine."""

import itertools
import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.machines import (
    MB,
    autoregressive_voice,
    cpu_voice,
    gpu_voice,
    long_voice,
    most_at_once,
    simulate,
    step_voice,
    watch_memory,
)
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.request import Ordering
from tts_service.tools.simulation import Call, Simulation, options
from tts_service.tools.simulation.voices import FAULTY, FakeJob, render

MACHINES = {
    "cpu": lambda slots: ({"cpu": slots}, [cpu_voice(max_threads=2)]),
    "gpu": lambda slots: ({"cpu": slots}, [gpu_voice()]),
    "one device": lambda slots: (
        {"cpu": slots},
        [cpu_voice(), gpu_voice(), long_voice(), step_voice()],
    ),
    "autoregressive": lambda slots: ({"cpu": slots}, [autoregressive_voice(), cpu_voice()]),
    "two devices": lambda slots: (
        {"cpu": slots, "cuda": 1},
        [cpu_voice(), long_voice(takes_clauses=True, renders_whole=True), gpu_voice(device="cuda")],
    ),
}
PROMPT = "Please hold the line, we will be with you, thanks for waiting."


@st.composite
def finished_simulations(draw):
    slots, voices = MACHINES[draw(st.sampled_from(sorted(MACHINES)))](draw(st.integers(1, 3)))
    call = st.builds(
        Call,
        voice=st.sampled_from(voices),
        at=st.floats(0, 4),
        sentences=st.lists(st.floats(0.1, 6) | st.just(PROMPT), min_size=1, max_size=4),
        config=st.builds(
            options,
            is_batch=st.booleans(),
            max_lead_ms=st.sampled_from([0, 0, 100, 2000]),
            start_delay_ms=st.sampled_from([0, 0, 3000]),
            ordering=st.none() | st.builds(Ordering, st.sampled_from("ab"), st.integers(0, 3)),
            variant=st.sampled_from([""] * 7 + [FAULTY]),
        ),
        text_delays=st.lists(st.floats(0, 8), max_size=4),
        word_delay=st.sampled_from([0.0, 0.0, 0.03]),
        pauses=st.sampled_from([(), (), [(0.5, 5)]]),
        cancel_after=st.just(math.inf) | st.floats(0, 3),
        stops_reading_after=st.just(math.inf),
    )
    cache_bytes = draw(st.sampled_from([0, 2**20]))
    config = SchedulerConfig(slots, kv_cache_bytes=draw(st.sampled_from([1, 4, 100])) * MB)
    simulation = Simulation(config, *voices, cache_bytes=cache_bytes)
    held = watch_memory(voices[0])
    calls = simulation.run(draw(st.lists(call, min_size=1, max_size=24)))
    assert max(held, default=0) * voices[0].info.job_bytes <= config.kv_cache_bytes
    return simulation, voices, calls


@settings(max_examples=150)
@given(finished_simulations())
def test_any_mix_of_calls(case):
    simulation, voices, calls = case
    check_the_slot_bound(simulation)
    check_that_nothing_starves(calls)
    check_delivery_order(calls)
    check_order_under_a_key(calls)
    check_that_a_fault_stays_in_its_turn(calls)
    check_that_no_pass_begins_after_its_call_ends(simulation)
    check_that_every_job_is_closed_once(voices)
    check_that_nothing_leaks(simulation)


def test_a_job_that_is_cancelled_during_a_pass_is_closed_after_it():
    voice = long_voice()
    simulation = simulate(1, voice)
    (call,) = simulation.run([Call(voice, 0, [6], cancel_after=0.5)], until=0.5)
    assert (call.outcome, voice.jobs[-1].is_running, voice.jobs[-1].closes) == (
        "cancelled",
        True,
        0,
    )
    simulation.run()
    check_that_every_job_is_closed_once([voice])


def test_a_job_that_is_replaced_when_its_steps_are_settled_is_closed():
    voice = step_voice()
    simulation = simulate(1, voice, first_audio_s=1)
    voice.jobs.clear()
    simulation.run([Call(voice, 0, [8])])
    assert [(job.passes, job.closes) for job in voice.jobs] == [(0, 1), (33, 1)]


def test_a_job_that_fails_to_close_harms_no_turn(monkeypatch, caplog):
    voice = cpu_voice()
    simulation = simulate(1, voice)
    monkeypatch.setattr(FakeJob, "close", lambda _: 1 / 0)
    calls = simulation.run([Call(voice, 0, [3, 3, 3], cancel_after=0.2), Call(voice, 0, [3])])
    assert [call.outcome for call in calls] == ["cancelled", "finished"]
    assert "failed to close" in caplog.text
    check_that_nothing_leaks(simulation)


def test_a_device_is_dead_while_every_pass_fails():
    def lose_the_device(jobs, threads):
        raise RuntimeError("device lost")

    voice = cpu_voice()
    simulation = simulate(1, voice)
    scheduler, device = simulation.scheduler, simulation.scheduler.devices["cpu"]
    voice.advance = lose_the_device
    simulation.run([Call(voice, n, [1]) for n in range(20)])
    assert (scheduler.has_dead_device(20), scheduler.has_dead_device(200)) == (True, False)
    del voice.advance
    simulation.run([Call(voice, 20, [1])])
    assert (device.faults_in_a_row, scheduler.has_dead_device(21)) == (0, False)


def check_the_slot_bound(simulation):
    for device, slots in simulation.scheduler.config.slots.items():
        on_device = [each for each in simulation.passes if each.batch.voice.info.device == device]
        assert most_at_once(on_device) <= slots
    infos = [(each, each.batch.voice.info) for each in simulation.passes]
    assert most_at_once([each for each, info in infos if info.model and not info.is_reentrant]) <= 1
    for each in simulation.passes:
        assert len(each.calls) <= each.batch.voice.info.max_batch
        assert {call.voice for call in each.calls} == {each.batch.voice}
        assert len({work_item.kind for work_item in each.batch.work_items}) == 1


def check_that_nothing_starves(calls):
    assert all(call.outcome not in ("", "IDLE") for call in calls)


def check_delivery_order(calls):
    for call in calls:
        heard = np.concatenate([[], *call.listener.heard])
        written = render(word.strip(",.") for word in call.text.split())
        if call.voice.info.is_autoregressive:  # Its words have other lengths.
            assert np.all((np.diff(heard) == 1) | (heard[1:] % 1000 == 0))
            heard, written = heard[heard % 1000 == 0], written[written % 1000 == 0]
        assert np.array_equal(
            heard, written if call.outcome == "finished" else written[: len(heard)]
        )


def check_order_under_a_key(calls):
    for key in "ab":
        heard = [call for call in calls if call.listener.heard and call.config.ordering]
        heard = [call for call in heard if call.config.ordering.key == key]
        heard.sort(key=lambda call: call.config.ordering.index)
        for earlier, later in itertools.pairwise(heard):
            assert earlier.config.ordering.index < later.config.ordering.index
            assert earlier.ended_at <= later.first_audio_at


def check_that_a_fault_stays_in_its_turn(calls):
    for call in calls:
        assert call.outcome != ("finished" if call.config.variant == FAULTY else "failed")


def check_that_no_pass_begins_after_its_call_ends(simulation):
    for each in simulation.passes:
        assert all(each.started_at <= call.ended_at for call in each.calls)


def check_that_every_job_is_closed_once(voices):
    assert {(job.closes, job.was_misused) for v in voices for job in v.jobs} == {(1, False)}


def check_that_nothing_leaks(simulation):
    assert not simulation.callers
    for device in simulation.scheduler.devices.values():
        assert not device.requests
        assert not device.running
        assert not device.holding_memory
        assert all(not request.segments for request, _ in device.between_calls.values())
