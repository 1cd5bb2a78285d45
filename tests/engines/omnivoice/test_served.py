import asyncio
import re

import grpc
import pytest

from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.support.calls import failure_of, samples_of, streamed, synthesize
from tests.support.servers import running_server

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


async def test_segments_show_how_their_steps_were_chosen(checkpoint):
    # No machine meets a target of 1 ms. A later segment's steps follow the machine's speed.
    flags = ("--step-table", "10:6,9", "--min-steps", 3, "--first-audio-ms", 1, "--cache-mb", 0)
    text = "The ferry leaves at noon today and is back at the harbor well before the sun sets. Bye."
    with running_server("--voice", f"omnivoice:{checkpoint}", *flags) as server:
        async with grpc.aio.insecure_channel(server.grpc) as channel:
            stub = TextToSpeechServiceStub(channel)

            async def steps_of(**config):
                turn = await streamed(stub, text, **config)
                return [segment.steps for segment in turn.all("segment")]

            async def refusal_of(**config):
                failure = await failure_of(synthesize(stub, text, **config))
                return f"{failure.reason}: {failure.message}"

            assert await steps_of(steps=14) == [14, 14]
            assert await steps_of(priority="PRIORITY_BATCH") == [9, 6]
            first, later = await steps_of()
            assert first == 3 <= later <= 6
            for steps in (0, 1000):
                assert re.match("BAD_FIELD: steps .* from 1 to", await refusal_of(steps=steps))
            ipa = [{"written": "ferry", "ipa": "fɛɹi"}]
            assert re.match("UNSUPPORTED_OPTION: .*IPA", await refusal_of(pronunciations=ipa))
