"""Broken messages, and valid ones in any order, on the vendors' routes."""

import json
from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from gateway_aio.protocols.cartesia import Generation
from gateway_aio.protocols.elevenlabs.options import UrlOptions
from gateway_aio.vendors.fields import Fields
from gateway_aio.vendors.transcript import Transcript, words_of
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb
from tests.gateway.sockets import send
from tests.gateway.speech import SHORT
from tests.gateway.vendors.talk import ELEVENLABS_ID, SPEECH, generation, output, until
from tests.support.damage import SCALE, SEED, blaming, damaged

pytestmark = pytest.mark.timeout(300 * SCALE)

CARTESIA = [
    generation("Hi. ", more=True, add_timestamps=True, max_buffer_delay_ms=0, language="en"),
    generation("Hi. ", "b", more=True, flush=True, generation_config={"speed": 1.0}),
    generation("", speed="slow", output_format=output("pcm_f32le", 8_000, "wav")),
    generation("", "b", voice="nobody"),
    {"context_id": "a", "cancel": True},
    {"context_id": "b", "cancel": True},
]
ELEVENLABS = [
    {"text": " ", "context_id": "a", "voice_settings": {"speed": 1.0}, "xi_api_key": "k"},
    {"text": "Hi. ", "context_id": "a", "flush": True},
    {"text": "Hi. ", "context_id": "b", "language_code": "en"},
    {"text": "", "context_id": "b", "flush": True},
    {"context_id": "a", "close_context": True},
    {"context_id": "b", "close_context": True},
]
SPLINTERS = [*'{}[]",:\\-.e0 ', "null", "true", "\\u0000", "\\udc00", '{"voice":', "[" * 50]
ODD_VALUES = [None, True, -1, 0, 1.5, 1e308, 2**70, float("nan"), "", "\udc00", "x" * 300, [], {}]
TAGGED = ['Hi <break time="1s"/> <spell>ß1</spell> <<a|b>> [laughter] <speed ratio="2"/> 好。']


def misfilled(message, random):
    name = random.choice(list(message))
    if isinstance(message[name], dict) and random.random() < 0.7:
        return message | {name: misfilled(message[name], random)}
    return message | {name: random.choice(ODD_VALUES)}


def frames(messages, count):
    """Damaged text, odd values and whole messages, mixed."""
    for text, random in damaged([json.dumps(each) for each in messages], SPLINTERS, count):
        message = random.choice(messages)
        text = text.encode(errors="replace").decode()
        yield random.choice([text, json.dumps(misfilled(message, random)), json.dumps(message)])


@pytest.mark.parametrize(
    ("messages", "parse"),
    [
        (CARTESIA, lambda fields: Generation.parse(fields).config),
        (ELEVENLABS, UrlOptions.parse(ELEVENLABS_ID, {}).config),
    ],
    ids=["cartesia", "elevenlabs"],
)
def test_damaged_settings_are_taken_or_refused(messages, parse):
    verdicts = Counter()
    for frame in frames(messages, 5_000):
        with blaming(frame):
            try:
                parse(Fields.of_frame(frame)).SerializeToString()
                verdicts["taken"] += 1
            except OnsetError as error:
                verdicts[error.reason, len(error.message) < 500] += 1
    assert verdicts.keys() <= {"taken", ("BAD_FIELD", True), ("OVER_LIMIT", True)}
    assert min(verdicts["taken"], verdicts["BAD_FIELD", True]) > 500


def test_a_damaged_query_is_taken_or_refused():
    for text, random in damaged(["mp3_44100_128", "pcm_8000", "12345"], [*"_-0٣"], 3_000):
        query = {random.choice(["output_format", "seed", "language_code"]): text}
        with blaming(text), suppress(OnsetError):
            UrlOptions.parse(random.choice(["x", text]), query).config(Fields({}))


def test_damaged_tags_leave_offsets_and_times_in_order():
    for text, random in damaged(TAGGED, [*"<>/[] ", "<spell>", "<break ", "<<"], 2_000):
        with blaming(text):
            transcript, cut = Transcript(), random.randint(0, len(text))
            sent = transcript.add(text[:cut]) + transcript.add(text[cut:], is_last=True)
            start, end = sorted(random.randint(0, len(sent)) for _ in range(2))
            word = pb.Word(text_start=start, text_end=end, start_ms=10, end_ms=80)
            timed = transcript.characters(pb.Segment(text_end=len(sent), end_ms=99, words=[word]))
            times = [time for each in words_of(timed) for time in each[1:]]
            assert times == sorted(times)
            assert transcript.remainder() == []


@pytest.mark.parametrize(
    ("path", "messages", "last", "ending"),
    [
        ("/tts/websocket", CARTESIA, generation(SHORT, "z"), {"type": "done", "context_id": "z"}),
        (
            f"{SPEECH}/multi-stream-input?output_format=pcm_8000&sync_alignment=true",
            ELEVENLABS,
            {"text": SHORT, "context_id": "z", "close_context": True},
            {"isFinal": True, "contextId": "z"},
        ),
    ],
    ids=["cartesia", "elevenlabs"],
)
async def test_a_socket_still_speaks_after_any_messages(gateway, path, messages, last, ending):
    all_frames = list(frames(messages, 600))
    for start in range(0, len(all_frames), 30):
        batch = all_frames[start : start + 30]
        with blaming("\n".join(batch)):
            async with gateway.ws_connect(path) as socket:
                for frame in batch:
                    await socket.send_str(frame)
                await send(socket, last)
                await until(socket, **ending)


async def test_stream_input_always_ends_with_a_close_that_matches_its_last_message(gateway):
    for frame in frames(ELEVENLABS, 40):
        with blaming(frame):
            async with gateway.ws_connect(f"{SPEECH}/stream-input") as socket:
                await socket.send_str(frame)
                await send(socket, {"text": ""})
                replies = [reply.json() async for reply in socket]
            assert socket.close_code == (1000 if replies[-1].get("isFinal") else 1008)


async def test_any_body_gets_speech_or_a_refusal(gateway):
    random = Random(SEED)
    routes = [("/tts/bytes", "/tts/sse"), (SPEECH, f"{SPEECH}/stream/with-timestamps")]
    for paths, messages in zip(routes, (CARTESIA, ELEVENLABS), strict=True):
        for frame in frames(messages, 30):
            with blaming(frame):
                response = await gateway.post(random.choice(paths), data=frame)
                await response.read()
                assert response.status in (200, 400, 404)
