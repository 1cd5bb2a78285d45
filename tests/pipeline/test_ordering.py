"""Ordering keys, over real calls of both kinds."""

import asyncio
import uuid

import pytest
from grpc import StatusCode

from tests.support.calls import SENTENCE, Stream, failure_of, synthesize


@pytest.fixture
def at():
    key = uuid.uuid4().hex
    return lambda index: {"ordering": {"key": key, "index": index}}


async def is_still_waiting(task):
    done, _ = await asyncio.wait([task], timeout=0.3)
    return not done


async def test_calls_that_arrive_in_reverse_are_answered_by_index(stub, at):
    answered = []

    async def call(index, text):
        await synthesize(stub, text, seed=index, **at(index))
        answered.append(index)

    later = [asyncio.create_task(call(index, "Yes.")) for index in (3, 2, 1)]
    assert await is_still_waiting(later[-1])
    await asyncio.gather(call(0, SENTENCE), *later)
    assert answered == [0, 1, 2, 3]


async def test_a_stream_sends_nothing_until_the_one_before_is_cancelled(stub, at):
    first = await Stream.open(stub, "One. Two", **at(0))
    await first.read_until("audio")
    second = await Stream.open(stub, "Three.", end=True, **at(1))
    started = asyncio.create_task(second.read_until("started"))
    assert await is_still_waiting(started)
    first.call.cancel()
    await started
    await second.read_until("finished")


@pytest.mark.parametrize("bad", [{"speed": 9}, {"voice": "nobody"}])
async def test_an_index_that_fails_its_checks_releases_the_next(stub, at, bad):
    waiting = asyncio.create_task(synthesize(stub, "Next.", **at(1)))
    await failure_of(synthesize(stub, "First.", **bad, **at(0)))
    assert (await waiting).audio


async def test_a_repeated_index_is_refused_and_the_key_lives_on(stub, at):
    await synthesize(stub, "Once.", **at(0))
    failure = await failure_of(synthesize(stub, "Twice.", **at(0)))
    assert (failure.code, failure.reason) == (StatusCode.ALREADY_EXISTS, "INDEX_REPEATED")
    assert (await synthesize(stub, "On.", **at(1))).audio


async def test_a_repeat_of_a_running_index_does_not_pass_its_floor_on(stub, at):
    first = await Stream.open(stub, "One. Two", **at(0))
    await first.read_until("audio")
    await failure_of(synthesize(stub, "Again.", **at(0)))
    waiting = asyncio.create_task(synthesize(stub, "Next.", **at(1)))
    assert await is_still_waiting(waiting)
    await first.send(end=True)
    await first.read_until("finished")
    assert (await waiting).audio
