"""The simulation's listener, on whose word every promise about gaps rests."""

import math
from random import Random

import numpy as np
import pytest

from tests.support.machines import cpu_voice, simulate
from tts_service.tools.simulation import Call, FakeVoice, Listener
from tts_service.tools.simulation.calls import sentence
from tts_service.tools.simulation.voices import RATE

A_SECOND = np.zeros(RATE, np.float32)


@pytest.mark.parametrize(
    ("arrives_at", "written_at", "gaps"), [(1.03, 0, 0), (1.05, 0, 1), (1.05, 1, 0)]
)
def test_late_audio_is_a_gap_unless_its_text_was_late(arrives_at, written_at, gaps):
    listener = Listener()
    listener.receive(A_SECOND, -math.inf, now=0)
    listener.receive(A_SECOND, written_at, now=arrives_at)
    assert listener.gaps == gaps


def test_a_paused_listener_plays_nothing():
    listener = Listener()
    listener.receive(A_SECOND, -math.inf, now=0)
    listener.set_paused(True, now=0.54)
    listener.receive(A_SECOND, -math.inf, now=5)
    listener.set_paused(False, now=10)
    assert (listener.gaps, listener.played_s(11)) == (0, pytest.approx(1.5))


def test_a_voice_slower_than_real_time_is_heard_with_gaps():
    slow = FakeVoice("slow", fixed_s=0, per_audio_s=1.5)
    (call,) = simulate(1, slow).run([Call(slow, 0, [5])])
    assert call.gaps > 3


@pytest.mark.parametrize("seconds", [0.21, 1, 4.5, 10])
def test_a_made_up_sentence_is_one_segment_of_the_length_asked_for(seconds):
    voice, text = cpu_voice(), sentence(seconds, Random(0))
    (call,) = simulate(1, voice).run([Call(voice, 0, [text, text])])
    assert [segment.audio_s for segment in call.segments] == [pytest.approx(seconds, abs=0.04)] * 2
