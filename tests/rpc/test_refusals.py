"""Bad input gets a status that names the cause."""

import math

import pytest
from grpc import StatusCode

from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb
from tests.support.calls import Stream, failure_of, streamed, synthesize
from tts_service.engines.registry import DEFAULT_VOICE


@pytest.mark.parametrize(
    ("config", "reason", "names"),
    [
        ({"speed": 0}, "BAD_FIELD", "speed is 0; it must be from 0.25 to 4"),
        ({"speed": 4.5}, "BAD_FIELD", "speed is 4.5"),
        ({"speed": math.nan}, "BAD_FIELD", "speed is nan"),
        ({"variation": -1}, "BAD_FIELD", "variation is -1"),
        ({"variation": math.inf}, "BAD_FIELD", "variation is inf"),
        ({"sentence_pause_ms": 5001}, "BAD_FIELD", "from 0 to 5000"),
        ({"sample_rate_hz": 96000}, "BAD_FIELD", "96000"),
        ({"encoding": 99}, "BAD_FIELD", "AUDIO_ENCODING_WAV"),
        ({"text_format": -1}, "BAD_FIELD", "text_format -1"),
        ({"priority": 7}, "BAD_FIELD", "PRIORITY_BATCH"),
        ({"language": "not a tag"}, "BAD_FIELD", "BCP 47"),
        ({"ordering": {"index": 1}}, "BAD_FIELD", "ordering.key"),
        ({"pronunciations": [{"written": "x"}]}, "BAD_FIELD", "pronunciations[0]"),
        ({"pronunciations": [{"written": "hello", "ipa": "h☃"}]}, "BAD_FIELD", "☃"),
        ({"language": "de-DE"}, "UNSUPPORTED_OPTION", "it speaks en-US"),
        ({"steps": 8}, "UNSUPPORTED_OPTION", "has no steps"),
        ({"max_lead_ms": 500}, "UNSUPPORTED_OPTION", "StreamSynthesize only"),
        ({"ordering": {"key": "k" * 300}}, "OVER_LIMIT", "256"),
        ({"pronunciations": [{"written": "a", "spoken": "b"}] * 1001}, "OVER_LIMIT", "1,000"),
    ],
)
async def test_a_bad_option(stub, config, reason, names):
    failure = await failure_of(synthesize(stub, "Hello.", **config))
    assert (failure.code, failure.reason) == (StatusCode.INVALID_ARGUMENT, reason)
    assert names in failure.message
    assert failure.retry_after_s is None


@pytest.mark.parametrize("voice", ["nobody", "/etc/passwd", "声" * 256, f"{DEFAULT_VOICE}#3"])
async def test_an_unknown_voice_lists_what_there_is(stub, voice):
    failure = await failure_of(synthesize(stub, "Hello.", voice=voice))
    assert (failure.code, failure.reason) == (StatusCode.NOT_FOUND, "UNKNOWN_VOICE")
    assert DEFAULT_VOICE in failure.message


@pytest.mark.parametrize(("text", "reason"), [("", "BAD_FIELD"), ("a" * 5001, "OVER_LIMIT")])
async def test_unary_text_is_neither_empty_nor_endless(stub, text, reason):
    assert (await failure_of(synthesize(stub, text))).reason == reason


@pytest.mark.parametrize(
    ("messages", "reason", "names"),
    [
        ([{"config": pb.SynthesisConfig()}], "BAD_FIELD", "first message only"),
        ([{"text": "a" * 100_000}], "OVER_LIMIT", "100,000"),
        ([{"end": True}, {"text": "More."}], "BAD_FIELD", "after end"),
    ],
)
async def test_a_bad_later_message_fails_its_stream(stub, messages, reason, names):
    # Paused playback keeps the turn open until every message has been read.
    stream, config = Stream(stub), {"max_lead_ms": 100, "sentence_pause_ms": 5000}
    await stream.send(config=config, text="Hello. ", playback={"paused": True})
    for message in messages:
        await stream.send(**message)
    with pytest.raises(OnsetError, match=names) as caught:
        await stream.read_until("finished")
    assert caught.value.reason == reason


async def test_pauses_cannot_make_a_unary_response_endless(stub):
    failure = await failure_of(synthesize(stub, "Go.\n\n" * 900, sentence_pause_ms=5000))
    assert failure.reason == "OVER_LIMIT"
    assert "1,800" in failure.message


@pytest.mark.parametrize(
    "markup",
    [f'<mark name="{"a" * 9_985}"/>', f'<mark name="{"声" * 3_329}"/>', f"<!--{'a' * 9_993}-->"],
    ids=["tag", "tag of few characters", "comment"],
)
async def test_ssml_markup_of_10_000_bytes_is_refused(stub, markup):
    with pytest.raises(OnsetError, match=r"offset 3: .* longer than 8192 bytes") as caught:
        await streamed(stub, f"Hi {markup} there.", text_format="TEXT_FORMAT_SSML")
    assert caught.value.reason == "OVER_LIMIT"
