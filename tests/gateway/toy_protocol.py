"""A tiny protocol on each kind of listener, written as a new protocol's module would be.

A message is a line of "CONTEXT VERB TEXT", where the verb is say, end or cancel. Each answer is a
line of "CONTEXT KIND". The key is in the X-Key header, and an error's body is {"oops": REASON}.
"""

from aiohttp import web

from gateway_aio.errors import bad_field
from gateway_aio.listeners.http import HttpProtocol, Route
from gateway_aio.listeners.http_streaming import AudioOnly, stream_turn
from gateway_aio.listeners.tcp import TcpProtocol
from gateway_aio.listeners.websocket import serve_websocket
from onset.v1 import tts_pb2 as pb


class LineAdapter:
    def __init__(self, send_line):
        self._send_line = send_line

    async def receive(self, conversation, line):
        match line.strip().split(" ", 2):
            case [context, "cancel"]:
                conversation.cancel(context)
                await self._send_line(f"{context} cancelled")
            case [context, "say" | "end" as verb, text]:
                turns = conversation.turns(context) or [
                    await conversation.open_turn(context, pb.SynthesisConfig(), context=context)
                ]
                turns[0].write(text, flush=verb == "say", end=verb == "end")
            case _:
                raise bad_field("expected CONTEXT VERB TEXT")

    async def send_event(self, turn, event):
        await self._send_line(f"{turn.id} {event.WhichOneof('event')}")

    async def send_error(self, turn, error):
        await self._send_line(f"{turn.id if turn else '-'} {error.reason}")


async def say(request, session):
    turn = pb.SynthesizeRequest(text=await request.text())
    return await stream_turn(request, session, turn, AudioOnly())


async def socket(request, session):
    def make_adapter(peer):
        return LineAdapter(peer.send_audio)

    return await serve_websocket(request, session, make_adapter, instead="/toy/say")


async def voices(request, session):
    return web.json_response([voice.name for voice in (await session.list_voices()).voices])


async def read_line(reader, limits):
    return (await reader.readuntil()).decode()


OVER_HTTP = HttpProtocol(
    routes=[
        Route("POST", "/toy/say", say),
        Route("GET", "/toy/socket", socket, transport="websocket"),
        Route("GET", "/toy/{account}/voices", voices),
    ],
    credentials=lambda request: (key := request.headers.get("X-Key")) and f"Bearer {key}",
    error_body=lambda error: {"oops": error.reason},
)
OVER_TCP = TcpProtocol(
    name="toy",
    read_message=read_line,
    make_adapter=lambda peer: LineAdapter(lambda line: peer.send(f"{line}\n".encode())),
    error_frame=lambda error: f"- {error.reason}\n".encode(),
)
