"""The scheduler's promises under load, on the simulated clock."""

from dataclasses import replace

import pytest

from tests.support.machines import (
    cpu_voice,
    gpu_voice,
    long_voice,
    most_at_once,
    p95,
    simulate,
)
from tts_service.pipeline.state import ADMISSION_WAIT_S
from tts_service.scheduler.edf import BATCH_SHARE
from tts_service.tools.simulation import Call, FakeVoice, options, poisson_calls
from tts_service.tools.simulation.voices import RATE

CPU_CAPACITY = 2 / 0.084
GPU_CAPACITY = 400


def audio_made(simulation, until):
    done = (each.batch for each in simulation.passes if each.ended_at <= until)
    return (
        sum(item.size for batch in done for item in batch.work_items if item.kind == "chunk") / RATE
    )


def admitted(calls):
    return [call for call in calls if call.outcome != "OVERLOADED"]


@pytest.mark.parametrize("seed", [1, 2])
def test_at_70_percent_nobody_is_refused_or_hears_a_gap(seed):
    voice = cpu_voice()
    calls = poisson_calls(voice, 0.7 * CPU_CAPACITY, 120, seed, paced_share=0.5)
    simulate(2, voice).run(calls)
    assert {(call.outcome, call.gaps) for call in calls} == {("finished", 0)}
    assert p95(call.first_audio_s for call in calls) < 0.15


@pytest.mark.parametrize("seed", [1, 2])
def test_at_twice_the_capacity_the_admitted_do_not_notice(seed):
    voice = cpu_voice()
    simulation = simulate(2, voice)
    book = Call(voice, 0, [8] * 30)
    calls = simulation.run(
        [book, *poisson_calls(voice, 2 * CPU_CAPACITY, 60, seed, paced_share=0.5)]
    )

    refused = [call for call in calls if call.outcome == "OVERLOADED"]
    assert len(refused) > len(calls) / 4
    assert all(call.ended_at == call.at and call.error.retry_after_s > 0 for call in refused)
    assert book.outcome == "finished"
    assert not any(call.gaps for call in calls)
    assert p95(call.first_audio_s for call in admitted(calls)) < 0.2
    assert audio_made(simulation, until=60) > 0.9 * 60 * CPU_CAPACITY


def test_a_burst_is_cut_where_first_sound_would_be_far_too_late():
    voice = cpu_voice()
    calls = simulate(2, voice).run([Call(voice, 0, [9, 5]) for _ in range(40)])
    assert 5 < len(admitted(calls)) < 16
    assert not any(call.gaps for call in calls)
    assert max(call.first_audio_s for call in admitted(calls)) < 0.8


def test_a_gpu_batches_its_way_to_a_load_that_single_passes_could_not_carry():
    voice = gpu_voice()
    unbatched_capacity = 0.64 / (0.008 + 0.64 * 0.002)
    assert 3 * unbatched_capacity < 0.7 * GPU_CAPACITY
    calls = simulate(1, voice).run(poisson_calls(voice, 0.7 * GPU_CAPACITY, 10, seed=1))
    assert {(call.outcome, call.gaps) for call in calls} == {("finished", 0)}
    assert p95(call.first_audio_s for call in calls) < 0.12


def test_a_lone_turn_never_waits_for_a_batch_to_fill():
    voice = gpu_voice()
    (call,) = simulate(1, voice).run([Call(voice, 0, [3])])
    assert call.first_audio_s < 2.5 * voice.fixed_s


def test_a_long_document_does_not_hold_up_a_short_reply():
    voice = cpu_voice()
    (alone,) = simulate(1, voice).run([Call(voice, 0, [2])])
    _, reply = simulate(1, voice).run([Call(voice, 0, [3] * 100), Call(voice, 5, [2])])
    one_work_item = 0.06
    assert reply.first_audio_s < alone.first_audio_s + one_work_item
    assert reply.ended_at - reply.at < alone.ended_at + one_work_item


def test_one_turn_uses_several_slots():
    voice = cpu_voice()
    (on_one,) = simulate(1, voice).run([Call(voice, 0, [5] * 8)])
    (on_two,) = simulate(2, voice).run([Call(voice, 0, [5] * 8)])
    assert on_two.ended_at < 0.6 * on_one.ended_at


@pytest.mark.parametrize("slots", [2, 3])
def test_long_work_items_leave_a_slot_to_listeners_who_need_short_ones(slots):
    short, long = cpu_voice(), long_voice()
    listener = Call(short, 0, [5] * 6, config=options(max_lead_ms=200))
    heavy = [Call(long, 0.5 + n, [6] * 4) for n in range(slots - 1)]
    simulate(slots, short, long).run([listener, *heavy])
    assert listener.gaps == 0
    assert {call.outcome for call in heavy} == {"finished"}


def test_long_work_items_take_every_slot_when_nobody_else_needs_one():
    short, long = cpu_voice(), long_voice()
    simulation = simulate(2, short, long)
    simulation.run([Call(long, 0, [4, 4, 4])])
    assert most_at_once(simulation.passes) == 2


def test_on_one_slot_a_long_work_item_waits_until_listeners_can_sit_it_out():
    short, long = cpu_voice(), long_voice()
    simulation = simulate(1, short, long, first_audio_s=0.5)
    listener, heavy = simulation.run([Call(short, 0, [8, 8]), Call(long, 0.1, [4])])
    assert (listener.gaps, heavy.outcome) == (0, "finished")


def test_batch_work_yields_to_a_listener_however_far_ahead():
    voice = cpu_voice()
    (alone,) = simulate(1, voice).run([Call(voice, 0, [6] * 5)])
    batch = Call(voice, 0, [6] * 50, config=options(is_batch=True))
    _, call = simulate(1, voice).run([batch, Call(voice, 1, [6] * 5)])
    assert call.ended_at - call.at < 1.15 * alone.ended_at
    assert batch.outcome == "finished"


def test_batch_work_keeps_its_share_in_overload():
    voice = cpu_voice()
    simulation = simulate(2, voice)
    batch = Call(voice, 0, [6] * 100, config=options(is_batch=True))
    calls = simulation.run([batch, *poisson_calls(voice, 2 * CPU_CAPACITY, 40, seed=3)], until=40)
    served = sum(
        each.ended_at - each.started_at for each in simulation.passes if batch in each.calls
    )
    assert 0.9 * BATCH_SHARE < served / (2 * 40) < 2.5 * BATCH_SHARE
    assert not any(call.gaps for call in calls[1:])


def test_a_batch_turn_is_not_stuck_behind_another_keys():
    voice = cpu_voice()
    book, note = (options(is_batch=True, owner=owner) for owner in ("books", "notes"))
    _, short = simulate(1, voice).run([Call(voice, 0, [6] * 50, book), Call(voice, 1, [2], note)])
    assert short.ended_at < 2


def test_only_a_first_sound_borrows_a_slot_and_only_one_that_is_spare():
    voice = cpu_voice()
    voice.info = replace(voice.info, max_threads=2)
    simulation = simulate(2, voice)
    simulation.run([Call(voice, 0, [3, 3]), Call(voice, 0.1, [3])])
    assert [each.batch.threads for each in simulation.passes[:2]] == [2, 2]
    assert {each.batch.threads for each in simulation.passes[2:]} == {1}


def test_text_that_comes_a_word_at_a_time_is_refused_early_or_heard_without_a_gap():
    voice = cpu_voice()
    calls = poisson_calls(voice, 2 * CPU_CAPACITY, 20, seed=1)
    for call in calls:
        call.word_delay = 0.02
    simulate(2, voice).run(calls)
    waits = [call.ended_at - call.at for call in calls if call.outcome == "OVERLOADED"]
    assert waits
    assert waits == [pytest.approx(ADMISSION_WAIT_S, abs=1e-4)] * len(waits)
    assert {(call.outcome, call.gaps) for call in admitted(calls)} == {("finished", 0)}


def test_a_voice_that_takes_clauses_speaks_sooner_and_without_a_gap():
    text = "If you can wait a while, we will call you back this morning, and then it is done."

    def hear(**info):
        voice = FakeVoice("whole", fixed_s=0.02, per_audio_s=0.4, chunks=(10_000,), **info)
        (call,) = simulate(2, voice).run([Call(voice, 0, [text, text])])
        return call

    by_sentence, by_clause = hear(), hear(takes_clauses=True, renders_whole=True)
    assert (len(by_clause.segments), by_clause.gaps) == (6, 0)
    assert by_clause.first_audio_s < 0.5 * by_sentence.first_audio_s


def test_a_crowd_of_paced_listeners_shares_passes_and_is_still_held_to_the_capacity():
    voice = FakeVoice("gpu", 0.001, 0.004, chunks=(37, 74), max_batch=64, model="gpu")
    simulation = simulate(1, voice)
    paced = options(max_lead_ms=1000)
    calls = simulation.run([Call(voice, n / 50, [5, 5], paced) for n in range(300)])
    assert 130 < len(admitted(calls)) < 220
    assert not any(call.gaps for call in calls)
    steady = [len(each.calls) for each in simulation.passes if 7 < each.started_at < 9]
    assert sum(steady) / len(steady) > 5


def test_a_burst_into_a_crowd_is_held_to_the_capacity():
    voice = FakeVoice("gpu", 0.001, 0.004, chunks=(37, 74), max_batch=64, model="gpu")
    paced = options(max_lead_ms=1000)
    arrivals = [n / 50 for n in range(110)] + [3 + n / 400 for n in range(150)]
    calls = simulate(1, voice).run([Call(voice, at, [5, 5], paced) for at in arrivals])
    assert 115 < len(admitted(calls)) < 160
    assert not any(call.gaps for call in calls)
