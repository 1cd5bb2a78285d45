"""Keys and tokens. The gateway only passes them on, and the service judges them."""

import asyncio
import logging

from aiohttp import web

from gateway_aio import wire
from gateway_aio.backend.client import BACKEND, Backend, forwarded_metadata
from gateway_aio.http_streaming import read_json
from gateway_aio.origins import is_loopback
from onset.errors import OnsetError
from onset.transport.rpc import Metadata
from onset.v1 import tts_pb2 as pb

log = logging.getLogger("onset")

_ASK_AGAIN_S = 1.0


async def tokens(request: web.Request) -> web.Response:
    fields = await read_json(request) if request.body_exists else {}
    wanted = wire.to_message(fields, pb.CreateTokenRequest)
    token = await request.app[BACKEND].create_token(wanted, forwarded_metadata(request.headers))
    return web.json_response(wire.to_json(token), headers={"Cache-Control": "no-store"})


def offered_token(request: web.Request) -> str | None:
    """A browser can set no header on a WebSocket but its subprotocols."""
    offered = map(str.strip, request.headers.get("Sec-WebSocket-Protocol", "").split(","))
    return next((each for each in offered if each.startswith("onset-token.")), None)


async def refuse_bad_key(backend: Backend, metadata: Metadata) -> None:
    """For an early answer. With the service away it lets all pass, as each turn is checked too."""
    try:
        await backend.list_voices(metadata)
    except OnsetError as error:
        if error.reason == "BAD_KEY":
            raise


async def warn_if_open_to_all(backend: Backend, host: str) -> None:
    while not is_loopback(host):
        try:
            await backend.list_voices(())
        except OnsetError as error:
            if error.reason == "BAD_KEY":
                return
            await asyncio.sleep(_ASK_AGAIN_S)
        else:
            log.warning("anyone who can reach %s may use this server: see --key-file", host)
            return
