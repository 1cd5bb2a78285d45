"""With a URL for its target, the client behaves as it does over gRPC."""

import asyncio
import socket
import urllib.request

import pytest

import onset
from onset._gateway import wire
from tests.support.waiting import PATIENCE_S, wait_until

TEXT = "Your table is ready. Please follow me."
LONG = "This sentence is said over and over again. " * 200


@pytest.fixture(autouse=True)
def no_connect_timeout(monkeypatch):
    monkeypatch.setattr(wire, "_TIMEOUT_S", 3_600)


async def events_of(turn):
    return [event async for event in turn]


def sound(events):
    return b"".join(event.data for event in events if isinstance(event, onset.Audio))


def open_turns(server):
    with urllib.request.urlopen(f"{server.http}/metrics") as page:
        lines = page.read().decode().splitlines()
    return next(float(line.split()[-1]) for line in lines if line.startswith("onset_turns_open"))


@pytest.mark.parametrize("encoding", ["pcm_s16le", "wav", "mulaw"])
async def test_the_events_are_those_of_grpc(connect, server, encoding):
    tokens = ["Your table", onset.FLUSH, " is ready."]
    direct, relayed = [
        await events_of(connect(target).stream(tokens, seed=1, encoding=encoding))
        for target in (server.grpc, server.http)
    ]
    assert len(sound(relayed)) == len(sound(direct))
    for kind in (onset.Started, onset.Segment, onset.Flushed):
        assert [e for e in relayed if isinstance(e, kind)] == [
            e for e in direct if isinstance(e, kind)
        ]
    last_chunk = [event for event in relayed if isinstance(event, onset.Audio)][-1]
    assert last_chunk.end_ms == pytest.approx(relayed[-1].audio_ms, abs=1)


async def test_whole_turns_and_voices(connect, server):
    direct, relayed = (
        connect(server.grpc),
        connect(server.http.replace("http", "ws") + "/v1/stream"),
    )
    assert await relayed.voices() == await direct.voices()
    assert await relayed.synthesize(TEXT, seed=1) == await direct.synthesize(TEXT, seed=1)


async def test_a_refusal_keeps_its_code_and_reason(connect, server):
    errors = []
    for target in (server.grpc, server.http):
        with pytest.raises(onset.OnsetError) as refusal:
            await events_of(connect(target).stream(TEXT, voice="nobody"))
        errors.append(refusal.value.args)
    assert errors[0] == errors[1]


async def test_a_cancel_reaches_the_service(connect, server):
    await wait_until(lambda: not open_turns(server))
    turn = connect(server.http).stream(LONG, max_lead_ms=1000)
    async for event in turn:
        if isinstance(event, onset.Audio):
            assert not turn.cancelled
            assert open_turns(server) == 1
            turn.cancel()
    await wait_until(lambda: not open_turns(server))


async def test_a_cancel_does_not_wait_for_the_connection(connect):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        turn = connect(f"http://127.0.0.1:{silent.getsockname()[1]}").stream(TEXT)
        reading = asyncio.create_task(events_of(turn))
        unanswered, _ = await asyncio.to_thread(silent.accept)
        with unanswered:
            turn.cancel()
            assert await asyncio.wait_for(reading, PATIENCE_S) == []


async def test_a_gateway_that_is_down_is_not_ready(connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        client = connect(f"http://127.0.0.1:{unused.getsockname()[1]}", retries=1)
        for call in (events_of(client.stream(TEXT)), client.voices()):
            with pytest.raises(onset.OnsetError, match="no connection to the gateway") as error:
                await call
            assert error.value.retryable


async def test_a_wrong_path_is_named(connect, server):
    client = connect(f"{server.http}/elsewhere")
    for call in (client.synthesize(TEXT), client.voices()):
        with pytest.raises(onset.OnsetError, match=r"no route \"/elsewhere/v1/"):
            await call
