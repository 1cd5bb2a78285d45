"""Both clients against the real service."""

import asyncio
import io
import threading
import wave

import pytest

import onset
from tests.support.waiting import PATIENCE_S

TEXT = "The total is $12.50, thanks. See you soon."


def audio_of(events):
    return b"".join(event.data for event in events if isinstance(event, onset.Audio))


async def test_a_stream_is_the_unary_call_in_pieces(connect, server):
    client = connect(server.grpc)
    events = [event async for event in client.stream(TEXT, seed=1)]
    speech = await client.synthesize(TEXT, seed=1, encoding="wav")
    with wave.open(io.BytesIO(speech.audio)) as file:
        assert file.getframerate() == speech.sample_rate_hz == events[0].sample_rate_hz
        assert file.getnframes() * 2 == len(audio_of(events))
    assert speech.segments == tuple(event for event in events if isinstance(event, onset.Segment))
    assert speech.audio_ms == events[-1].audio_ms > 2000


async def test_a_flush_speaks_while_the_tokens_wait(connect, server):
    heard = threading.Event()

    def tokens():
        yield from ("Let me ", "check", onset.FLUSH)
        assert heard.wait(PATIENCE_S)
        yield " that."

    events = []
    async for event in connect(server.grpc).stream(tokens(), idle_flush_ms=0):
        events.append(event)
        if isinstance(event, onset.Flushed):
            assert event.text_end == len("Let me check")
            assert audio_of(events)
            heard.set()
    assert isinstance(events[-1], onset.Finished)


async def test_what_was_heard(connect, server):
    turn = connect(server.grpc).stream(list(TEXT), idle_flush_ms=0)
    finished = [event async for event in turn][-1]
    words = turn.words_heard(finished.audio_ms)
    assert len(words) == len(TEXT.split())
    assert turn.text_heard(0) == ""
    assert turn.text_heard(words[3].end_ms - 1) == "The total is"
    assert turn.words_heard(words[3].end_ms) == words[:4]
    assert turn.text_heard(words[5].end_ms) == "The total is $12.50, thanks. See"
    assert turn.text_heard(finished.audio_ms) == TEXT


async def test_nothing_follows_a_cancel(connect, server):
    turn = connect(server.grpc).stream(TEXT * 20)
    events = []
    async for event in turn:
        events.append(type(event))
        if isinstance(event, onset.Audio):
            turn.cancel()
    assert events == [onset.Started, onset.Segment, onset.Audio]


async def test_voices_and_an_unknown_one(connect, server):
    client = connect(server.grpc)
    default, second = await client.voices()
    assert (await client.synthesize("Hi.")).voice == default.name
    with pytest.raises(onset.OnsetError, match=second.name) as info:
        await anext(aiter(client.stream(["Hi", "."], voice="nobody")))
    assert info.value.reason == "UNKNOWN_VOICE"


async def test_text_past_any_message_limit_gets_the_turn_limit(connect, server):
    with pytest.raises(onset.OnsetError) as info:
        [event async for event in connect(server.grpc).stream(" " * 5_000_000)]
    assert info.value.reason == "OVER_LIMIT"


async def test_no_text_just_finishes(connect, server):
    events = [event async for event in connect(server.grpc).stream([])]
    assert events[-1].audio_ms == 0


async def test_cancelling_the_reader_stops_async_tokens_and_leaves_no_task(server):
    stopped, sounding = asyncio.Event(), asyncio.Event()

    async def tokens():
        try:
            yield "Hello there. And"
            await asyncio.Future()
        finally:
            stopped.set()

    async def read(turn):
        async for _ in turn:
            sounding.set()

    async with onset.AsyncClient(server.grpc, retries=10) as client:
        before = asyncio.all_tasks()
        reader = asyncio.create_task(read(client.stream(tokens())))
        await sounding.wait()
        reader.cancel()
        await stopped.wait()
        assert reader.cancelled()
        await asyncio.wait_for(
            asyncio.gather(*asyncio.all_tasks() - before, return_exceptions=True), PATIENCE_S
        )
