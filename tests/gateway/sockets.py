"""Reading a WebSocket in tests."""

import aiohttp

from tests.support.waiting import PATIENCE_S

ENDINGS = ("finished", "error", "cancelled")


def kind(message):
    return "audio" if isinstance(message, bytes) else next(key for key in message if key != "turn")


async def receive(socket):
    frame = await socket.receive(timeout=PATIENCE_S)
    assert frame.type in (aiohttp.WSMsgType.TEXT, aiohttp.WSMsgType.BINARY)
    return frame.json() if frame.type is aiohttp.WSMsgType.TEXT else frame.data


async def until(socket, *kinds):
    """Every message up to the first of one of these kinds; by default, up to an ending."""
    messages = [await receive(socket)]
    while kind(messages[-1]) not in (kinds or ENDINGS):
        messages.append(await receive(socket))
    return messages


async def send(socket, *messages):
    for message in messages:
        await socket.send_json(message)


def audio_of(messages):
    return b"".join(message for message in messages if isinstance(message, bytes))


def text_of(messages):
    return " ".join(m["segment"]["text"].strip() for m in messages if kind(m) == "segment")


def turns_of(messages):
    return {message["turn"] for message in messages if kind(message) != "audio"}
