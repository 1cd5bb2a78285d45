import asyncio

import grpc
import pytest

from onset import OnsetError
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.engines.pocket.makers import match_db
from tests.support.calls import Stream, samples_of, streamed
from tests.support.servers import ONSET, running_server
from tts_service.engines.registry import DEFAULT_VOICE

TEXT = "Hello there. It costs $5."


async def test_profiles_are_served_together_and_beside_another_engine(profiles):
    specs = [*(f"pocket:{profile}" for profile in profiles), DEFAULT_VOICE]
    flags = [flag for spec in specs for flag in ("--voice", spec)]
    with running_server(*flags, "--cache-mb", 0, "--slots", 2) as server:
        async with grpc.aio.insecure_channel(server.grpc) as channel:
            stub = TextToSpeechServiceStub(channel)

            def turn(voice, seed):
                return streamed(stub, TEXT, voice=voice, seed=seed)

            turns = [(voice, seed) for voice in ("ann", "bo", DEFAULT_VOICE) for seed in (1, 2)]
            alone = [await turn(*each) for each in turns]
            together = await asyncio.gather(*(turn(*each) for each in turns))

    assert len({each.audio for each in alone}) == len(turns)
    for one, other in zip(alone, together, strict=True):
        assert match_db(samples_of(one.audio), samples_of(other.audio)) > 60
    assert [segment.end_ms for segment in alone[0].all("segment")] == [0, 0]
    assert len(alone[0].all("segment_end")) == 2


async def test_a_full_kv_cache_refuses_a_turn_until_another_is_cancelled(profiles):
    flags = "--voice", f"pocket:{profiles[0]}", "--kv-cache-mb", 1, "--cache-mb", 0
    with running_server(*flags, program=[ONSET]) as server:
        async with grpc.aio.insecure_channel(server.grpc) as channel:
            stub = TextToSpeechServiceStub(channel)
            holder = await Stream.open(stub, f"{TEXT} " * 100, max_lead_ms=100)
            await holder.read_until("audio")
            with pytest.raises(OnsetError, match="no memory left for one more KV cache"):
                await streamed(stub, TEXT)
            holder.call.cancel()
            assert (await streamed(stub, TEXT, max_wait_ms=60_000)).audio
