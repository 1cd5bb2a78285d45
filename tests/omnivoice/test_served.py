import asyncio

import grpc
import pytest

from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.servers import running_server
from tests.service.calls import failure_of, samples_of, streamed, synthesize

TEXT = "Hello there. It costs $5."


async def test_profiles_are_served_side_by_side(checkpoint, narrator):
    flags = ("--voice", f"omnivoice:{narrator}", "--voice", f"plain=omnivoice:{checkpoint}")
    with running_server(*flags, "--cache-mb", 0) as server:
        async with grpc.aio.insecure_channel(server.grpc) as channel:
            stub = TextToSpeechServiceStub(channel)

            def turn(voice):
                return streamed(stub, TEXT, voice=voice, seed=3, steps=5)

            voices = ("narrator", "narrator#hushed", "plain")
            alone = [await turn(voice) for voice in voices]
            together = await asyncio.gather(*map(turn, voices))
            unspoken = await failure_of(synthesize(stub, TEXT, language="tlh"))

    assert [each.audio for each in together] == [each.audio for each in alone]
    assert len({each.audio for each in alone}) == 3
    for each in alone:
        assert [segment.steps for segment in each.all("segment")] == [5, 5]
        assert samples_of(each.audio).std() == pytest.approx(0.1, rel=0.5)
    assert "narrator does not speak 'tlh'" in unspoken.message
    assert len(unspoken.message) < 300
