"""A protocol that is only added to the registry gets everything that the built-in ones have."""

import asyncio
import socket
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass

import aiohttp
import pytest

from gateway_aio import GatewayLimits, Lifecycle, Settings, app
from gateway_aio.settings import TcpSettings
from tests.gateway import toy_protocol
from tests.gateway.running import running
from tests.gateway.speech import FAULT, SHORT


@dataclass
class Toy:
    http: aiohttp.ClientSession
    tcp_address: tuple
    lifecycle: Lifecycle
    stack: AsyncExitStack

    async def connect(self, transport):
        """Returns a line-based connection, over "websocket" or "tcp"."""
        if transport == "websocket":
            opening = self.http.ws_connect("/toy/socket", headers={"X-Key": "secret"})
            return WebSocketLines(await self.stack.enter_async_context(opening))
        reader, writer = await asyncio.open_connection(*self.tcp_address)
        self.stack.callback(writer.close)
        return TcpLines(reader, writer)


class Lines:
    async def until(self, wanted):
        lines = []
        while wanted not in lines:
            lines.append(await self.receive())
            assert lines[-1] is not None, f"closed after {lines[:-1]}"
        return lines


class WebSocketLines(Lines):
    def __init__(self, socket):
        self.send, self.close, self._socket = socket.send_str, socket.close, socket

    async def receive(self):
        frame = await self._socket.receive()
        return frame.data if frame.type is aiohttp.WSMsgType.TEXT else None


class TcpLines(Lines):
    def __init__(self, reader, writer):
        self._reader, self._writer = reader, writer

    async def send(self, line):
        self._writer.write(f"{line}\n".encode())

    async def receive(self):
        with suppress(ConnectionResetError):
            return (await self._reader.readline()).decode().strip() or None

    async def close(self):
        self._writer.close()


@pytest.fixture
async def toy(no_logged_errors, tap, limits, monkeypatch):
    added = [toy_protocol.OVER_HTTP, toy_protocol.OVER_TCP]
    monkeypatch.setattr(app, "PROTOCOLS", [*app.PROTOCOLS, *added])
    listener, lifecycle = socket.create_server(("127.0.0.1", 0)), Lifecycle()
    settings = Settings(limits, tcp={"toy": TcpSettings(listener, api_key="secret")})
    async with running(tap.address, settings, lifecycle) as http, AsyncExitStack() as stack:
        yield Toy(http, listener.getsockname(), lifecycle, stack)


@pytest.fixture(params=["websocket", "tcp"])
async def lines(request, toy):
    return await toy.connect(request.param)


async def refusal(response):
    return response.status, await response.json()


async def test_a_request_is_spoken_with_the_protocols_own_key(toy, tap):
    response = await toy.http.post("/toy/say", data=SHORT, headers={"X-Key": "secret"})
    assert len(await response.read()) / 44.1 == pytest.approx(tap.calls[0].audio_ms, abs=1.1)
    assert tap.calls[0].metadata["authorization"] == "Bearer secret"


async def test_errors_from_the_service_and_from_the_middleware_have_its_format(toy, tap):
    tap.fail_before_audio = FAULT
    answers = [
        await toy.http.post("/toy/say", data=SHORT),
        await toy.http.post("/toy/say", data=SHORT, headers={"Origin": "https://example.com"}),
        await toy.http.post("/toy/anyone/voices"),
    ]
    assert [await refusal(answer) for answer in answers] == [
        (500, {"oops": "ENGINE_FAULT"}),
        (403, {"oops": "ORIGIN_FORBIDDEN"}),
        (405, {"oops": "WRONG_METHOD"}),
    ]
    assert len(tap.calls) == 1


async def test_contexts_run_side_by_side_and_are_cancelled_apart(lines, tap):
    for context in "abc":
        await lines.send(f"{context} say Hello")
        await lines.until(f"{context} flushed")
    await lines.send("a cancel")
    await tap.calls[0].over.wait()
    await lines.send("c end there.")
    await lines.until("c finished")
    await lines.send("nonsense")
    await lines.send("b end there.")
    answers = await lines.until("b finished")
    assert [line for line in answers if not line.startswith("b ")] == ["- BAD_FIELD"]
    assert [call.is_finished for call in tap.calls] == [False, True, True]
    assert {call.metadata["authorization"] for call in tap.calls} == {"Bearer secret"}


@pytest.mark.parametrize("limits", [GatewayLimits(queued_turns=2)])
async def test_contexts_share_one_limit_on_turns_and_free_their_places(lines):
    for context in "abc":
        await lines.send(f"{context} say Hello")
    await lines.until("c OVER_LIMIT")
    for earlier, later in ("ad", "de", "ef"):
        await lines.send(f"{earlier} end there.")
        await lines.until(f"{earlier} finished")
        await lines.send(f"{later} say Hello")
        await lines.until(f"{later} flushed")


async def test_leaving_cancels_the_turn(lines, tap):
    await lines.send("a say Hello")
    await lines.until("a flushed")
    await lines.close()
    await tap.calls[0].over.wait()
    assert not tap.calls[0].is_finished


@pytest.mark.parametrize("limits", [GatewayLimits(connections=1)])
async def test_one_connection_limit_covers_every_listener_but_not_the_probes(toy, lines):
    await lines.send("a end Hi.")
    await lines.until("a finished")
    assert await (await toy.connect("tcp")).receive() == "- OVERLOADED"
    assert await refusal(await toy.http.post("/toy/say")) == (429, {"oops": "OVERLOADED"})
    assert (await toy.http.get("/healthz")).status == 200


async def test_draining_finishes_running_turns_and_refuses_new_ones(toy, lines):
    await lines.send("a say Hello")
    await lines.until("a flushed")
    draining = asyncio.create_task(toy.lifecycle.drain())
    await toy.lifecycle.draining.wait()

    assert await refusal(await toy.http.post("/toy/say")) == (503, {"oops": "NOT_READY"})
    assert await (await toy.connect("tcp")).receive() == "- NOT_READY"
    await lines.send("b say Too late")
    assert await lines.receive() == "b NOT_READY"
    assert not draining.done()

    await lines.send("a end there.")
    await lines.until("a finished")
    assert await lines.receive() is None
    await draining


async def test_a_turn_that_outlasts_the_grace_period_ends_in_an_error(toy, lines):
    await lines.send("a say Hello")
    await lines.until("a flushed")
    await toy.lifecycle.cut_off()
    assert [await lines.receive(), await lines.receive()] == ["a NOT_READY", None]


async def test_a_silent_peer_is_dropped(lines, limits, skip_time):
    await lines.send("nonsense")
    await lines.until("- BAD_FIELD")
    skip_time(limits.silent_peer_s)
    assert await lines.receive() is None


@pytest.mark.parametrize("limits", [GatewayLimits(body_bytes=100)])
async def test_a_tcp_message_is_bounded(toy):
    lines = await toy.connect("tcp")
    await lines.send("a say " + "word " * 30)
    assert [await lines.receive(), await lines.receive()] == ["- OVER_LIMIT", None]
