"""The jitter buffer's rules, in simulated time."""

from array import array

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from onset._jitter import JitterBuffer, PrebufferPolicy

RATE = 1000  # One sample is one millisecond.


def tone(ms):
    return array("h", [1000] * ms).tobytes()


def sounding(buffer, ms):
    return sum(map(bool, array("h", buffer.pull(ms))))


def buffer_of(*segment_ends_ms, gaps=0, **options):
    prebuffer = PrebufferPolicy()
    for _ in range(gaps):
        prebuffer.gap()
    buffer = JitterBuffer(RATE, prebuffer, **options)
    for end_ms in segment_ends_ms:
        buffer.announce(end_ms)
    return buffer


def test_the_prebuffer_grows_from_40_to_120_ms_with_each_gap():
    buffer = buffer_of(9000)
    for size_ms in (40, 80, 120):
        buffer.push(tone(size_ms - 1))
        assert sounding(buffer, 10) == 0
        buffer.push(tone(1))
        assert sounding(buffer, 200) == size_ms
    assert (buffer.gaps, buffer.gap_ms) == (2, (160 + 10) + (120 + 10))


def test_after_lasting_gaps_only_whole_segments_play():
    buffer = buffer_of(1000, 3000, gaps=3)
    buffer.push(tone(800))
    assert sounding(buffer, 100) == 0
    buffer.push(tone(700))
    assert sounding(buffer, 5000) == 1000
    buffer.push(tone(1500))
    assert sounding(buffer, 5000) == 2000


def test_a_link_slower_than_speech_ends_up_pausing_only_between_segments():
    buffer, sent_ms, stops = buffer_of(*range(2000, 10_001, 2000)), 0, set()
    while buffer.played_ms < 10_000:
        if sent_ms < 10_000:
            buffer.push(tone(10))
            sent_ms += 10
        if sounding(buffer, 20) < 20:
            stops.add(buffer.played_ms)
    assert {ms for ms in stops if ms > 1000} <= {2000, 4000, 6000, 8000, 10_000}
    assert buffer.gaps <= 3 + 4


def test_steady_playback_earns_the_small_prebuffer_back():
    prebuffer = PrebufferPolicy()
    for _ in range(5):
        prebuffer.gap()
    steps = []
    for _ in range(4):
        steps.append((prebuffer.size_ms, prebuffer.whole_segments))
        prebuffer.played(10_000)
    assert steps == [(120, True), (120, False), (80, False), (40, False)]


def test_it_never_waits_for_more_than_the_server_may_send():
    buffer = buffer_of(9000, gaps=3, max_lead_ms=1000)
    buffer.push(tone(500))
    assert sounding(buffer, 100) == 100


def test_a_silence_between_segments_is_a_gap_only_if_the_text_was_there():
    for text_ended in (False, True):
        buffer = buffer_of(500)
        buffer.text_ended = text_ended
        buffer.push(tone(498))  # A resampler keeps a little back.
        buffer.pull(900)
        buffer.announce(520)
        buffer.push(tone(22))
        assert sounding(buffer, 22) == 22
        assert buffer.gaps == text_ended


def test_waiting_for_the_finished_event_is_no_gap():
    buffer = buffer_of(500)
    buffer.text_ended = True
    buffer.push(tone(500))
    buffer.pull(900)
    buffer.finish()
    assert (buffer.done, buffer.gaps) == (True, 0)


def test_a_fade_ramps_to_silence_in_20_ms():
    buffer = buffer_of(1000)
    buffer.push(tone(500))
    buffer.pull(100)
    buffer.fade_out()
    buffer.push(tone(500))
    assert list(array("h", buffer.pull(30))) == [*range(950, -1, -50), *[0] * 10]
    assert (buffer.done, buffer.played_ms, buffer.gaps) == (True, 120, 0)


@settings(suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(st.integers(0, 95), min_size=1, max_size=30))
def test_chunks_late_by_less_than_their_length_leave_no_gap(lateness_ms):
    buffer = buffer_of(100 * len(lateness_ms))
    arrivals = [100 * i + late for i, late in enumerate(lateness_ms)]
    arrivals[0] = 95
    for now_ms in range(0, arrivals[-1] + 200, 5):
        buffer.push(tone(100) * sum(now_ms - 5 < at <= now_ms for at in arrivals))
        buffer.pull(5)
    assert (buffer.played_ms, buffer.gaps) == (100 * len(lateness_ms), 0)


@settings(suppress_health_check=[HealthCheck.too_slow])
@given(st.lists(st.tuples(st.integers(0, 300), st.integers(1, 300))), st.integers(0, 3))
def test_every_sample_is_played_once_and_in_order(steps, gaps):
    buffer, sent, played = buffer_of(700, 1500, 30_000, gaps=gaps), 0, b""
    for push_ms, pull_ms in steps:
        buffer.push(array("h", range(sent + 1, sent + push_ms + 1)).tobytes())
        sent += push_ms
        played += buffer.pull(pull_ms)
    buffer.finish()
    played += buffer.pull(sent)
    assert [sample for sample in array("h", played) if sample] == list(range(1, sent + 1))


def test_a_segment_of_unknown_length_owes_audio_until_its_end_comes():
    buffer = buffer_of(0)
    for _ in range(2):
        buffer.push(tone(100))
        assert sounding(buffer, 150) == 100
    assert buffer.gaps == 1
    buffer.push(tone(300))
    buffer.announce(500)
    assert sounding(buffer, 400) == 300
    buffer.announce(0)
    buffer.push(tone(200))
    assert (sounding(buffer, 100), buffer.gaps) == (100, 2)


def test_whole_segments_of_unknown_length_play_once_they_have_ended():
    buffer = buffer_of(0, gaps=3)
    buffer.push(tone(800))
    assert sounding(buffer, 100) == 0
    buffer.announce(800)
    assert sounding(buffer, 900) == 800
