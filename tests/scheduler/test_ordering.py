"""Calls that share an ordering key."""

import itertools

import pytest

from tests.support.machines import (
    cpu_voice,
    simulate,
)
from tts_service.errors import TurnError
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.ordering import KEY_LIFETIME_S, OrderingKeys
from tts_service.scheduler.request import Ordering
from tts_service.tools.simulation import Call, FakeVoice, options
from tts_service.tools.simulation.voices import FAULTY

VOICE = cpu_voice()
MISSING_WAIT_S = SchedulerConfig({}).missing_index_wait_s


def call(index, at, seconds=2, voice=VOICE, variant="", **how):
    config = options(ordering=Ordering("reply", index), variant=variant)
    return Call(voice, at, [seconds], config, **how)


@pytest.mark.parametrize("arrival", list(itertools.permutations([0, 0.2, 0.4])))
def test_calls_are_answered_by_index_whatever_order_they_arrive_in(arrival):
    calls = simulate(2, VOICE).run([call(n, at, seconds=9 - 4 * n) for n, at in enumerate(arrival)])
    assert {each.outcome for each in calls} == {"finished"}
    assert all(a.ended_at <= b.first_audio_at for a, b in itertools.pairwise(calls))


def test_a_later_index_is_synthesized_while_it_waits():
    first, second = simulate(2, VOICE).run([call(0, 0, seconds=9), call(1, 0)])
    assert second.ended_at == first.ended_at


@pytest.mark.parametrize("how", [{"cancel_after": 0.1}, {"variant": FAULTY}])
def test_a_cancelled_or_failed_index_releases_the_next_and_is_used_up(how):
    _, second, again = simulate(2, VOICE).run(
        [call(0, 0, seconds=9, **how), call(1, 0), call(0, 1)]
    )
    assert (second.outcome, again.outcome) == ("finished", "INDEX_REPEATED")


def test_a_cancelled_index_does_not_let_the_next_overtake_an_earlier_one():
    first, _, third = simulate(2, VOICE).run(
        [call(0, 0, seconds=20), call(1, 0, cancel_after=0.01), call(2, 0)]
    )
    assert first.ended_at <= third.first_audio_at


def test_a_refused_index_can_be_retried():
    slow = FakeVoice("slow", fixed_s=0, per_audio_s=1.0)
    _, refused, retried = simulate(1, slow).run(
        [Call(slow, 0, [3]), call(0, 1, voice=slow), call(0, 5, voice=slow)]
    )
    assert (refused.outcome, retried.outcome) == ("OVERLOADED", "finished")


def test_a_missing_index_is_named_after_a_bounded_wait():
    _, waiting = simulate(2, VOICE).run([call(0, 0), call(2, 0)])
    assert waiting.outcome == "INDEX_MISSING"
    assert "index 1 " in str(waiting.error)
    assert MISSING_WAIT_S < waiting.ended_at < MISSING_WAIT_S + 1


def test_an_index_that_is_here_but_slow_is_not_missing():
    _, waiting = simulate(2, VOICE).run([call(0, 0, text_delays=[3 * MISSING_WAIT_S]), call(1, 0)])
    assert waiting.outcome == "finished"


def test_a_repeated_index_is_refused_and_does_not_harm_the_first():
    first, repeated = simulate(2, VOICE).run([call(0, 0), call(0, 0.01)])
    assert (first.outcome, repeated.outcome) == ("finished", "INDEX_REPEATED")


def test_a_key_expires():
    _, later = simulate(2, VOICE).run([call(0, 0), call(0, KEY_LIFETIME_S + 1)])
    assert later.outcome == "finished"


def test_an_index_far_ahead_is_over_the_limit():
    (far,) = simulate(2, VOICE).run([call(4_000_000_000, 0)])
    assert far.outcome == "OVER_LIMIT"


def test_one_callers_flood_of_keys_leaves_anothers_alone():
    keys = OrderingKeys(max_keys=4)
    quiet = keys.session_for(Ordering("reply", 0, owner="quiet"), now=0)
    for n in range(20):
        keys.session_for(Ordering(f"reply {n}", 0, owner="busy"), now=1)
    assert len(keys) == 4
    assert keys.session_for(Ordering("reply", 1, owner="quiet"), now=2) is quiet


def test_the_number_of_keys_is_bounded_and_live_ones_are_kept():
    keys = OrderingKeys(max_keys=3)
    live = keys.session_for(Ordering("live", 0), now=0)
    live.requests[0] = object()
    for n in range(10):
        keys.session_for(Ordering(f"idle {n}", 0), now=1)
    assert len(keys) == 3
    assert keys.session_for(Ordering("live", 1), now=2) is live

    for name in "ab":
        keys.session_for(Ordering(name, 0), now=3).requests[0] = object()
    with pytest.raises(TurnError, match="ordering keys are in use"):
        keys.session_for(Ordering("c", 0), now=4)
