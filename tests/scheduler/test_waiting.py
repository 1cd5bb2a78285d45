"""Turns that wait for room, and work that nobody listens to, on the simulated clock."""

import pytest

from tests.support.machines import cpu_voice, simulate
from tts_service.audio.types import Encoding
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.room import MAX_WAITING, SOONEST_RETRY_S
from tts_service.tools.simulation import Call, FakeVoice, Simulation, options
from tts_service.tools.simulation.simulation import MP3_COST


@pytest.fixture
def heavy():
    """One slot has room for one listener of this voice, and not for two."""
    return FakeVoice("heavy", fixed_s=0.0, per_audio_s=0.5, chunks=(12, 16, 24))


def unary(voice, at, seconds, **changes):
    characters = round(sum(seconds) / 0.07)
    config = options(**{"unary_characters": characters, "max_wait_ms": 10_000, **changes})
    return Call(voice, at, seconds, config)


def outcomes(calls):
    return [call.outcome for call in calls]


@pytest.mark.parametrize(("max_wait_ms", "are_all_spoken"), [(10_000, True), (0, False)])
def test_a_burst_of_unary_calls_is_served_if_it_may_wait(max_wait_ms, are_all_spoken):
    voice = cpu_voice()
    calls = [unary(voice, 0, [3.5], max_wait_ms=max_wait_ms) for _ in range(50)]
    assert (set(outcomes(simulate(2, voice).run(calls))) == {"finished"}) == are_all_spoken


def test_waiting_turns_start_in_order_and_have_no_gap(heavy):
    calls = [Call(heavy, n / 10, [8], options(max_wait_ms=60_000)) for n in range(6)]
    simulate(1, heavy).run(calls)
    assert sorted(calls, key=lambda call: call.first_audio_at) == calls
    assert [(call.outcome, call.gaps) for call in calls] == [("finished", 0)] * 6


@pytest.mark.parametrize(
    ("changes", "refused_after_s"),
    [({"max_wait_ms": 2_000}, 2.0), ({"max_wait_ms": 60_000, "timeout_s": 3.0}, 2.9)],
)
def test_a_wait_ends_at_its_limit_or_just_before_the_deadline(heavy, changes, refused_after_s):
    calls = [Call(heavy, 0, [10] * 9), Call(heavy, 1, [10] * 9, options(**changes))]
    _, call = simulate(1, heavy).run(calls)
    assert (call.outcome, call.error.rule) == ("OVERLOADED", "capacity")
    assert call.ended_at - call.at == pytest.approx(refused_after_s, abs=0.01)


def test_a_turn_that_is_cancelled_while_it_waits_holds_up_nobody(heavy):
    patient = options(max_wait_ms=60_000)
    calls = [Call(heavy, 0, [10] * 2), Call(heavy, 1, [20], patient, cancel_after=1)]
    simulation = simulate(1, heavy)
    simulation.run([*calls, last := Call(heavy, 1.5, [20], patient)])
    assert (calls[1].outcome, last.outcome) == ("cancelled", "finished")
    assert not simulation.scheduler.devices["cpu"].waiting


def test_the_queue_is_bounded_and_the_retry_delay_follows_the_backlog(heavy):
    def refusals(waiting):
        config = options(max_wait_ms=5_000)
        calls = [Call(heavy, 0, [10] * 9), *(Call(heavy, 1, [9], config) for _ in range(waiting))]
        simulate(1, heavy).run([*calls, last := Call(heavy, 2, [20])])
        return [call.error.rule for call in calls if call.error], last.error.retry_after_s

    (_, short_s), (_, longer_s), (rules, _) = map(refusals, (0, 3, MAX_WAITING + 5))
    assert SOONEST_RETRY_S < short_s < longer_s - 10
    assert rules.count("queue_full") == 5


def test_callers_with_one_uncached_greeting_share_its_making():
    voice = cpu_voice()
    simulation = Simulation(SchedulerConfig({"cpu": 2}), voice, cache_bytes=2**20)
    voice.jobs.clear()
    greeting = "Thank you for calling us today and welcome to the harbor help line."
    calls = simulation.run([Call(voice, n / 1000, [greeting]) for n in range(50)])
    assert {(call.outcome, call.gaps, call.listener.received_s) for call in calls} == {
        ("finished", 0, calls[0].listener.received_s)
    }
    assert [(job.closes, job.was_misused) for job in voice.jobs] == [(1, False)]


def test_equal_segments_of_two_keys_are_not_shared():
    voice = cpu_voice()
    simulation = Simulation(SchedulerConfig({"cpu": 2}), voice, cache_bytes=2**20)
    voice.jobs.clear()
    simulation.run([Call(voice, 0, ["Hello there."], options(owner=owner)) for owner in "ab"])
    assert len(voice.jobs) == 2


def test_a_shared_segment_outlives_the_turn_that_began_it():
    voice, text = cpu_voice(), "Thank you for calling us today and welcome to the harbor help line."
    simulation = Simulation(SchedulerConfig({"cpu": 1}), voice, cache_bytes=2**20)
    _, call = simulation.run([Call(voice, 0, [text], cancel_after=0.1), Call(voice, 0.05, [text])])
    assert (call.outcome, call.gaps) == ("finished", 0)


@pytest.mark.parametrize("seconds", [[4], [7] * 10], ids=["short", "long"])
def test_one_keys_bulk_work_does_not_crowd_out_anothers_turns(seconds):
    voice = cpu_voice()
    bulk = [unary(voice, n // 32 * 2, seconds, owner="bulk") for n in range(32 * 10)]
    turns = [Call(voice, 1 + n / 4, [2], options(owner="agent")) for n in range(80)]
    simulate(2, voice).run([*bulk, *turns])
    assert {(call.outcome, call.gaps) for call in turns} == {("finished", 0)}
    assert "finished" in outcomes(bulk)


def test_a_queue_of_downloads_leaves_room_for_streams_under_the_same_key():
    voice, patient = cpu_voice(), options(max_wait_ms=10_000)
    downloads = [Call(voice, n / 10, [5], patient) for n in range(200)]
    turns = [Call(voice, 2 + n / 2, [2]) for n in range(36)]
    simulate(2, voice).run([*downloads, *turns])
    assert outcomes(turns).count("finished") >= 30
    assert 100 < outcomes(downloads).count("finished") < len(downloads)
    assert not any(call.gaps for call in downloads + turns)


def test_long_calls_finish_in_order_and_the_rest_are_refused_at_once():
    voice = cpu_voice()
    calls = [unary(voice, n / 100, [7] * 30, timeout_s=60.0) for n in range(16)]
    simulate(2, voice).run(calls)
    finished = [call for call in calls if call.outcome == "finished"]
    assert len(finished) >= 6
    assert sorted(finished, key=lambda call: call.ended_at) == finished == calls[: len(finished)]
    for call in calls[len(finished) :]:
        assert (call.error.rule, call.ended_at) == ("deadline", call.at)


@pytest.mark.parametrize("owners", ["ab", "abcd"])
def test_a_deadline_allows_for_the_share_of_other_keys(owners):
    voice = cpu_voice()
    calls = [
        unary(voice, n / 100, [7] * 10, timeout_s=20.0, owner=owners[n % len(owners)])
        for n in range(16)
    ]
    simulate(2, voice).run(calls)
    assert set(outcomes(calls)) == {"finished", "OVERLOADED"}
    assert outcomes(calls).count("finished") >= 5


def test_another_keys_backlog_does_not_refuse_a_call_that_its_own_share_would_finish():
    voice = cpu_voice()
    backlog = [unary(voice, 0, [7] * 10, owner="bulk") for _ in range(10)]
    *_, call = simulate(2, voice).run([*backlog, unary(voice, 1, [7] * 10, timeout_s=10.0)])
    assert call.outcome == "finished"


def test_downloads_of_a_cached_prompt_give_paced_listeners_no_gap():
    voice = cpu_voice()
    simulation = Simulation(SchedulerConfig({"cpu": 1}), voice, cache_bytes=2**20)
    prompt = ["Please hold the line and we will be with you as soon as we can."] * 4
    mp3 = options(encoding=Encoding.MP3, max_wait_ms=60_000)
    listeners = [Call(voice, 10 + n / 5, [7] * 3, options(max_lead_ms=500)) for n in range(4)]
    downloads = [Call(voice, 12, prompt, mp3) for _ in range(50)]
    simulation.run([Call(voice, 0, prompt), *listeners, *downloads])
    assert {(call.outcome, call.gaps) for call in listeners + downloads} == {("finished", 0)}
    # The simulation would encode them all at once, if they did not have to share the slot.
    encoding_s = MP3_COST * sum(call.listener.received_s for call in downloads)
    assert max(call.ended_at for call in downloads) > 12 + encoding_s
