"""Who holds a share of the slots, and for how long."""

import pytest

from tests.support.machines import (
    cpu_voice,
    simulate,
)
from tts_service.scheduler.admission import BATCH_TURNS_PER_SLOT
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.request import Ordering
from tts_service.text.types import TextFormat
from tts_service.tools.simulation import Call, FakeVoice, options, poisson_calls
from tts_service.tools.simulation.voices import RATE

DEFAULTS = SchedulerConfig({})


@pytest.fixture
def voice():
    """One slot has room for one listener of this voice, and not for two."""
    return FakeVoice("heavy", fixed_s=0.0, per_audio_s=0.5, chunks=(12, 16, 24))


def test_an_idle_server_admits_a_voice_slower_than_real_time():
    slow = FakeVoice("slow", fixed_s=0.1, per_audio_s=3.0)
    first, second = simulate(1, slow).run([Call(slow, 0, [5]), Call(slow, 1, [5])])
    assert (first.outcome, second.outcome) == ("finished", "OVERLOADED")


def test_a_stream_that_has_said_nothing_costs_nothing(voice):
    silent = [Call(voice, 0, [1], text_delays=[50], cancel_after=40) for _ in range(100)]
    *_, call = simulate(1, voice).run([*silent, Call(voice, 1, [20])])
    assert call.outcome == "finished"


@pytest.mark.parametrize(
    ("arrives_at", "outcome"),
    [(DEFAULTS.text_kept_s - 1, "OVERLOADED"), (DEFAULTS.text_kept_s + 1, "finished")],
)
def test_a_paused_stream_keeps_its_share_for_a_while(voice, arrives_at, outcome):
    paused = Call(voice, 0, [1, 1], text_delays=[0, 30])
    _, call = simulate(1, voice).run([paused, Call(voice, arrives_at, [20])])
    assert call.outcome == outcome


def test_a_turn_that_resumes_in_overload_is_served_as_promptly_as_a_new_one():
    voice = cpu_voice()
    simulation = simulate(2, voice)
    resumed = Call(voice, 0, [2, 0.1], text_delays=[0, 20])
    calls = simulation.run([resumed, *poisson_calls(voice, 50, 25, seed=1)])
    assert resumed.outcome == "finished"
    assert resumed.ended_at < 20.2
    assert not any(call.gaps for call in calls)


def test_a_cancel_frees_the_share_at_once(voice):
    _, call = simulate(1, voice).run(
        [Call(voice, 0, [20], cancel_after=2), Call(voice, 2.01, [20])]
    )
    assert call.outcome == "finished"


@pytest.mark.parametrize("config", [options(), options(max_lead_ms=1000)])
def test_a_client_that_stops_reading_holds_bounded_audio_and_no_share(voice, config):
    stalled = Call(voice, 0, [10] * 50, config=config, stops_reading_after=2)
    simulation = simulate(1, voice)
    _, call = simulation.run([stalled, Call(voice, 60, [20])])
    passes = [each for each in simulation.passes if stalled in each.calls]
    made = sum(
        item.size for each in passes for item in each.batch.work_items if item.kind == "chunk"
    )
    assert made / RATE - stalled.listener.received_s < DEFAULTS.max_unsent_s + 1
    assert passes[-1].started_at < 30
    assert call.outcome == "finished"


def test_ten_calls_under_one_key_are_one_listener(voice):
    calls = [
        Call(voice, 0.01 * n, [3], config=options(ordering=Ordering("k", n))) for n in range(10)
    ]
    simulate(1, voice).run(calls)
    assert {call.outcome for call in calls} == {"finished"}


def test_a_key_keeps_its_share_between_its_calls(voice):
    _, stranger, second = simulate(1, voice).run(
        [
            Call(voice, 0, [1], config=options(ordering=Ordering("k", 0))),
            Call(voice, 0.9, [0.2]),
            Call(voice, 1.0, [20], config=options(ordering=Ordering("k", 1))),
        ]
    )
    assert (stranger.outcome, second.outcome) == ("OVERLOADED", "finished")


def test_the_batch_queue_is_bounded():
    voice = cpu_voice()
    calls = [Call(voice, 0, [1], config=options(is_batch=True)) for _ in range(50)]
    simulate(1, voice).run(calls)
    assert sum(call.outcome == "finished" for call in calls) == BATCH_TURNS_PER_SLOT


def test_a_listener_of_a_clause_voice_leaves_room_for_those_of_a_light_one():
    light, heavy = cpu_voice(), FakeVoice("heavy", fixed_s=0, per_audio_s=0.7, chunks=(400,))
    calls = simulate(2, light, heavy).run([Call(heavy, 0, [4, 4]), Call(light, 0.1, [5])])
    assert {call.outcome for call in calls} == {"finished"}


def test_turns_that_are_cut_short_do_not_make_a_voice_look_dear():
    voice = cpu_voice()
    simulation = simulate(2, voice)
    simulation.run([Call(voice, n, [10], cancel_after=0.11) for n in range(60)])
    calls = simulation.run([Call(voice, 60 + n / 10, [5]) for n in range(6)])
    assert {call.outcome for call in calls} == {"finished"}


def test_a_paused_stream_under_a_key_gives_up_its_share_too(voice):
    paused = Call(voice, 0, [1, 1], text_delays=[0, 60], config=options(ordering=Ordering("k", 0)))
    _, call = simulate(1, voice).run([paused, Call(voice, 10, [20])])
    assert call.outcome == "finished"


def test_a_long_start_delay_does_not_skip_admission():
    voice, config = cpu_voice(), options(max_lead_ms=1000, start_delay_ms=40000)
    calls = simulate(1, voice).run([Call(voice, 0, [10] * 4, config=config) for _ in range(40)])
    assert 5 < sum(call.outcome == "finished" for call in calls) < 15


def test_a_full_batch_queue_takes_the_index_that_it_waits_for():
    voice = cpu_voice()
    order = [*range(1, BATCH_TURNS_PER_SLOT + 1), 0]
    calls = [
        Call(voice, 0, [1], config=options(is_batch=True, ordering=Ordering("k", index)))
        for index in order
    ]
    assert {call.outcome for call in simulate(1, voice).run(calls)} == {"finished"}


def test_replies_that_have_been_heard_out_hold_no_share():
    voice = cpu_voice()
    replies = [
        Call(voice, n / 20, [0.1], config=options(ordering=Ordering(f"k{n}", 0))) for n in range(40)
    ]
    later = [Call(voice, 2.3, [9]), Call(voice, 2.4, [9])]
    simulate(1, voice).run([*replies, *later])
    assert sum(call.outcome == "finished" for call in replies) > 20
    assert {call.outcome for call in later} == {"finished"}


@pytest.mark.parametrize("pause_s", [5, 45])
@pytest.mark.parametrize("script", ["tool call", "paused playback"])
def test_turns_that_resume_together_are_not_refused_and_have_no_gap(script, pause_s):
    voice, calls = cpu_voice(), []
    for at in (0.15 * n for n in range(75)):
        resume_s = 11.25 + pause_s - at
        if script == "tool call":
            calls.append(Call(voice, at, ["One moment.", 9, 9], text_delays=[0, resume_s]))
        else:
            config = options(max_lead_ms=1000)
            calls.append(Call(voice, at, [9, 9], config, pauses=[(0.5, resume_s)]))
    admitted = [call for call in simulate(2, voice).run(calls) if call.listener.heard]
    assert len(admitted) > 15
    assert {(call.outcome, call.gaps) for call in admitted} == {("finished", 0)}


@pytest.mark.parametrize("opening", [[], ["<speak>" + '<break time="10s"/>' * 3]])
def test_a_long_lead_does_not_hide_a_listener(opening):
    voice = FakeVoice("long", fixed_s=0.002, per_audio_s=0.16, chunks=(12, 24, 48, 96))
    config = options(text_format=TextFormat.SSML if opening else TextFormat.WRITTEN)
    sentences = [*opening, *[8] * 20, *(["</speak>"] if opening else [])]
    calls = simulate(1, voice).run([Call(voice, 5 * n, sentences, config) for n in range(24)])
    assert {(call.outcome, call.gaps) for call in calls} == {("finished", 0), ("OVERLOADED", 0)}
