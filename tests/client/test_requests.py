"""What the sync client puts on the wire, seen through grpcio-testing."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields

import grpc
import grpc_testing
import pytest

import onset
from onset.v1 import tts_pb2 as pb
from tests.client.scripted import WHOLE_TURN, Response, trailers

SERVICE = pb.DESCRIPTOR.services_by_name["TextToSpeechService"]
METHODS = SERVICE.methods_by_name


@pytest.fixture
def channel():
    return grpc_testing.channel([SERVICE], grpc_testing.strict_real_time())


@pytest.fixture
def client(channel):
    return onset.Client(channel)


@pytest.fixture
def pool():
    with ThreadPoolExecutor(1) as pool:
        yield pool


def test_a_string_is_one_message_with_every_option(client, channel):
    options = {
        "voice": "anna#2",
        "language": "en-GB",
        "sample_rate_hz": 8000,
        "speed": 1.5,
        "seed": 0,
        "variation": 0,
        "steps": 8,
        "max_lead_ms": 900,
        "idle_flush_ms": 0,
        "sentence_pause_ms": 100,
        "start_delay_ms": 50,
        "phonemes": True,
        "max_wait_ms": 0,
    }
    with client.stream(
        "Hello.",
        encoding="mulaw",
        text_format="ssml",
        priority="batch",
        ordering=onset.Ordering("reply", 1),
        pronunciations=[onset.Pronunciation("SQL", spoken="sequel")],
        **options,
    ):
        request = channel.take_stream_stream(METHODS["StreamSynthesize"])[1].take_request()
    config = pb.SynthesisConfig(
        encoding=pb.AUDIO_ENCODING_MULAW,
        text_format=pb.TEXT_FORMAT_SSML,
        priority=pb.PRIORITY_BATCH,
        ordering=pb.Ordering(key="reply", index=1),
        pronunciations=[pb.Pronunciation(written="SQL", spoken="sequel")],
        **options,
    )
    assert request == pb.StreamSynthesizeRequest(config=config, text="Hello.", end=True)
    assert len(config.ListFields()) == len(config.DESCRIPTOR.fields)


def test_playback_is_reported_after_the_end_and_unknown_events_are_skipped(client, channel, pool):
    turn = client.stream("Hi.")
    _, call = channel.take_stream_stream(METHODS["StreamSynthesize"])
    events = pool.submit(list, turn)
    assert call.take_request().end
    turn.report_playback(120, paused=True)
    assert call.take_request().playback == pb.Playback(played_ms=120, paused=True)
    for response in (Response(), *WHOLE_TURN):
        call.send_response(response)
    call.terminate((), grpc.StatusCode.OK, "")
    assert events.result() == [
        onset.Started("pcm_s16le", 8000, "", ""),
        onset.Segment(0, "Hi.", "", 0, 3, 0, 10, 0, ()),
        onset.Audio(b"\1\0" * 80, 10),
        onset.Finished(10, 0, 0),
    ]
    assert not turn.cancelled
    assert (turn.text_heard(9), turn.text_heard(10)) == ("", "Hi.")


def test_leaving_the_loop_cancels_the_call(client, channel):
    turn = client.stream("Hi.")
    _, call = channel.take_stream_stream(METHODS["StreamSynthesize"])
    for response in WHOLE_TURN[:3]:
        call.send_response(response)
    for _ in turn:
        break
    call.cancelled()
    assert turn.cancelled


def test_a_unary_error_has_its_reason(client, channel, pool):
    speech = pool.submit(client.synthesize, "Hi.", voice="nobody", speed=None)
    _, request, call = channel.take_unary_unary(METHODS["Synthesize"])
    call.terminate(None, trailers("UNKNOWN_VOICE"), grpc.StatusCode.NOT_FOUND, "no such voice")
    assert request == pb.SynthesizeRequest(text="Hi.", config=pb.SynthesisConfig(voice="nobody"))
    error = speech.exception()
    assert (error.code, error.reason) == (grpc.StatusCode.NOT_FOUND, "UNKNOWN_VOICE")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sped": 2}, "no option 'sped'; choose from voice, "),
        ({"encoding": "ogg"}, "encoding='ogg': choose from pcm_s16le, wav, "),
        ({"seed": -1}, "seed=-1: "),
        ({"speed": "fast"}, "speed='fast': "),
        ({"pronunciations": {"SQL": "sequel"}}, "expected onset.Pronunciation"),
    ],
)
def test_a_wrong_option_is_named(client, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        client.stream("Hi.", **options)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (onset.Started, pb.TurnInfo),
        (onset.Segment, pb.Segment),
        (onset.Word, pb.Word),
        (onset.Audio, pb.AudioChunk),
        (onset.Flushed, pb.Flushed),
        (onset.Finished, pb.TurnSummary),
        (onset.Voice, pb.Voice),
    ],
)
def test_values_keep_up_with_the_contract(value, message):
    assert [field.name for field in fields(value)] == [f.name for f in message.DESCRIPTOR.fields]


def test_importing_the_package_loads_nothing_heavy():
    code = "import onset, sys; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "sounddevice", "tts_service"} & set(modules)
