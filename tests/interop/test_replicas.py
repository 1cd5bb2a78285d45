"""Two real replicas under load, behind `onset gateway` and behind HAProxy."""

import asyncio
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, field
from itertools import count

import pytest

import onset
from tests.interop.replicas import Replica, running_haproxy
from tests.support.servers import running_gateway
from tests.support.waiting import eventually

SENTENCE = "Please stay on the line. "
PATIENT = "--grace-s", 600, "--limit", "idle_s=600"
"""Held turns must outlast a restart, however long that takes."""


@dataclass
class Cluster:
    replicas: list
    target: str
    retries_after_a_kill: int
    """The gateway fails over by itself. HAProxy cannot resend a stream, so the client retries."""

    async def each(self, metric):
        return [await replica.metric(metric) for replica in self.replicas]


async def until_turns_end_on(*replicas):
    """Waits for four more turns to end on these replicas, taken together."""

    async def total():
        return sum([await replica.metric("onset_turns_total") for replica in replicas])

    async def has_grown():
        return await total() >= wanted

    wanted = await total() + 4
    await eventually(has_grown)


@pytest.fixture(scope="module", params=["gateway", "haproxy"])
def cluster(request, tmp_path_factory):
    # The gateway is told at once that a replica is going. HAProxy has to poll.
    stop_delay_s = 0 if request.param == "gateway" else 5
    with ExitStack() as stack:
        replicas = []
        for _ in range(2):
            replicas.append(Replica("--stop-delay-s", stop_delay_s, *PATIENT))
            stack.callback(replicas[-1].stop)
        if request.param == "gateway":
            backend = ",".join(f"127.0.0.1:{replica.grpc_port}" for replica in replicas)
            yield Cluster(replicas, stack.enter_context(running_gateway(backend)).http, 0)
        else:
            haproxy = running_haproxy(replicas, tmp_path_factory.mktemp("haproxy"))
            yield Cluster(replicas, stack.enter_context(haproxy), 4)


@dataclass
class Heard:
    events: list = field(default_factory=list)
    error: onset.OnsetError | None = None
    sounds: asyncio.Event = field(default_factory=asyncio.Event)

    async def listen(self, client, text, **options):
        try:
            async for event in client.stream(text(), **options):
                self.events.append(event)
                if isinstance(event, onset.Audio):
                    self.sounds.set()
        except onset.OnsetError as error:
            self.error = error
        return self

    def is_whole(self, text):
        kinds = [type(event) for event in self.events]
        said = " ".join(e.text.strip() for e in self.events if isinstance(e, onset.Segment))
        ends = kinds.count(onset.Started), kinds.count(onset.Finished)
        return not self.error and self.sounds.is_set() and ends == (1, 1) and said == text.strip()


@asynccontextmanager
async def load(client):
    """Three callers, turn after turn. Yields each turn's text and what was heard of it."""
    turns, numbers, is_over = [], count(), False

    async def call_on():
        while not is_over:
            text = f"Gate {next(numbers) % 20}."
            turns.append((text, await Heard().listen(client, text.__iter__)))
            await asyncio.sleep(0.1)

    async with asyncio.TaskGroup() as callers:
        for _ in range(3):
            callers.create_task(call_on())
        try:
            yield turns
        finally:
            is_over = True


@asynccontextmanager
async def held_turns(client, cluster, opening):
    """Turns that stop after `opening` and go on when the block ends; at least one a replica."""
    go_on, turns = asyncio.Event(), []

    async def text():
        yield opening
        await go_on.wait()
        yield "we are back."

    before = await cluster.each("onset_turns_open")
    async with asyncio.TaskGroup() as tasks:
        while True:
            turns.append(heard := Heard())
            tasks.create_task(heard.listen(client, text, idle_flush_ms=0))

            async def has_arrived():
                return sum(await cluster.each("onset_turns_open")) == sum(before) + len(turns)

            if SENTENCE in opening:
                await heard.sounds.wait()
            await eventually(has_arrived)
            now = await cluster.each("onset_turns_open")
            places = [n - b for n, b in zip(now, before, strict=True)]
            if all(places):
                break
            assert len(turns) < 50, "one replica gets no turns"
        yield turns, places
        go_on.set()


async def settle(client, cluster):
    """Waits until the balancer uses both replicas, and they are idle."""
    async with load(client):
        for replica in cluster.replicas:
            await until_turns_end_on(replica)

    async def is_idle():
        return not any(await cluster.each("onset_turns_open"))

    await eventually(is_idle)


async def test_a_rolling_restart_loses_no_turn(cluster):
    opening = SENTENCE + "And "
    async with onset.AsyncClient(cluster.target, retries=0) as client:
        for replica in cluster.replicas:
            await settle(client, cluster)
            async with asyncio.TaskGroup() as tasks:
                async with held_turns(client, cluster, opening) as (sounding, _):
                    restarted = asyncio.Event()
                    loading = tasks.create_task(load_until(restarted, client))
                    await until_turns_end_on(*cluster.replicas)
                    stopping = tasks.create_task(asyncio.to_thread(replica.stop))
                    await eventually(replica.is_draining)
                    # Its held turns must outlast some of the other replica's work.
                    await until_turns_end_on(*(r for r in cluster.replicas if r is not replica))
                assert await stopping == 0
                await asyncio.to_thread(replica.start)
                await until_turns_end_on(replica)
                restarted.set()
            assert all(heard.is_whole(opening + "we are back.") for heard in sounding)
            assert [heard for text, heard in loading.result() if not heard.is_whole(text)] == []


async def load_until(event, client):
    async with load(client) as turns:
        await event.wait()
    return turns


async def test_a_kill_loses_only_turns_that_had_begun_to_sound_there(cluster):
    victim, opening = cluster.replicas[0], SENTENCE + "And "
    async with onset.AsyncClient(cluster.target, retries=cluster.retries_after_a_kill) as client:
        await settle(client, cluster)
        async with (
            held_turns(client, cluster, opening) as (sounding, places),
            held_turns(client, cluster, "And ") as (silent, _),
            load(client) as others,
        ):
            await until_turns_end_on(*cluster.replicas)
            victim.process.kill()
            await asyncio.to_thread(victim.stop)
            await asyncio.to_thread(victim.start)
            await until_turns_end_on(victim)

    assert all(heard.is_whole("And we are back.") for heard in silent)
    lost = [heard for heard in sounding if not heard.is_whole(opening + "we are back.")]
    assert len(lost) == places[0]
    for heard in lost + [heard for text, heard in others if not heard.is_whole(text)]:
        assert heard.sounds.is_set()
        assert heard.error.reason == "NOT_READY"


async def test_calls_that_share_an_ordering_key_reach_one_replica(cluster):
    async with onset.AsyncClient(cluster.target, retries=0) as client:
        await settle(client, cluster)
        before = await cluster.each("onset_turns_total")
        for key in range(50):
            # On another replica, an index would wait for the one before it, and then fail.
            calls = [
                Heard().listen(client, lambda: "Yes.", ordering=onset.Ordering(f"é {key}", index))
                for index in range(3)
            ]
            assert all(heard.is_whole("Yes.") for heard in await asyncio.gather(*calls))
            after = await cluster.each("onset_turns_total")
            if key >= 3 and all(a > b for a, b in zip(after, before, strict=True)):
                return
    pytest.fail("every key went to the same replica")


async def test_no_turn_loses_its_end(cluster):
    def speak():
        with onset.Client(cluster.target, retries=0) as client:
            return [type(list(client.stream("Yes."))[-1]) for _ in range(40)]

    assert set(await asyncio.to_thread(speak)) == {onset.Finished}


async def test_a_refusal_keeps_its_reason_and_a_cancel_frees_its_turn(cluster):
    async with onset.AsyncClient(cluster.target, retries=0) as client:
        await settle(client, cluster)
        for _ in range(20):
            heard = await Heard().listen(client, lambda: iter(SENTENCE), voice="nobody")
            assert heard.error.reason == "UNKNOWN_VOICE"
            assert "nobody" in heard.error.message
        async for _ in client.stream(SENTENCE * 200, max_lead_ms=1000):
            break
        await settle(client, cluster)
        silent = client.stream(never_ending(), idle_flush_ms=0)

        async def has_arrived():
            return any(await cluster.each("onset_turns_open"))

        await eventually(has_arrived)
        silent.cancel()
        await settle(client, cluster)


async def never_ending():
    yield "And"
    await asyncio.Event().wait()
