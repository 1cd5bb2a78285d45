"""Retries and errors, for both clients."""

import asyncio
import itertools
import pickle
import socket
import threading

import grpc
import pytest

import onset
from onset._outbox import BATCH_CHARS
from onset._retry import Retries
from onset.transport.rpc import StreamCall
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.client.scripted import (
    AUDIO,
    FINISHED,
    ORDERING_HEADER,
    ORDERING_KEY,
    SEGMENT,
    STARTED,
    Response,
    Script,
    overloaded,
    scripted_server,
    trailers,
)
from tests.support.waiting import wait_until

WHOLE = [onset.Started, onset.Segment, onset.Audio, onset.Finished]


@pytest.fixture
def retry_delays(monkeypatch):
    """The delay of each retry, added as the client begins to wait for it."""
    delays, delay_after = [], Retries.delay_after

    def noting(retries, error):
        delays.append(delay_after(retries, error))
        return delays[-1]

    monkeypatch.setattr(Retries, "delay_after", noting)
    return delays


async def kinds(turn):
    return [type(event) async for event in turn]


async def test_a_retry_replays_the_tokens_and_flushes_so_far(connect):
    with scripted_server(overloaded(read_chars=9), Script()) as server:

        def tokens():
            yield from ("One ", "two", onset.FLUSH, None, " th")
            while len(server.calls) < 2:
                threading.Event().wait(0.01)
            yield "ree."

        assert await kinds(connect(server.address).stream(tokens(), seed=0)) == WHOLE
    assert [call.text for call in server.calls] == ["One two| th", "One two| three."]
    assert all(call.requests[0].config.HasField("seed") for call in server.calls)


async def test_events_of_a_try_that_had_no_audio_are_not_seen_twice(connect):
    lost = Script((STARTED, SEGMENT), grpc.StatusCode.UNAVAILABLE)
    with scripted_server(lost, Script()) as server:
        assert await kinds(connect(server.address).stream("Hi.")) == WHOLE


async def test_a_retry_waits_as_long_as_the_server_asks(connect, retry_delays):
    with scripted_server(overloaded(retry_ms=400), Script()) as server:
        await kinds(connect(server.address).stream("Hi."))
    assert server.calls[1].began - server.calls[0].began >= retry_delays[0] >= 0.4


async def test_retries_run_out(connect):
    with scripted_server(overloaded(retry_ms=5)) as server, pytest.raises(onset.OnsetError) as info:
        await kinds(connect(server.address, retries=1).stream("Hi."))
    error = pickle.loads(pickle.dumps(info.value))
    assert (error.reason, error.retry_after_s, str(error)) == ("OVERLOADED", 0.005, "as scripted")
    assert len(server.calls) == 2


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (Script((STARTED, SEGMENT, AUDIO), grpc.StatusCode.UNAVAILABLE), "NOT_READY"),
        (Script((STARTED, SEGMENT, AUDIO)), "NOT_READY"),
        (Script((), grpc.StatusCode.INTERNAL, trailers("ENGINE_FAULT")), "ENGINE_FAULT"),
        (Script((), grpc.StatusCode.UNIMPLEMENTED), "UNIMPLEMENTED"),
    ],
    ids=["lost after audio", "cut off with an OK status", "not retryable", "not from Onset"],
)
async def test_what_is_not_retried(connect, script, reason):
    with scripted_server(script) as server, pytest.raises(onset.OnsetError) as info:
        await kinds(connect(server.address).stream("Hi."))
    assert (info.value.reason, len(server.calls)) == (reason, 1)


async def test_a_refusal_keeps_its_status_while_the_client_is_still_writing(connect):
    with scripted_server(overloaded(read_chars=1)) as server:
        client = connect(server.address, retries=0)
        for _ in range(200):
            with pytest.raises(onset.OnsetError) as info:
                await kinds(client.stream(["word", onset.FLUSH] * 30))
            assert info.value.reason == "OVERLOADED"


async def test_grpc_still_has_the_private_layer_that_keeps_such_a_status():
    """`StreamCall` falls back without it, so an upgrade of gRPC could lose it unnoticed."""
    with scripted_server(Script()) as server:
        async with grpc.aio.insecure_channel(server.address) as channel:
            call = StreamCall(TextToSpeechServiceStub(channel))
            assert callable(call._call._cython_call.send_serialized_message)
            call.cancel()


async def test_a_unary_call_is_retried_and_may_pass_four_megabytes(connect):
    with scripted_server(overloaded(), Script()) as server:
        speech = await connect(server.address).synthesize("Hi.")
    assert len(speech.audio) == 5 * 2**20


async def test_no_server_reads_as_not_ready(connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client = connect(f"127.0.0.1:{unused.getsockname()[1]}", retries=0)
        for call in (client.voices(), kinds(client.stream("Hi."))):
            with pytest.raises(onset.OnsetError, match="no connection") as info:
                await call
            assert info.value.reason == "NOT_READY"


async def test_cancel_ends_the_wait_for_a_retry(connect, retry_delays):
    with scripted_server(overloaded(retry_ms=3_600_000)) as server:
        turn = connect(server.address).stream("Hi.")
        reading = asyncio.create_task(kinds(turn))
        await wait_until(lambda: retry_delays)
        turn.cancel()
        assert await reading == []


async def test_cancel_before_anything_has_been_sent(connect):
    with scripted_server(Script()) as server:
        turn = connect(server.address).stream(["Hi."])
        turn.cancel()
        assert await kinds(turn) == []


async def test_an_error_in_the_tokens_reaches_the_reader(connect):
    def tokens():
        yield "Hello"
        raise ConnectionError("the model went away")

    with scripted_server(Script()) as server:
        client = connect(server.address)
        with pytest.raises(ConnectionError, match="went away"):
            await kinds(client.stream(tokens()))
        with pytest.raises(TypeError, match="not bytes"):
            await kinds(client.stream([b"Hello"]))


async def test_tokens_are_not_read_while_a_messages_worth_is_unsent(connect):
    has_turn, unsent = threading.Event(), []

    def tokens():
        has_turn.wait()
        for _ in range(5):
            yield "x" * 20 * BATCH_CHARS
            unsent.append(turn._outbox._backlog)

    with scripted_server(Script()) as server:
        turn = connect(server.address).stream(tokens())
        has_turn.set()
        assert await kinds(turn) == WHOLE
    assert len(unsent) == 5
    assert max(unsent) < BATCH_CHARS


async def test_a_reader_that_stops_holds_the_server_back(connect):
    sent = itertools.count()
    chunk = Response(audio={"data": bytes(16_384)})
    with scripted_server(
        Script(chunk for _ in sent), Script((*[chunk] * 1000, FINISHED))
    ) as server:
        events = aiter(connect(server.address).stream("Hi."))
        for _ in range(100):
            await anext(events)
        # An unchecked first call would get about as far as this one, on any machine.
        assert len(await kinds(connect(server.address).stream("Hi."))) == 1001
        assert next(sent) < 100 + 16
        await events.aclose()


async def test_closing_the_client_fails_an_open_turn(connect):
    with scripted_server(Script()) as server:
        client = connect(server.address)
        turn = client.stream("Hi.")
        await client.close()
        with pytest.raises(onset.OnsetError, match="client was closed"):
            await kinds(turn)


async def test_an_ordering_key_is_also_a_header(connect):
    with scripted_server(Script()) as server:
        await kinds(connect(server.address).stream("Hi.", ordering=onset.Ordering(ORDERING_KEY, 0)))
    assert server.calls[0].metadata["onset-ordering-key"] == ORDERING_HEADER
