"""Text that arrives as it is written, through a real server."""

import itertools

import numpy as np
import pytest

from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb
from tests.support.calls import Stream, samples_of, synthesize

SSML = {"text_format": pb.TEXT_FORMAT_SSML}


async def test_a_sentence_is_spoken_before_the_text_ends(stub):
    stream = await Stream.open(stub, "Let me check. One", idle_flush_ms=0)
    assert (await stream.read_until("segment")).text == "Let me check."
    await stream.send(text=" moment.", end=True)
    assert (await stream.read_until("segment")).text == "One moment."
    await stream.read_until("finished")


async def test_a_first_clause_is_enough_and_so_is_the_next_when_the_listener_runs_dry(stub):
    stream = await Stream.open(stub, "If you have a moment to spare, and", idle_flush_ms=0)
    assert (await stream.read_until("segment")).text == "If you have a moment to spare,"
    await stream.send(text=" if the line stays open, we")
    assert (await stream.read_until("segment")).text == "and if the line stays open,"
    stream.call.cancel()


async def test_the_idle_timer_speaks_a_held_sentence_but_not_half_a_figure(stub):
    stream = await Stream.open(stub, "It comes to $1,2", idle_flush_ms=20)
    assert (await stream.read_until("segment")).text == "It comes to"
    await stream.send(text="47.50.", end=True)
    assert (await stream.read_until("segment")).text == "$1,247.50."
    await stream.read_until("finished")


@pytest.mark.parametrize("encoding", [pb.AUDIO_ENCODING_PCM_S16LE, pb.AUDIO_ENCODING_MP3])
async def test_flushed_follows_all_the_speech_before_it(stub, encoding):
    stream = await Stream.open(stub, "One second", idle_flush_ms=0, encoding=encoding)
    await stream.send(flush=True)
    flushed = await stream.read_until("flushed")
    (segment,) = stream.all("segment")
    assert (segment.text, flushed.text_end) == ("One second", 10)
    assert stream.all("audio")[-1].end_ms == flushed.audio_ms >= segment.end_ms

    await stream.send(text=" Done.", end=True)
    assert (await stream.read_until("segment")).start_ms >= flushed.audio_ms
    await stream.read_until("finished")


async def test_a_flush_with_nothing_held_is_still_answered(stub):
    stream = Stream(stub)
    await stream.send(flush=True)
    await stream.send(flush=True, end=True)
    await stream.read_until("finished")
    assert stream.kinds == ["started", "flushed", "flushed", "finished"]


async def test_words_are_timed_as_written_in_order_and_inside_the_audio(stub):
    text = "🎉 Dr. Chen's invoice came to **$1,247.50**, due on 3/14. Is that okay?"
    response = await synthesize(stub, text, seed=1)
    words = [word for segment in response.segments for word in segment.words]
    assert " ".join(word.text.rstrip(".") for word in words) == (
        "Dr Chen's invoice came to $1,247.50 due on 3/14 Is that okay"
    )
    assert all(text[word.text_start : word.text_end] == word.text for word in words)
    assert all(word.start_ms < word.end_ms for word in words)
    assert all(a.end_ms <= b.start_ms for a, b in itertools.pairwise(words))
    for segment in response.segments:
        assert segment.start_ms <= segment.words[0].start_ms
        assert segment.words[-1].end_ms <= segment.end_ms
    assert max(words, key=lambda word: word.end_ms - word.start_ms).text == "$1,247.50"


@pytest.mark.parametrize(("language", "said"), [("en-US", "March fourth"), ("en-gb", "April")])
async def test_the_language_tag_decides_the_order_of_day_and_month(stub, language, said):
    response = await synthesize(stub, "Due on 3/4/2027.", language=language)
    assert said in response.segments[0].spoken_text


async def test_an_ssml_break_is_silence_of_its_length(stub):
    response = await synthesize(stub, '<speak>Wait.<break time="900ms"/>Go.</speak>', **SSML)
    waited, went = (segment.words[0] for segment in response.segments if segment.words)
    assert 900 <= went.start_ms - waited.end_ms < 1300


async def test_a_break_that_comes_late_counts_the_pause_already_given(stub):
    stream = await Stream.open(
        stub, "<speak>Wait. ", sentence_pause_ms=300, idle_flush_ms=10, **SSML
    )
    await stream.read_until("segment")
    await stream.send(text='<break time="900ms"/></speak>', end=True)
    late = await stream.read_until("segment")
    assert late.end_ms - late.start_ms == pytest.approx(600, abs=1)


async def test_ssml_prosody_sets_volume_and_rate(stub):
    async def speak(attributes):
        text = f"<speak><prosody {attributes}>Mind the gap.</prosody></speak>"
        response = await synthesize(stub, text, variation=0, sentence_pause_ms=0, **SSML)
        return samples_of(response.audio)

    plain = await speak('rate="100%"')
    assert np.std(await speak('volume="-6dB"')) / np.std(plain) == pytest.approx(0.5, abs=0.01)
    assert len(await speak('rate="50%"')) / len(plain) == pytest.approx(2, rel=0.15)


async def test_ssml_that_breaks_after_audio_ends_the_call_with_its_position(stub):
    stream = await Stream.open(stub, "<speak>All is well. So", **SSML)
    await stream.read_until("audio")
    await stream.send(text=" far</p>")
    with pytest.raises(OnsetError, match=r"\d") as caught:
        await stream.read_until("finished")
    assert caught.value.reason == "BAD_SSML"
