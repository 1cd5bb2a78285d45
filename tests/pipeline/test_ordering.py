"""Ordering keys, over real calls of both kinds."""

import asyncio
import math

import pytest
from grpc import StatusCode

from onset.v1 import tts_pb2 as pb
from tests.support.calls import SENTENCE, Stream, failure_of, synthesize
from tests.support.in_process import local_service
from tests.support.waiting import wait_until


@pytest.fixture
async def server():
    async with local_service(missing_index_wait_s=math.inf) as service:
        yield service


def at(index):
    return {"ordering": {"key": "reply", "index": index}}


async def is_held_back(server, stub, task, index):
    """Whether the call at `index` has all its audio made, and still has had no answer."""

    def is_made():
        requests = (request for request in server.device.requests if request.index == index)
        return any(segment.is_complete for request in requests for segment in request.segments)

    await wait_until(lambda: task.done() or is_made())
    await stub.ListVoices(pb.ListVoicesRequest())  # Anything already sent arrives before this.
    return not task.done()


async def test_calls_that_arrive_in_reverse_are_answered_by_index(server, stub):
    answered = []

    async def call(index, text):
        await synthesize(stub, text, seed=index, **at(index))
        answered.append(index)

    later = []
    for index in (3, 2, 1):
        later.append(asyncio.create_task(call(index, "Yes.")))
        assert await is_held_back(server, stub, later[-1], index)
    await asyncio.gather(call(0, SENTENCE), *later)
    assert answered == [0, 1, 2, 3]


async def test_a_stream_sends_nothing_until_the_one_before_is_cancelled(server, stub):
    first = await Stream.open(stub, "One. Two", **at(0))
    await first.read_until("audio")
    second = await Stream.open(stub, "Three.", end=True, **at(1))
    started = asyncio.create_task(second.read_until("started"))
    assert await is_held_back(server, stub, started, index=1)
    first.call.cancel()
    await started
    await second.read_until("finished")


@pytest.mark.parametrize("bad", [{"speed": 9}, {"voice": "nobody"}])
async def test_an_index_that_fails_its_checks_releases_the_next(stub, bad):
    waiting = asyncio.create_task(synthesize(stub, "Next.", **at(1)))
    await failure_of(synthesize(stub, "First.", **bad, **at(0)))
    assert (await waiting).audio


async def test_a_repeated_index_is_refused_and_the_key_lives_on(stub):
    await synthesize(stub, "Once.", **at(0))
    failure = await failure_of(synthesize(stub, "Twice.", **at(0)))
    assert (failure.code, failure.reason) == (StatusCode.ALREADY_EXISTS, "INDEX_REPEATED")
    assert (await synthesize(stub, "On.", **at(1))).audio


async def test_a_repeat_of_a_running_index_does_not_release_the_next(server, stub):
    first = await Stream.open(stub, "One. Two", **at(0))
    await first.read_until("audio")
    await failure_of(synthesize(stub, "Again.", **at(0)))
    waiting = asyncio.create_task(synthesize(stub, "Next.", **at(1)))
    assert await is_held_back(server, stub, waiting, index=1)
    await first.send(end=True)
    await first.read_until("finished")
    assert (await waiting).audio
