"""The rules of a socket.

Turns wait in a queue, and only the first one's events go out. It leaves the queue in the same step
that writes its ending, so each turn has exactly one, and nothing of it follows. The second begins
when the first reaches its last words, told how long those will last: its audio is then ready in
time, and it takes nothing from listeners who are more urgent.

At most one turn, the newest, is open to text. It stays so after an error, and drops what it gets.
"""

import asyncio
from collections import deque
from typing import Any, Protocol

from gateway_aio import wire
from gateway_aio.backend.client import Backend
from gateway_aio.errors import bad_field, error_json, over_limit, stopping
from gateway_aio.limits import Limits
from gateway_aio.protocols.websocket.messages import ClientMessage, parse_message
from gateway_aio.protocols.websocket.turn import ProxiedTurn
from onset.errors import OnsetError
from onset.transport.rpc import Metadata
from onset.v1 import tts_pb2 as pb


class Listener(Protocol):
    """Both methods write at once, and only then wait for a slow reader."""

    async def send_audio(self, data: bytes) -> None: ...

    async def send_event(self, event: dict[str, Any]) -> None: ...


class Conversation:
    def __init__(
        self,
        backend: Backend,
        metadata: Metadata,
        listener: Listener,
        limits: Limits,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self.heard_until = 0.0
        """When a listener reaches the end of the last turn that was sent."""
        self._backend = backend
        self._limits = limits
        self._metadata = metadata
        self._listener = listener
        self._tasks = tasks
        self._config = pb.SynthesisConfig()
        self._traceparent: str | None = None
        self._queue: deque[ProxiedTurn] = deque()
        self._open: ProxiedTurn | None = None
        self._highest_number = -1
        self._takes_turns = True
        self._speaker: asyncio.Task[None] | None = None

    async def receive(self, frame: str | bytes) -> None:
        try:
            message = parse_message(frame, self._limits)
            if message.cancel:
                await self._cancel(message)
            if message.speaks:
                await self._take_text(message)
            elif message.fault:
                raise message.fault
            else:
                self._keep_settings(message)
            self._take_playback(message)
        except OnsetError as error:
            await self._send_error(None, error)

    async def wind_down(self) -> None:
        """Fails each turn that is opened from now on, and returns when none is left."""
        self._takes_turns = False
        while self._speaker and not self._speaker.done():
            await asyncio.wait([self._speaker])

    def cut_off(self) -> None:
        for turn in self._queue:
            turn.fail(stopping())

    def close(self) -> None:
        self._drop_turns()
        if self._speaker:
            self._speaker.cancel()

    async def _cancel(self, message: ClientMessage) -> None:
        if message.turn is not None and not message.speaks:
            # A listener can interrupt before the turn's first token has come.
            self._highest_number = max(self._highest_number, message.turn)
        await self._listener.send_event({"cancelled": {"turns": self._drop_turns()}})

    def _drop_turns(self) -> list[int]:
        dropped, self._queue, self._open = self._queue, deque(), None
        for turn in dropped:
            turn.close()
        return [turn.number for turn in dropped]

    def _keep_settings(self, message: ClientMessage) -> None:
        if message.request.HasField("config"):
            self._config = message.request.config
        if message.traceparent is not None:
            self._traceparent = message.traceparent

    async def _take_text(self, message: ClientMessage) -> None:
        request, fault = message.request, message.fault
        if self._open and message.turn in (None, self._open.number):
            turn = self._open
            if request.HasField("config"):
                fault = bad_field("config is allowed with a turn's first text, or by itself")
        elif message.turn is None or message.turn > self._highest_number:
            self._keep_settings(message)
            turn = await self._open_turn(message.turn)
        else:
            return
        if fault:
            turn.fail(fault)
        turn.add(
            pb.StreamSynthesizeRequest(text=request.text, flush=request.flush, end=request.end)
        )
        if request.end:
            self._open = None
        self._speak_soon()

    async def _open_turn(self, number: int | None) -> ProxiedTurn:
        if self._open:
            self._open.add(pb.StreamSynthesizeRequest(end=True))
        self._highest_number = max(self._highest_number, 0) + 1 if number is None else number
        config, metadata = self._take_config(), self._take_metadata()
        turn = self._open = ProxiedTurn(self._highest_number, config, metadata, self._limits)
        if not self._takes_turns:
            turn.fail(stopping())
        if len(self._queue) < (most := self._limits.queued_turns):
            self._queue.append(turn)
        else:
            error = over_limit(f"a socket is limited to {most} unfinished turns")
            turn.fail(error)
            await self._send_error(turn.number, error)
        return turn

    def _take_config(self) -> pb.SynthesisConfig:
        config = self._config
        if config.HasField("ordering"):
            self._config = pb.SynthesisConfig()
            self._config.CopyFrom(config)
            self._config.ClearField("ordering")
        return config

    def _take_metadata(self) -> Metadata:
        traceparent, self._traceparent = self._traceparent, None
        if traceparent is None:
            return self._metadata
        kept = [entry for entry in self._metadata if entry[0] not in ("traceparent", "tracestate")]
        return [*kept, ("traceparent", traceparent)]

    def _take_playback(self, message: ClientMessage) -> None:
        if message.request.HasField("playback"):
            for turn in self._queue:
                if message.turn in (None, turn.number):
                    turn.add(pb.StreamSynthesizeRequest(playback=message.request.playback))
                    return

    def _speak_soon(self) -> None:
        self._start_next_if_due()
        if self._speaker is None or self._speaker.done():
            self._speaker = self._tasks.create_task(self._speak())

    def _start_next_if_due(self) -> None:
        if len(self._queue) > 1 and self._queue[0].is_nearly_done:
            self._queue[1].start(self._backend, not_before=self._queue[0].heard_until)

    async def _speak(self) -> None:
        while self._queue:
            turn = self._queue[0]
            turn.start(self._backend)
            ending = await self._relay(turn)
            turn.close()
            if turn not in self._queue:
                continue  # `cancelled` was its ending.
            self._queue.popleft()
            self.heard_until = turn.heard_until
            if self._queue:
                self._queue[0].start(self._backend, not_before=turn.heard_until)
            await self._listener.send_event({"turn": turn.number, **ending})

    async def _relay(self, turn: ProxiedTurn) -> dict[str, Any]:
        """Sends a turn's events, all but its ending."""
        ending: dict[str, Any] = {}
        try:
            async for event in turn.events():
                if event.HasField("audio"):
                    await self._listener.send_audio(event.audio.data)
                elif event.HasField("finished"):
                    ending = wire.to_json(event)
                else:
                    await self._listener.send_event({"turn": turn.number, **wire.to_json(event)})
                self._start_next_if_due()
        except OnsetError as error:
            return error_json(error)
        return ending

    async def _send_error(self, number: int | None, error: OnsetError) -> None:
        await self._listener.send_event({"turn": number, **error_json(error)})
