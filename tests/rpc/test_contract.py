"""The three RPCs against a real server with real voices."""

import io
import itertools
import wave

import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from onset.v1 import tts_pb2 as pb
from tests.support.calls import SENTENCE, Stream, samples_of, streamed, synthesize
from tts_service.engines.registry import DEFAULT_VOICE


async def test_voices_are_listed_with_the_default_first(stub):
    first, second = (await stub.ListVoices(pb.ListVoicesRequest())).voices
    assert (first.name, first.languages, first.sample_rate_hz) == (DEFAULT_VOICE, ["en-US"], 22050)
    assert first.has_word_timing
    assert (await synthesize(stub, "Hello.", voice=second.name)).info.voice == second.name


@pytest.mark.parametrize("service", ["", "onset.v1.TextToSpeechService"])
async def test_health_says_serving(channel, service):
    request = health_pb2.HealthCheckRequest(service=service)
    response = await health_pb2_grpc.HealthStub(channel).Check(request)
    assert response.status == response.SERVING


async def test_a_sentence_streams_in_chunks_that_start_small(stub):
    stream = await streamed(stub, SENTENCE, seed=101)
    assert [kind for kind, _ in itertools.groupby(stream.kinds)] == [
        "started",
        "segment",
        "audio",
        "finished",
    ]
    ends = [chunk.end_ms for chunk in stream.all("audio")]
    assert ends[0] < 300
    assert ends == sorted(set(ends))
    (segment,), (summary,) = stream.all("segment"), stream.all("finished")
    assert ends[-1] == segment.end_ms == summary.audio_ms == len(stream.audio) * 500 // 22050
    assert min(summary.first_audio_ms, summary.compute_ms) > 0


async def test_synthesize_is_the_stream_collected(stub):
    text = "First this. Then that, with care."
    stream, whole = await streamed(stub, text, seed=1), await synthesize(stub, text, seed=1)
    assert whole.audio == stream.audio
    assert list(whole.segments) == stream.all("segment")


async def test_text_and_a_half_close_sent_apart_are_one_segment(stub):
    requests = [pb.StreamSynthesizeRequest(text=SENTENCE)]
    responses = [response async for response in stub.StreamSynthesize(iter(requests))]
    said = [response.segment.text for response in responses if response.HasField("segment")]
    assert " ".join(said) == SENTENCE
    assert responses[-1].HasField("finished")


async def test_a_wav_has_exact_sizes_and_the_same_samples(stub):
    pcm = await synthesize(stub, "Good morning.", seed=2)
    wav = await synthesize(stub, "Good morning.", seed=2, encoding=pb.AUDIO_ENCODING_WAV)
    with wave.open(io.BytesIO(wav.audio)) as file:
        assert (file.getframerate(), file.getnframes()) == (22050, len(pcm.audio) // 2)
        assert file.readframes(file.getnframes()) == pcm.audio


async def test_a_seed_decides_the_rendering_and_variation_zero_removes_it(stub):
    async def audio(**config):
        return (await synthesize(stub, "Which one is it?", **config)).audio

    assert await audio(seed=0) != await audio(seed=1)
    assert await audio(seed=0, variation=0) == await audio(seed=1, variation=0)
    assert await audio(seed=0, variation=2) != await audio(seed=0)


@pytest.mark.parametrize("speed", [0.5, 2.0, 4.0])
async def test_speed_changes_the_length_in_proportion(stub, speed):
    config = {"variation": 0, "sentence_pause_ms": 0}
    normal = await synthesize(stub, SENTENCE, **config)
    changed = await synthesize(stub, SENTENCE, speed=speed, **config)
    assert normal.summary.audio_ms / changed.summary.audio_ms == pytest.approx(speed, rel=0.03)


async def test_each_sentence_is_followed_by_its_pause(stub):
    text = "It is ready. Come and get it."
    tight = await synthesize(stub, text, seed=3, sentence_pause_ms=0)
    loose = await synthesize(stub, text, seed=3, sentence_pause_ms=800)
    assert loose.summary.audio_ms - tight.summary.audio_ms == pytest.approx(1600, abs=1)
    first, second = loose.segments
    assert first.end_ms == second.start_ms
    pause = samples_of(loose.audio)[(first.end_ms - 799) * 22050 // 1000 : first.end_ms * 22]
    assert not pause.any()


async def test_speech_opens_at_once_at_a_steady_level_without_clipping(stub):
    text = f"Yes! {SENTENCE} Hmm, perhaps she has finished. Absolutely not, I said!"
    response = await synthesize(stub, text, seed=4)
    audio = samples_of(response.audio)
    assert np.abs(audio).max() < 0.99
    assert np.argmax(np.abs(audio) > 0.003) < 0.02 * 22050
    spans = [(s.words[0].start_ms * 22, s.words[-1].end_ms * 22) for s in response.segments]
    levels = [20 * np.log10(audio[start:end].std()) for start, end in spans]
    assert all(-27 < level < -13 for level in levels), levels


async def test_a_repeated_prompt_costs_no_model_time(stub):
    text = "Thank you for calling. Please hold."
    first, again = await synthesize(stub, text), await synthesize(stub, text)
    assert (first.summary.compute_ms > 0, again.summary.compute_ms) == (True, 0)
    assert (again.audio, again.segments) == (first.audio, first.segments)


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 8},
        {"speed": 1.1},
        {"variation": 0.5},
        {"voice": "en_US-john-medium"},
        {"pronunciations": [{"written": "tomato", "ipa": "təmˈeɪɾoʊ"}]},
    ],
)
async def test_whatever_changes_the_sound_misses_the_cache(stub, change):
    before = await synthesize(stub, "One tomato.", seed=7)
    after = await synthesize(stub, "One tomato.", **{"seed": 7, **change})
    assert after.audio != before.audio


@pytest.mark.parametrize("text", ["…", "🎉", " \n", "**"])
async def test_text_with_nothing_to_say_is_a_moment_of_silence(stub, text):
    response = await synthesize(stub, text)
    assert 0 < response.summary.audio_ms <= 500
    assert not samples_of(response.audio).any()


async def test_a_stream_without_text_just_finishes(stub):
    responses = [response async for response in stub.StreamSynthesize(iter([]))]
    assert [response.WhichOneof("event") for response in responses] == ["started", "finished"]
    stream = await Stream.open(stub, end=True)
    assert (await stream.read_until("finished")).audio_ms == 0
