import asyncio


async def eventually(is_so):
    """Waits for something that a server does in its own time. `is_so` is awaited."""
    async with asyncio.timeout(30):
        while not await is_so():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
