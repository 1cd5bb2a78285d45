"""A turn's transitions, one poll at a time, against the real scheduler."""

import math

import pytest

from tests.support.machines import cpu_voice
from tts_service.errors import TurnError
from tts_service.limits import Limits
from tts_service.pipeline.cache import SegmentCache
from tts_service.pipeline.state import (
    ADMISSION_WAIT_S,
    MAX_IN_SYNTHESIS,
    MAX_QUEUED,
    Finish,
    Phase,
    Speak,
    Start,
    TurnState,
    Wait,
)
from tts_service.scheduler.config import SchedulerConfig
from tts_service.scheduler.request import Ordering
from tts_service.scheduler.scheduler import Scheduler
from tts_service.tools.simulation import options
from tts_service.tools.simulation.voices import RATE

SENTENCE = "The ferry leaves the harbor at noon and we must be there before that. "
LIMITS = Limits()


class Replica:
    """A scheduler whose passes run only when a test says so."""

    def __init__(self, voice=None, **settings):
        self.voice, self.cache = voice or cpu_voice(), SegmentCache(2**20)
        self.scheduler = Scheduler(SchedulerConfig({"cpu": 1}, **settings), lambda urgent: None)

    def turn(self, text="", end=False, now=0, **config):
        parts = options(**config), self.voice, self.scheduler, self.cache, LIMITS
        turn = TurnState(*parts, wake=lambda: None, stopwatch=lambda: 0, now=now)
        if text:
            turn.on_text(text, now)
        if end:
            turn.on_end()
        return turn

    def run_pass(self, now=0):
        batches = self.scheduler.schedule(now)
        for batch in batches:
            self.scheduler.finish(batch, self.voice.advance(batch.jobs), now - 0.001, now)
        return bool(batches)

    def play(self, turn, now=0):
        """Runs passes and polls until the turn finishes or waits for something else."""
        taken = actions(turn, now)
        while isinstance(taken[-1], Wait) and self.run_pass(now):
            taken[-1:] = actions(turn, now)
        return taken


def actions(turn, now=0):
    taken = [turn.poll(now)]
    while not isinstance(taken[-1], Wait | Finish):
        taken.append(turn.poll(now))
    return taken


def names(taken):
    return " ".join(type(action).__name__ for action in taken)


def spoken_s(taken):
    return sum(len(action.samples) for action in taken if isinstance(action, Speak)) / RATE


@pytest.fixture
def replica():
    return Replica()


@pytest.fixture
def full():
    """A replica with a turn in progress, and no room for another."""
    replica = Replica(utilization=0.0)
    replica.play(replica.turn(SENTENCE * 2, max_lead_ms=1000))
    replica.play(first := replica.turn("Hi.", end=True, is_batch=True))
    first.close(0)
    return replica


def test_the_actions_of_a_whole_turn(replica):
    turn = replica.turn("Go")
    turn.on_flush(0)
    turn.on_text(" home.", 0)
    turn.on_end()
    assert names(replica.play(turn)) == (
        "Start Announce Speak Speak Retire Flush Announce Speak Speak Retire Finish"
    )
    assert turn.close(0) == turn.close(0) == []


def test_a_first_token_is_admitted_after_a_short_wait_but_starts_nothing(replica):
    turn = replica.turn("I", now=5)
    assert (turn.poll(5), turn.phase) == (Wait(5 + ADMISSION_WAIT_S), Phase.OPENING)
    assert (turn.poll(5 + ADMISSION_WAIT_S), turn.phase) == (Wait(5.5), Phase.ADMITTED)


@pytest.mark.parametrize("opening", ["", " "])
def test_a_blank_does_not_ask_for_admission(replica, opening):
    turn = replica.turn(opening)
    assert (names(actions(turn, 10)), turn.phase) == ("Wait", Phase.OPENING)


def test_a_text_whose_end_is_right_behind_it_is_judged_whole(full):
    cached = full.turn("Hi")
    cached.poll(0)
    cached.on_text(".", 0.01)
    cached.on_end()
    assert cached.poll(0.01) == Start()

    with pytest.raises(TurnError, match="at capacity"):
        full.turn("Hi").poll(ADMISSION_WAIT_S)


def test_a_refused_turn_leaves_its_index_free_and_its_job_closed(full):
    refused = full.turn("Hello.", end=True, ordering=Ordering("k", 0))
    with pytest.raises(TurnError, match="at capacity"):
        refused.poll(0)
    refused.close(0)
    assert full.voice.jobs[-1].closes == 1
    assert full.turn(ordering=Ordering("k", 0)).request.is_head


def test_one_segment_is_made_until_the_first_audio_and_then_several(replica):
    turn = replica.turn("".join(f"{n}: {SENTENCE}" for n in range(9)), end=True)
    while not spoken_s(actions(turn)):
        assert turn.request.in_synthesis == 1
        replica.run_pass()
    assert turn.request.in_synthesis == MAX_IN_SYNTHESIS


def test_a_voice_that_renders_whole_has_several_in_synthesis_from_the_start():
    replica = Replica(cpu_voice(takes_clauses=True, renders_whole=True))
    turn = replica.turn("If you can wait, we will call you, and that is all, or so we hope.", True)
    turn.poll(0)
    queued = [segment.source.text for segment in turn.request.segments]
    assert queued == ["If you can wait,", "we will call you,", "and that is all,"]


def test_a_turn_behind_another_is_made_up_to_a_bound_and_starts_when_that_one_closes(replica):
    first = replica.turn(ordering=Ordering("k", 0))
    second = replica.turn("Go home. " * 20, end=True, ordering=Ordering("k", 1))
    assert replica.play(second) == [Wait(math.inf)]
    assert [segment.is_complete for segment in second.request.segments] == [True] * MAX_QUEUED
    first.close(1)
    assert second.poll(1) == Start()


def test_max_lead_holds_audio_until_the_listener_has_played_some(replica):
    turn = replica.turn(SENTENCE, end=True, max_lead_ms=1000)
    taken = replica.play(turn)
    assert 1 < spoken_s(taken) <= 1.5
    turn.on_playback(0, paused=True, now=0)
    assert replica.play(turn, now=30) == [Wait(LIMITS.stall_s)]
    turn.on_playback(1, paused=True, now=30)
    assert 2 < spoken_s(taken + replica.play(turn, now=30)) <= 2.5


def test_max_lead_holds_cached_audio_on_a_timer(replica):
    replica.play(replica.turn(SENTENCE, end=True))
    turn = replica.turn(SENTENCE, end=True, max_lead_ms=1000)
    *taken, wait = actions(turn)
    assert (spoken_s(taken), wait) == (1.5, Wait(0.5))
    assert spoken_s(actions(turn, 0.5)) == 0.5


def test_a_paused_turn_stalls_and_repeating_a_report_does_not_prevent_it(replica):
    turn = replica.turn(SENTENCE, end=True, max_lead_ms=1000)
    replica.play(turn)
    turn.on_playback(0.1, paused=True, now=1)
    turn.on_playback(0.1, paused=True, now=LIMITS.stall_s)
    with pytest.raises(TurnError, match="stood still"):
        turn.poll(1 + LIMITS.stall_s)


def test_the_idle_limit_counts_from_the_end_of_what_there_is_to_hear(replica):
    turn = replica.turn(SENTENCE)
    turn.on_flush(0)
    *taken, wait = replica.play(turn)
    assert wait.until == pytest.approx(spoken_s(taken) + LIMITS.idle_s)
    with pytest.raises(TurnError, match="no text came"):
        turn.poll(wait.until)


def test_an_error_is_raised_by_the_next_poll_and_close_returns_what_was_cut_off(replica):
    turn = replica.turn(SENTENCE, end=True, max_lead_ms=100)
    sent_s = spoken_s(replica.play(turn))
    turn.on_error(ValueError("bad message"))
    with pytest.raises(ValueError, match="bad message"):
        turn.poll(0)
    (cut_off,) = turn.close(0)
    assert cut_off.audio_s == sent_s > 0
    assert replica.cache.size == 0
