"""What a listener hears, on timelines small enough to work out by hand."""

from array import array

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tts_service.tools.bench.timeline import (
    BUFFER_S,
    ClientOutcome,
    ReceivedChunk,
    Timeline,
    leading_silence,
    listen,
)


def hear(*chunks, **timeline):
    return listen(
        Timeline(ClientOutcome.SPOKEN, [ReceivedChunk(*chunk) for chunk in chunks], 9.0, **timeline)
    )


def test_a_stream_that_keeps_ahead_sounds_with_its_first_chunk():
    heard = hear((0.05, 0.1), (0.1, 0.3), (0.3, 1.0))
    assert (heard.first_byte_s, heard.first_sound_s, heard.jitter_s) == (0.05, 0.05, 0)
    assert heard.enough_audio_s == 0.3
    assert heard.audio_s == pytest.approx(1.4)
    assert not heard.gaps_s


def test_a_token_first_chunk_earns_nothing():
    heard = hear((0.01, 0.02), (0.5, 3.0))
    assert heard.first_byte_s == 0.01
    assert heard.first_sound_s == pytest.approx(0.48)
    assert heard.jitter_s == pytest.approx(0.47)
    assert heard.gaps_s == pytest.approx([0.43])


def test_leading_silence_delays_the_sound_but_not_the_byte():
    heard = hear((0.1, 2.0), leading_silence_s=0.06)
    assert (heard.first_byte_s, heard.first_sound_s) == pytest.approx((0.1, 0.16))


@pytest.mark.parametrize(("arrived", "gaps"), [(1.039, []), (1.05, [0.01])])
def test_the_buffer_hides_40_ms_and_no_more(arrived, gaps):
    heard = hear((0.0, 1.0), (arrived, 1.0))
    assert heard.gaps_s == pytest.approx(gaps)
    assert heard.first_sound_s == pytest.approx(arrived - 1)


def test_each_gap_counts_from_where_playback_resumed():
    assert hear((0.0, 1.0), (2.0, 1.0), (3.03, 1.0), (5.0, 1.0)).gaps_s == pytest.approx(
        [0.96, 0.96]
    )


def test_a_gap_that_is_still_open_when_the_listener_hangs_up_counts():
    assert hear((0.0, 1.0), (2.0, 0.0)).gaps_s == pytest.approx([0.96])


def test_a_short_turn_has_enough_audio_when_it_has_all_of_it():
    assert hear((0.1, 0.1), (0.15, 0.1)).enough_audio_s == 0.15


def test_waiting_for_text_is_neither_a_gap_nor_a_later_first_sound():
    heard = hear((0.1, 1.0), (3.1, 1.0, 3.0))
    assert heard.first_sound_s == 0.1
    assert not heard.gaps_s
    assert heard.text_silences_s == pytest.approx([1.96])


def test_late_text_excuses_only_a_quarter_second_of_the_server():
    heard = hear((0.1, 1.0), (4.0, 1.0, 3.0))
    assert heard.text_silences_s == pytest.approx([2.11])
    assert heard.gaps_s == pytest.approx([0.75])


def test_text_that_came_in_good_time_excuses_nothing():
    heard = hear((0.1, 1.0), (2.0, 1.0, 0.5))
    assert heard.first_sound_s == pytest.approx(1.0)
    assert heard.gaps_s == pytest.approx([0.86])
    assert not heard.text_silences_s


@pytest.mark.parametrize(("speakable_at", "first_sound"), [(0.2, 0.1), (0.5, 0.0)])
def test_latency_counts_from_the_first_clause(speakable_at, first_sound):
    assert hear((0.3, 1.0), speakable_at=speakable_at).first_sound_s == pytest.approx(first_sound)


@given(st.lists(st.tuples(st.integers(0, 64), st.integers(1, 64)), min_size=1))
def test_there_is_a_gap_exactly_when_jitter_outgrows_the_buffer(steps):
    arrived, chunks = 0.0, []
    for wait, length in steps:
        arrived += wait / 64
        chunks.append((arrived, length / 64))
    heard = hear(*chunks)
    assert bool(heard.gaps_s) == (heard.jitter_s > BUFFER_S)


@pytest.mark.parametrize("gain", [1, 6])
def test_leading_silence_ignores_hiss_at_any_gain(gain):
    samples = array("h", [gain * s for s in [20, -20] * 400 + [5000, -5000] * 400])
    assert leading_silence(samples.tobytes() + b"\0", 8000) == 0.1


def test_audio_with_no_sound_is_all_leading_silence():
    assert leading_silence(bytes(16_000), 8000) == 1.0
