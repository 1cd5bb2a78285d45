"""The stock `wyoming` client, used as Home Assistant uses it."""

import grpc
import pytest
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.error import Error
from wyoming.info import Describe, Info
from wyoming.tts import (
    Synthesize,
    SynthesizeChunk,
    SynthesizeStart,
    SynthesizeStop,
    SynthesizeStopped,
    SynthesizeVoice,
)

from gateway_aio import GatewayLimits
from onset.errors import OnsetError
from tests.gateway.speech import FAULT, direct, is_same_pcm
from tests.gateway.tap import tapping
from tests.gateway.wyoming import listening
from tests.support.servers import running_gateway

TEXT = "Thanks for calling. Your order ships on Friday."
JOHN = SynthesizeVoice(name="en_US-john-medium")
FULL = OnsetError(grpc.StatusCode.RESOURCE_EXHAUSTED, "OVERLOADED", "there is no room", 0.25)


@pytest.fixture(scope="module")
def address(server):
    with running_gateway(server.grpc, "--wyoming-port", 0) as gateway:
        yield gateway.wyoming


@pytest.fixture
async def client(address):
    async with AsyncClient.from_uri(f"tcp://{address}") as client:
        yield client


async def send(client, *messages):
    for message in messages:
        await client.write_event(message.event())


async def until(client, kind):
    events = [await client.read_event()]
    while not kind.is_type(events[-1].type):
        events.append(await client.read_event())
    return events


def audio_of(events):
    return b"".join(AudioChunk.from_event(e).audio for e in events if AudioChunk.is_type(e.type))


async def test_describe(client):
    await send(client, Describe())
    (program,) = Info.from_event(await client.read_event()).tts
    assert (program.installed, program.supports_synthesize_streaming) == (True, True)
    john = program.voices[1]
    assert (john.name, john.installed, john.languages) == (JOHN.name, True, ["en_US"])


async def test_a_whole_text(client, server):
    expected = direct(server, TEXT, voice=JOHN.name).audio  # The cache repeats it.
    await send(client, Synthesize(TEXT, JOHN))
    events = await until(client, AudioStop)
    start = AudioStart.from_event(events[0])
    assert (start.rate, start.width, start.channels) == (22_050, 2, 1)
    assert is_same_pcm(audio_of(events), expected)


async def test_streamed_text_is_heard_before_it_ends(client, server):
    first, second = "The lights are off. ", "Good night."
    expected = direct(server, first + second, voice=JOHN.name).audio
    await send(client, SynthesizeStart(JOHN), SynthesizeChunk(first))
    events = await until(client, AudioChunk)
    await send(client, SynthesizeChunk(second), Synthesize(first + second, JOHN), SynthesizeStop())
    events += await until(client, SynthesizeStopped)
    assert AudioStop.is_type(events[-2].type)
    assert is_same_pcm(audio_of(events), expected)


async def test_a_client_that_is_still_sending_reads_its_error(client):
    await send(client, SynthesizeStart(SynthesizeVoice(name="nobody")))
    await send(client, *[SynthesizeChunk("word ")] * 200)
    assert Error.from_event(await client.read_event()).code == "UNKNOWN_VOICE"
    assert await client.read_event() is None


@pytest.mark.parametrize(("when", "error"), [("before", FULL), ("after", FAULT)])
async def test_a_refusal_or_a_fault_is_an_error_and_no_ending(server, when, error):
    async with (
        tapping(server.grpc) as tap,
        listening(tap.address, GatewayLimits()) as address,
        AsyncClient.from_uri(f"tcp://{address}") as client,
    ):
        setattr(tap, f"fail_{when}_audio", error)
        await send(client, Synthesize(TEXT))
        *earlier, last = await until(client, Error)
        assert Error.from_event(last) == Error(error.message, error.reason)
        assert not any(AudioStop.is_type(each.type) for each in earlier)
        assert await client.read_event() is None
