import asyncio

PATIENCE_S = 120
"""How long a test waits for something that must happen. Only a failing test waits it out."""


async def eventually(is_so):
    """Waits for something that a server does in its own time. `is_so` is awaited."""
    async with asyncio.timeout(PATIENCE_S):
        while not await is_so():  # noqa: ASYNC110
            await asyncio.sleep(0.05)


async def wait_until(is_so):
    """Like `eventually`, for a plain function."""
    async with asyncio.timeout(PATIENCE_S):
        while not is_so():  # noqa: ASYNC110
            await asyncio.sleep(0.005)
