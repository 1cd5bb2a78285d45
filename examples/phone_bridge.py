"""Greets each caller on a phone line, and stops when the caller speaks.

    python examples/phone_bridge.py "Thanks for calling. How can I help?"

The carrier connects to ws://127.0.0.1:8765/ with the messages of Twilio's Media Streams. Audio goes
both ways as 20 ms frames of 8 kHz mu-law. The carrier returns each mark once the audio before it
has been played, which is how the bridge knows what the caller has heard.
"""

import argparse
import asyncio
import base64
import itertools
from collections.abc import AsyncIterable, AsyncIterator

from aiohttp import WSMsgType, web

import onset

FRAME_MS = 20
FRAME_BYTES = 160
SILENCE = b"\xff"
LEAD_MS = 200
MARK_EVERY_MS = 100
# A stand-in for a voice activity detector: this many frames in a row above about -30 dBFS.
LOUD_FRAMES = 5
LOUD_LEVEL = 40


async def frames(turn: onset.AsyncTurn) -> AsyncIterator[bytes]:
    """Cuts a turn's audio into whole frames, and fills the last with silence."""
    audio = b""
    async for event in turn:
        if isinstance(event, onset.Audio):
            audio += event.data
            while len(audio) >= FRAME_BYTES:
                yield audio[:FRAME_BYTES]
                audio = audio[FRAME_BYTES:]
    if audio:
        yield audio.ljust(FRAME_BYTES, SILENCE)


def is_loud(frame: bytes) -> bool:
    """Whether a frame is loud. A mu-law byte's low seven bits, inverted, are its log level."""
    return sum(~byte & 0x7F for byte in frame) > LOUD_LEVEL * len(frame)


class Line:
    """One phone call."""

    def __init__(self, socket: web.WebSocketResponse, client: onset.AsyncClient, sid: str) -> None:
        self._socket = socket
        self._client = client
        self._sid = sid
        self._mark_names = map(str, itertools.count())
        self._marks: dict[str, int] = {}
        self._played_ms = 0
        self._loud_frames = 0
        self._turn: onset.AsyncTurn | None = None

    async def say(self, text: str | AsyncIterable[str]) -> str:
        """Speaks, and returns the text that the caller heard, for the agent's history."""
        self._played_ms = 0
        async with self._client.stream(text, encoding="mulaw", sample_rate_hz=8000) as turn:
            self._turn = turn
            await self._send_audio(turn)
            while self._marks and not turn.cancelled:  # noqa: ASYNC110
                await asyncio.sleep(FRAME_MS / 1000)
        # A carrier answers `clear` by returning the marks that it never reached.
        self._marks.clear()
        if turn.cancelled:
            await self._send("clear")
        return turn.text_heard(self._played_ms)

    def on_audio(self, frame: bytes) -> None:
        self._loud_frames = self._loud_frames + 1 if is_loud(frame) else 0
        if self._turn and self._loud_frames >= LOUD_FRAMES:
            self._turn.cancel()

    def on_mark(self, name: str) -> None:
        if self._turn and name in self._marks:
            self._played_ms = self._marks.pop(name)
            self._turn.report_playback(self._played_ms)

    async def _send_audio(self, turn: onset.AsyncTurn) -> None:
        clock = asyncio.get_running_loop().time
        sent_ms, underrun_at = 0, clock()
        async for frame in frames(turn):
            await asyncio.sleep(underrun_at - clock() - LEAD_MS / 1000)
            if turn.cancelled:
                return
            await self._send("media", media={"payload": base64.b64encode(frame).decode()})
            sent_ms += FRAME_MS
            underrun_at = max(underrun_at, clock()) + FRAME_MS / 1000
            if sent_ms % MARK_EVERY_MS == 0:
                await self._mark(sent_ms)
        await self._mark(sent_ms)

    async def _mark(self, sent_ms: int) -> None:
        name = next(self._mark_names)
        self._marks[name] = sent_ms
        await self._send("mark", mark={"name": name})

    async def _send(self, event: str, **fields: object) -> None:
        await self._socket.send_json({"event": event, "streamSid": self._sid, **fields})


async def converse(line: Line, greeting: str) -> None:
    """An agent's loop of listening and answering goes here."""
    print("The caller heard:", await line.say(greeting), flush=True)


async def make_app(server: str, greeting: str) -> web.Application:
    client = onset.AsyncClient(server)

    async def answer(request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        line = conversation = None
        async with asyncio.TaskGroup() as tasks:
            async for message in socket:
                match message.json() if message.type is WSMsgType.TEXT else None:
                    case {"event": "start", "streamSid": sid} if not line:
                        line = Line(socket, client, sid)
                        conversation = tasks.create_task(converse(line, greeting))
                    case {"event": "media", "media": {"payload": payload}} if line:
                        line.on_audio(base64.b64decode(payload))
                    case {"event": "mark", "mark": {"name": name}} if line:
                        line.on_mark(name)
                    case {"event": "stop"}:
                        break
            if conversation:
                conversation.cancel()
        return socket

    app = web.Application()
    app.router.add_get("/", answer)
    app.on_cleanup.append(lambda _: client.close())
    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Greet callers on a phone line.")
    parser.add_argument("greeting")
    parser.add_argument("--server", default="127.0.0.1:50051", help="Onset's gRPC address")
    parser.add_argument("--port", type=int, default=8765)
    args = parser.parse_args()
    web.run_app(make_app(args.server, args.greeting), host="127.0.0.1", port=args.port)
