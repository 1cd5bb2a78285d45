import re
from itertools import islice, pairwise
from random import Random
from statistics import fmean, stdev

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tts_service.tools.bench.plans import PlannedTurn, SessionProfile, held, poisson
from tts_service.tools.bench.texts import SENTENCE_CHARACTERS, agent_turns


def measured(plan):
    return [turn for session in plan.sessions for turn in session.turns if turn.is_measured]


def test_turns_have_one_to_four_sentences_of_one_to_four_clauses():
    turns = [re.split(r"(?<=[.?]) ", turn) for turn in islice(agent_turns(Random(0)), 200)]
    sentences = [sentence for turn in turns for sentence in turn]
    assert set(map(len, turns)) == {1, 2, 3, 4}
    assert {sentence.count(",") + 1 for sentence in sentences} == {1, 2, 3, 4}
    assert all(len(sentence) in SENTENCE_CHARACTERS for sentence in sentences)
    assert all(re.fullmatch(r"[A-Z][A-Za-z ,]+[.?]", sentence) for sentence in sentences)


def test_a_cache_would_seldom_hit():
    text = " ".join(islice(agent_turns(Random(0)), 400))
    sentences, clauses = re.split(r"[.?] ", text), re.split(r"[.?,] ", text)
    assert len(set(sentences)) > 0.99 * len(sentences)
    assert len(set(clauses)) > 0.95 * len(clauses)


def test_a_seed_fixes_the_plan():
    def plan(seed):
        return measured(poisson(agent_turns(Random(seed)), Random(seed), 2, 10))

    assert plan(1) == plan(1) != plan(2)


def test_poisson_waits_are_exponential_at_exactly_the_rate():
    turns = measured(poisson(iter(lambda: "Hi.", None), Random(0), 20, 200))
    waits = [later.at - earlier.at for earlier, later in pairwise(turns)]
    assert len(turns) == 4000
    assert (fmean(waits), stdev(waits)) == pytest.approx((0.05, 0.05), rel=0.05)


def test_bursts_keep_the_rate():
    turns = measured(poisson(iter(lambda: "Hi.", None), Random(0), 4, 10, burst=8))
    assert (len(turns), len({turn.at for turn in turns})) == (40, 5)


@pytest.mark.parametrize("duty", [0.1, 0.5, 1.0])
def test_held_sessions_keep_their_duty_from_the_start_and_never_overlap(duty):
    profile = SessionProfile(duty, characters_per_s=10, typical_characters=100)
    plan = held(iter(lambda: "a" * 100, None), Random(0), 10_000, 10, profile)
    assert len(measured(plan)) == pytest.approx(10 * profile.turns_per_s(10_000), rel=0.06)
    assert profile.turns_per_s(10_000) == pytest.approx(1000 * duty)
    pairs = [pair for session in plan.sessions for pair in pairwise(session.turns)]
    assert all(later.at >= earlier.at + 10 for earlier, later in pairs)


@pytest.mark.parametrize(
    ("text", "offset", "tokens_before"),
    [
        ("Yes, it is. Go on", 0, 1),
        ("Yes, it is. Go on", 4, 4),
        ("Yes, it is. Go on", 11, 6),
        ("It is 3.5 now.", 0, 6),
        ("Wait... so", 5, 4),
    ],
)
def test_text_is_speakable_at_the_end_of_its_clause(text, offset, tokens_before):
    assert PlannedTurn(text, tokens_per_s=10).speakable_at(offset) == pytest.approx(
        tokens_before / 10
    )
    assert PlannedTurn(text).speakable_at(offset) == 0


@given(st.text(min_size=1))
def test_tokens_join_to_the_text(text):
    assert "".join(PlannedTurn(text, tokens_per_s=50).tokens) == text
