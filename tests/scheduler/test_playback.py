"""The playback clock, and what `max_lead_ms` and `start_delay_ms` make of it."""

import pytest

from tests.scheduler.simulation import Call, World, cpu_voice
from tts_service.scheduler.clock import PlaybackClock
from tts_service.scheduler.request import SchedulingParams


def test_the_clock_runs_from_the_first_audio_and_never_past_the_last():
    clock = PlaybackClock(now=0)
    clock.send(2, now=5)
    assert clock.lead(6) == 1
    assert (clock.lead(10), clock.stopped_for(10)) == (0, 3)
    clock.send(1, now=10)
    assert clock.underrun_at(10) == 11


def test_a_report_sets_the_clock():
    clock = PlaybackClock(now=0)
    clock.send(10, now=0)
    clock.report(1, paused=False, now=4)
    assert clock.lead(5) == 8
    clock.report(99, paused=False, now=5)
    assert clock.underrun_at(5) == 5


def test_a_paused_clock_stands_until_the_next_report():
    clock = PlaybackClock(now=0)
    clock.send(10, now=0)
    clock.report(3, paused=True, now=3)
    clock.send(1, now=50)
    assert clock.lead(100) == 8
    clock.report(3, paused=False, now=100)
    assert clock.lead(102) == 6


@pytest.mark.parametrize("max_lead_s", [0.1, 1.0, 5.0])
def test_max_lead_pauses_synthesis_without_a_gap(max_lead_s):
    voice = cpu_voice()
    (call,) = World(2, voice).run(
        [Call(voice, 0, [4] * 5, params=SchedulingParams(max_lead_s=max_lead_s))]
    )
    assert max_lead_s < call.most_lead < max_lead_s + 0.8
    assert (call.outcome, call.gaps) == ("finished", 0)


def test_a_paused_listener_with_max_lead_stops_synthesis():
    voice = cpu_voice()
    world = World(1, voice)
    (call,) = world.run([Call(voice, 0, [20], params=SchedulingParams(max_lead_s=1))], until=2)
    request = world.request_of(call)
    world.at(2, lambda: request.report(1.9, paused=True, now=2))
    world.at(60, lambda: request.report(1.9, paused=False, now=60))
    world.run()
    assert not [run for run, _, _ in world.passes if 2.5 < run.started_at < 60]
    assert call.outcome == "finished"


def test_a_turn_with_a_start_delay_yields_to_one_that_is_awaited():
    voice = cpu_voice()
    delayed, awaited = World(1, voice).run(
        [Call(voice, 0, [4], params=SchedulingParams(start_delay_s=3)), Call(voice, 0.001, [2])]
    )
    assert awaited.ended_at < delayed.first_audio_at < 3


def test_a_client_that_candidates_to_have_played_everything_harms_nobody():
    voice = cpu_voice()
    world = World(1, voice)
    (greedy,) = world.run([Call(voice, 0, [10] * 40)], until=0.2)
    request = world.request_of(greedy)
    for tick in range(20, 800):
        world.at(tick / 100, lambda: request.report(1e6, paused=False, now=world.now))
    others = world.run([Call(voice, 1 + n, [6]) for n in range(4)])
    assert all(call.gaps == 0 and call.first_sound < 0.2 for call in others)
