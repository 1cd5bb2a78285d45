"""The playback clock, and what `max_lead_ms` and `start_delay_ms` make of it."""

from functools import partial

import pytest

from tests.support.machines import (
    cpu_voice,
    simulate,
)
from tts_service.limits import Limits
from tts_service.scheduler.clock import PlaybackClock
from tts_service.scheduler.config import SchedulerConfig
from tts_service.tools.simulation import Call, Simulation, options

LIMITS = Limits(idle_s=5, stall_s=20)


def test_the_clock_runs_from_the_first_audio_and_never_past_the_last():
    clock = PlaybackClock(now=0)
    clock.send(2, now=5)
    assert clock.buffered_s(6) == 1
    assert (clock.buffered_s(10), clock.stopped_for(10)) == (0, 3)
    clock.send(1, now=10)
    assert clock.underrun_at(10) == 11


def test_a_report_sets_the_clock():
    clock = PlaybackClock(now=0)
    clock.send(10, now=0)
    clock.report(1, paused=False, now=4)
    assert clock.buffered_s(5) == 8
    clock.report(99, paused=False, now=5)
    assert clock.underrun_at(5) == 5


def test_a_paused_clock_stands_until_the_next_report():
    clock = PlaybackClock(now=0)
    clock.send(10, now=0)
    clock.report(3, paused=True, now=3)
    clock.send(1, now=50)
    assert clock.buffered_s(100) == 8
    clock.report(3, paused=False, now=100)
    assert clock.buffered_s(102) == 6


@pytest.mark.parametrize("max_lead_s", [0.1, 1.0, 5.0])
def test_max_lead_pauses_synthesis_without_a_gap(max_lead_s):
    voice = cpu_voice()
    (call,) = simulate(2, voice).run(
        [Call(voice, 0, [4] * 5, config=options(max_lead_ms=round(1000 * max_lead_s)))]
    )
    assert max_lead_s < call.listener.most_buffered_s < max_lead_s + 0.8
    assert (call.outcome, call.gaps) == ("finished", 0)


def test_a_paused_listener_with_max_lead_stops_synthesis():
    voice = cpu_voice()
    simulation = simulate(1, voice)
    (call,) = simulation.run([Call(voice, 0, [20], options(max_lead_ms=1000), pauses=[(2, 60)])])
    assert not [each for each in simulation.passes if 2.5 < each.started_at < 60]
    assert (call.outcome, call.gaps) == ("finished", 0)


def test_a_turn_with_a_start_delay_yields_to_one_that_is_awaited():
    voice = cpu_voice()
    delayed, awaited = simulate(1, voice).run(
        [Call(voice, 0, [4], config=options(start_delay_ms=3000)), Call(voice, 0.001, [2])]
    )
    assert awaited.ended_at < delayed.first_audio_at < 3


def test_a_client_that_claims_to_have_played_everything_harms_nobody():
    voice = cpu_voice()
    simulation = simulate(1, voice)
    (greedy,) = simulation.run([Call(voice, 0, [10] * 40)], until=0.2)
    caller = simulation.callers[greedy]
    for tick in range(20, 800):
        simulation.at(tick / 100, lambda: caller.report_playback(1e6, paused=False))
    others = simulation.run([Call(voice, 1 + n, [6]) for n in range(4)])
    assert all(call.gaps == 0 and call.first_audio_s < 0.2 for call in others)


@pytest.mark.parametrize(("played_s", "outcome"), [(0.01, "finished"), (0, "IDLE")])
def test_a_slow_listener_is_not_ended_as_stalled_while_it_reports_progress(played_s, outcome):
    """It plays so little in a second that no new audio goes out for longer than `stall_s`."""
    voice = cpu_voice()
    simulation = Simulation(SchedulerConfig({"cpu": 1}), voice, limits=LIMITS)
    (call,) = simulation.run([Call(voice, 0, [10] * 3, options(max_lead_ms=5000))], until=4)
    caller, sent_s = simulation.callers[call], call.listener.received_s
    for second in range(4, 64):
        report = partial(caller.report_playback, played_s * second, paused=False)
        simulation.at(second, report)
        simulation.run(until=second)
        if call.outcome:
            break
    assert call.listener.received_s == sent_s
    simulation.run()
    assert call.outcome == outcome


@pytest.mark.parametrize(
    ("pauses", "message", "ends_at"),
    [([(1, 1000)], "stood still", 1 + LIMITS.stall_s), ([], "no text came", 3 + LIMITS.idle_s)],
    ids=["paused", "playing"],
)
def test_a_paused_open_turn_ends_as_stalled_not_as_idle(pauses, message, ends_at):
    voice = cpu_voice()
    simulation = Simulation(SchedulerConfig({"cpu": 1}), voice, limits=LIMITS)
    (call,) = simulation.run([Call(voice, 0, [3, 3], text_delays=[0, 1000], pauses=pauses)])
    assert message in str(call.error)
    assert call.ended_at == pytest.approx(ends_at, abs=0.2)
