"""Two taps on one real service stand for two replicas, so that each can be made to fail on cue."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from grpc import StatusCode

from gateway_aio import Replicas
from gateway_aio.backend import channels, failover, resolver
from gateway_aio.backend.resolver import Address
from onset.errors import OnsetError
from tests.gateway.running import running
from tests.gateway.sockets import audio_of, kind, receive, send, text_of, until
from tests.gateway.tap import tapping

FULL = OnsetError(StatusCode.RESOURCE_EXHAUSTED, "OVERLOADED", "full", 0.5)
LOST = OnsetError(StatusCode.UNAVAILABLE, "NOT_READY", "gone")
FAULT = OnsetError(StatusCode.INTERNAL, "ENGINE_FAULT", "broken")


def gateway_to(*addresses):
    return running(Replicas.parse(addresses))


@pytest.fixture
async def taps(server):
    async with AsyncExitStack() as stack:
        yield [await stack.enter_async_context(tapping(server.grpc)) for _ in range(2)]


@pytest.fixture
async def http(taps):
    async with gateway_to(*(tap.address for tap in taps)) as session:
        while not all(tap.calls for tap in taps):
            await speak(session)
        for tap in taps:
            tap.calls.clear()
        yield session


@pytest.fixture
async def socket(http):
    async with http.ws_connect("/v1/stream") as socket:
        yield socket


async def speak(http, **config):
    async with http.post("/v1/synthesize", json={"text": "Hi.", "config": config}) as response:
        await response.read()
        return response.status


def count_calls(taps):
    return sum(len(tap.calls) for tap in taps)


@pytest.mark.parametrize("error", [FULL, LOST], ids=["full", "lost"])
async def test_a_turn_that_failed_over_looks_like_any_other(socket, taps, error):
    async def live_turn():
        await send(socket, {"config": {"seed": 1, "idle_flush_ms": 0}, "flush": True})
        messages = await until(socket, "flushed")
        await send(socket, *({"text": token} for token in ["One", " two.", " Three"]))
        await send(socket, {"flush": True})
        messages += await until(socket, "flushed")
        await send(socket, {"text": " four.", "end": True})
        messages += await until(socket)
        events = [kind(message) for message in messages if kind(message) != "audio"]
        return events, text_of(messages), len(audio_of(messages))

    untouched = await live_turn()
    assert untouched[0][:2] == ["started", "flushed"]
    taps[0].fail_before_audio = error
    assert [await live_turn(), await live_turn()] == [untouched, untouched]
    assert count_calls(taps) > 3


async def test_other_calls_do_not_upset_the_rotation(http, taps):
    for _ in range(6):
        assert (await http.get("/v1/voices")).status == 200
        assert await speak(http) == 200
    assert [len(tap.calls) for tap in taps] == [3, 3]


async def test_http_turns_fail_over_too(http, taps):
    taps[0].fail_before_audio = FULL
    assert [await speak(http), await speak(http)] == [200, 200]
    assert taps[0].calls


@pytest.mark.parametrize(
    ("error", "status", "calls"), [(FULL, 429, 5), (LOST, 503, 5), (FAULT, 500, 1)]
)
async def test_retries_are_bounded_and_only_where_they_could_help(http, taps, error, status, calls):
    for tap in taps:
        tap.fail_before_audio = error
    assert (await speak(http), count_calls(taps)) == (status, calls)


async def test_a_turn_waits_for_room_only_once_no_other_replica_is_left_to_try(http, taps):
    for tap in taps:
        tap.fail_before_audio = FULL
    await speak(http, max_wait_ms=700)
    assert sorted(call.config.max_wait_ms for tap in taps for call in tap.calls) == [0] * 4 + [700]


async def test_after_its_first_audio_a_turn_fails_and_the_socket_lives_on(socket, taps):
    for tap in taps:
        tap.fail_after_audio = LOST
    await send(socket, {"text": "Hello there.", "end": True})
    messages = await until(socket)
    assert audio_of(messages)
    assert (messages[-1]["error"]["reason"], count_calls(taps)) == ("NOT_READY", 1)

    for tap in taps:
        tap.fail_after_audio = None
    await send(socket, {"text": "Again.", "end": True})
    assert kind((await until(socket))[-1]) == "finished"


async def test_a_turn_too_large_to_keep_does_not_fail_over(http, taps, monkeypatch):
    monkeypatch.setattr(failover, "MOST_KEPT_BYTES", 100)
    for tap in taps:
        tap.fail_before_audio = FULL
    assert (await speak(http), count_calls(taps)) == (429, 1)


async def test_a_cancel_ends_the_wait_for_a_retry(socket, taps, monkeypatch):
    pausing = asyncio.Event()

    def pauses():
        pausing.set()
        yield 3_600

    monkeypatch.setattr(failover, "PAUSES_S", pauses())
    for tap in taps:
        tap.fail_before_audio = LOST
    await send(socket, {"text": "Hi.", "end": True})
    await pausing.wait()
    for tap in taps:
        tap.fail_before_audio = None
    await send(socket, {"cancel": True, "text": "Next.", "end": True})
    assert await receive(socket) == {"cancelled": {"turns": [1]}}
    assert (text_of(await until(socket)), count_calls(taps)) == ("Next.", 2)


async def test_every_gateway_sends_a_key_to_the_same_replica(http, taps, request):
    async with gateway_to(taps[1].address, taps[0].address) as other:
        for number in range(24):
            for index, gateway in enumerate([http, other]):
                ordering = {"key": f"{request.node.name} é {number}", "index": index}
                assert await speak(gateway, ordering=ordering) == 200
    first, second = ({call.config.ordering.key for call in tap.calls} for tap in taps)
    assert first
    assert second
    assert not first & second


async def test_an_ordered_turn_does_not_leave_a_full_replica(http, taps, request):
    for tap in taps:
        tap.fail_before_audio = FULL
    assert (await speak(http, ordering={"key": request.node.name}), count_calls(taps)) == (429, 1)


async def test_a_name_is_followed_as_its_replicas_come_and_go(taps, monkeypatch):
    first, second = (Replicas.parse([tap.address]).names[0] for tap in taps)
    records, failed_lookups = {first}, asyncio.Queue()

    async def resolve(name):
        if not records:
            failed_lookups.put_nowait(name)
            raise OSError("the name server is down")
        return frozenset(records)

    monkeypatch.setattr(resolver, "resolve", resolve)
    monkeypatch.setattr(channels, "LOOKUP_INTERVAL_S", 0.05)
    monkeypatch.setattr(channels, "UNARY_TIMEOUT_S", 0)
    async with gateway_to("speech.invalid:1") as http, http.ws_connect("/v1/stream") as socket:
        await send(socket, {"text": "Begun on the first.", "flush": True})
        await until(socket, "flushed")

        records = {second}
        while not taps[1].calls:
            assert await speak(http) == 200
        records = set()
        for _ in range(2):  # By the second, the first has had its effect.
            await failed_lookups.get()
        assert await speak(http) == 200

        await send(socket, {"text": "Ended there too.", "end": True})
        assert kind((await until(socket))[-1]) == "finished"


async def test_a_host_name_is_looked_up(tap):
    async with gateway_to(tap.address.replace("127.0.0.1", "localhost")) as http:
        assert await speak(http) == 200


async def test_addresses_of_both_families_share_a_list(tap):
    async with gateway_to(tap.address, tap.address.replace("127.0.0.1", "[::1]")) as http:
        assert await speak(http) == 200


def test_the_ways_to_name_replicas():
    given = ["a.example:1, [::1]:2", "dns:///b:3", "ipv4:10.0.0.1:4,10.0.0.2:5"]
    hosts = ["a.example", "::1", "b", "10.0.0.1", "10.0.0.2"]
    assert Replicas.parse(given).names == tuple(map(Address, hosts, range(1, 6)))


@pytest.mark.parametrize("text", ["", "a", ":1", "a:0", "a:65536", "a..b:1", "http://a:1", "::1:2"])
def test_what_is_no_address_is_refused(text):
    with pytest.raises(ValueError, match="expected a gRPC address"):
        Replicas.parse([text])
