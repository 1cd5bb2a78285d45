import asyncio

import pytest

import onset


class Blocking:
    """The sync client behind the async one's interface, so that each test runs on both."""

    def __init__(self, target, **settings):
        self._client = onset.Client(target, **settings)

    def stream(self, text, **options):
        return BlockingTurn(self._client.stream(text, **options))

    async def synthesize(self, text, **options):
        return self._client.synthesize(text, **options)

    async def voices(self):
        return self._client.voices()

    async def close(self):
        self._client.close()


class BlockingTurn:
    def __init__(self, turn):
        self._turn = turn

    def __getattr__(self, name):
        return getattr(self._turn, name)

    async def __aiter__(self):
        events = iter(self._turn)
        while event := await asyncio.to_thread(next, events, None):
            yield event


@pytest.fixture(params=[Blocking, onset.AsyncClient], ids=["sync", "async"])
async def connect(request):
    clients = []

    def connect(target, retries=10):
        clients.append(request.param(target, retries=retries))
        return clients[-1]

    yield connect
    for client in clients:
        await client.close()
