"""The session core: what every protocol shares. It knows no wire format and no web framework.

A `GatewaySession` is one HTTP request or one connection, with its client's credentials. A
`ProxiedTurn` is one turn's call to the service, with failover and telemetry. A protocol that has
one turn for each request needs only those two.

A protocol with many turns on a connection supplies an `Adapter`, and a `Conversation` drives it.
The adapter turns the client's messages into calls of `open_turn`, `write`, `report_playback` and
`cancel`, and turns events back into messages. The conversation keeps these rules:

- Each turn belongs to a context. Contexts run side by side, and the turns of one context are sent
  in order: only the events of its head go out.
- Each turn has exactly one ending: a `finished` event, an error, or its id among those that
  `cancel` returns. Nothing of it follows. A turn leaves its queue in the step that writes the
  ending, so a cancel cannot come between the two.
- The second turn of a context starts when the head reaches its last words, with a start delay of
  the time that those will take. Its audio is then ready in time, and it takes no slot from a more
  urgent turn.
- Writing text never waits, so a cancel behind that text is always read. A slow reader slows its
  own turns and no others.
"""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeAlias, TypeVar

from gateway_aio.backend.client import Backend
from gateway_aio.backend.failover import FailoverCall
from gateway_aio.errors import over_limit, stopping
from gateway_aio.lifecycle import Lifecycle
from gateway_aio.settings import GatewayLimits, WebRtcSettings
from gateway_aio.telemetry import TurnRecord, count_connection
from onset.errors import OnsetError
from onset.transport.reasons import Reason
from onset.transport.rpc import Metadata
from onset.v1 import tts_pb2 as pb

TurnId: TypeAlias = int | str
Incoming = TypeVar("Incoming")

_MERGED_CHARACTERS = 1_000
_LAST_CHARACTERS = 40
"""With no more than this left to announce, a turn is on its last words or on closing markup."""
_LONGEST_START_DELAY_MS = 60_000
_MESSAGES_AT_ONCE = 32


@dataclass(frozen=True, slots=True)
class Gateway:
    """What all sessions share."""

    backend: Backend
    limits: GatewayLimits
    lifecycle: Lifecycle
    max_wait_ms: int
    """The default for protocols whose clients do not retry a refusal."""
    webrtc: WebRtcSettings = field(default_factory=WebRtcSettings)


class GatewaySession:
    """One request or connection. The service checks its credentials; the gateway passes them on."""

    def __init__(
        self, gateway: Gateway, transport: str, metadata: Metadata, abort: Callable[[], None]
    ) -> None:
        """`transport` labels its spans and metrics. `abort` drops its connection."""
        self.gateway = gateway
        self.limits = gateway.limits
        self.transport = transport
        self.metadata = metadata
        """The credentials and trace context that go with each call to the service."""
        self.on_cut_off = abort
        self._voices: Sequence[pb.Voice] = ()

    @contextmanager
    def admitted(self) -> Iterator[None]:
        """Holds the session's place. Raises if the gateway is draining or full."""
        with self.gateway.lifecycle.admit(self, self.limits.connections):
            yield

    def cut_off(self) -> None:
        self.on_cut_off()

    async def list_voices(self) -> pb.ListVoicesResponse:
        listed = await self.gateway.backend.list_voices(self.metadata)
        self._voices = listed.voices
        return listed

    async def known_voices(self) -> Sequence[pb.Voice]:
        """The voices as this session last listed them, so that a second look needs no call."""
        return self._voices or (await self.list_voices()).voices

    async def recent_voices(self) -> Sequence[pb.Voice]:
        """The voices to choose a turn's from. A call for each request would delay the first sound.

        Never show them to the client, whose key only the turn will check.
        """
        return await self.gateway.backend.recent_voices(self.metadata)

    def use_credentials(self, authorization: str) -> None:
        """Sets the key of a client that sends it in a message, and so had none before."""
        self.metadata = [*self.metadata, ("authorization", authorization)]

    async def create_token(self, request: pb.CreateTokenRequest) -> pb.CreateTokenResponse:
        return await self.gateway.backend.create_token(request, self.metadata)

    async def check_key(self) -> None:
        """Raises for a bad key. If the service is down it passes, as each turn is checked too."""
        try:
            await self.list_voices()
        except OnsetError as error:
            if error.reason == Reason.BAD_KEY:
                raise

    @contextmanager
    def single_turn(self, request: pb.SynthesizeRequest) -> Iterator["ProxiedTurn"]:
        """Starts a turn whose text is all known. Leaving the block cancels what is left of it."""
        if not request.config.HasField("max_wait_ms"):
            request.config.max_wait_ms = self.gateway.max_wait_ms
        turn = ProxiedTurn(self, 0, request.config)
        try:
            with count_connection(self.transport):
                turn.write(request.text, end=True)
                turn.start()
                yield turn
        finally:
            turn.close()


class ProxiedTurn:
    """One turn: its text on the way to the service, and its events on the way back."""

    def __init__(
        self,
        session: GatewaySession,
        turn_id: TurnId,
        config: pb.SynthesisConfig,
        traceparent: str | None = None,
    ) -> None:
        """A `traceparent` replaces the session's trace context for this turn."""
        self.id = turn_id
        self._backend, self._limits = session.gateway.backend, session.limits
        self._record = TurnRecord(session.transport, _traced(session.metadata, traceparent))
        self._call: FailoverCall | None = None
        self._sender: asyncio.Task[None] | None = None
        self._config = config
        self._unsent = deque([pb.StreamSynthesizeRequest()])  # The first gets the config.
        self._unsent_characters = 0
        self._characters = 0
        self._announced_to = self._known_to_ms = 0
        self._playback_starts_at: float | None = None
        self._not_before = 0.0
        self._is_closed = False
        self._failure: OnsetError | None = None

    @property
    def record(self) -> TurnRecord:
        return self._record

    @property
    def is_closed(self) -> bool:
        return self._is_closed

    @property
    def is_nearly_done(self) -> bool:
        """Whether it is on its last words, so that the turn after it should start."""
        left = self._characters - self._announced_to
        return self._playback_starts_at is not None and left <= _LAST_CHARACTERS

    @property
    def heard_until(self) -> float:
        """The earliest time at which playback can reach the end of the segments so far."""
        if self._playback_starts_at is None:
            return self._not_before
        return self._playback_starts_at + self._known_to_ms / 1000

    def write(self, text: str = "", *, flush: bool = False, end: bool = False) -> None:
        """Queues text for the service, and never waits. A closed or failed turn drops it."""
        self._enqueue(pb.StreamSynthesizeRequest(text=text, flush=flush, end=end))

    def report_playback(self, playback: pb.Playback) -> None:
        self._enqueue(pb.StreamSynthesizeRequest(playback=playback))

    def start(self, not_before: float = 0.0) -> None:
        """Opens the call, once. `not_before` is when the speech ahead of it will have played."""
        self._not_before = max(self._not_before, not_before)
        if self._call or self._is_closed:
            return
        config = self._unsent[0].config
        config.CopyFrom(self._config)
        wait_ms = min(round((not_before - time.monotonic()) * 1000), _LONGEST_START_DELAY_MS)
        config.start_delay_ms = max(config.start_delay_ms, wait_ms)
        self._call = self._backend.open_call(self._record, config, follows_another=not_before > 0)
        self._send_soon()

    async def events(self) -> AsyncGenerator[pb.StreamSynthesizeResponse, None]:
        """Yields the service's events. Raises if the turn fails, and just stops if it is closed."""
        if self._call and not self._is_closed:
            try:
                async for event in self._call:
                    self._record.received(event)
                    # An autoregressive voice's segment is only known as far as its audio.
                    end_ms = event.segment.end_ms or event.audio.end_ms
                    self._known_to_ms = max(self._known_to_ms, end_ms)
                    if event.HasField("segment"):
                        self._announced_to = event.segment.text_end
                    elif event.HasField("audio") and self._playback_starts_at is None:
                        self._playback_starts_at = max(time.monotonic(), self._not_before)
                    yield event
            except OnsetError as error:
                self._record.call_failed(error)
                if error.reason == Reason.UNKNOWN_VOICE:
                    self._backend.forget_lists_with(self._config.voice)
                raise self._backend.for_client(error) from None
        if self._failure:
            raise self._failure

    def fail(self, error: OnsetError) -> None:
        """Closes the turn with an error, which its client gets as the turn's ending."""
        if not self._is_closed:
            self._failure = error
            self._record.gateway_failed(error)
            self.close()

    def close(self) -> None:
        """Cancels whatever is left of the call, and drops any text that follows."""
        self._is_closed = True
        self._unsent.clear()
        if self._call:
            self._call.cancel()
        if self._sender:
            self._sender.cancel()
        self._record.close()

    def _enqueue(self, request: pb.StreamSynthesizeRequest) -> None:
        if self._is_closed:
            return
        self._characters += len(request.text)
        self._unsent_characters += len(request.text)
        if not (self._unsent and _merge(self._unsent[-1], request)):
            self._unsent.append(request)
        if self._unsent_characters > (most := self._limits.turn_characters):
            self.fail(over_limit(f"a turn is limited to {most:,} characters"))
        elif len(self._unsent) > (most := self._limits.queued_flushes):
            self.fail(over_limit(f"more than {most:,} flushes are waiting"))
        else:
            self._send_soon()

    def _send_soon(self) -> None:
        if self._call and (self._sender is None or self._sender.done()):
            self._sender = asyncio.create_task(self._send(self._call))

    async def _send(self, call: FailoverCall) -> None:
        while self._unsent:
            request = self._unsent.popleft()
            self._unsent_characters -= len(request.text)
            await call.send(request)
            self._record.wrote(request)


class Adapter(Protocol[Incoming]):
    """A protocol's side of a conversation: its messages in, and events out.

    The two `send` methods must write before they first wait, or a cancel's answer could overtake
    what they send. They should then wait for a slow reader.
    """

    async def receive(self, conversation: "Conversation[Incoming]", message: Incoming, /) -> None:
        """Acts on a client's message. An `OnsetError` that it raises goes to `send_error`."""

    async def send_event(self, turn: ProxiedTurn, event: pb.StreamSynthesizeResponse) -> None: ...

    async def send_error(self, turn: ProxiedTurn | None, error: OnsetError) -> None:
        """Sends a turn's ending or, with no turn, the answer to a bad message."""


@dataclass(slots=True)
class _TurnQueue:
    """The unfinished turns of one context, and the task that sends their events."""

    turns: deque[ProxiedTurn] = field(default_factory=deque)
    relay: asyncio.Task[None] | None = None

    def start_next_if_due(self) -> None:
        if len(self.turns) > 1 and self.turns[0].is_nearly_done:
            self.turns[1].start(not_before=self.turns[0].heard_until)


class Conversation(Generic[Incoming]):
    """The turns of one connection. The module's docstring has its rules."""

    def __init__(self, session: GatewaySession, adapter: Adapter[Incoming]) -> None:
        self.session = session
        self.heard_until = 0.0
        """When playback reaches the end of the last turn that was sent."""
        self._adapter = adapter
        self._queues: dict[str, _TurnQueue] = {}
        self._tasks = asyncio.TaskGroup()
        self._finishing = asyncio.Event()

    async def run(self, messages: AsyncIterable[Incoming]) -> None:
        """Serves until the messages end, or no turn is left after a drain or `finish`.

        Whatever the adapter or the messages raise comes out in an `ExceptionGroup`.
        """
        self.session.on_cut_off = self._fail_all
        with count_connection(self.session.transport):
            async with self._tasks as tasks:
                exits = [
                    tasks.create_task(self._read(messages)),
                    tasks.create_task(self._drain(self.session.gateway.lifecycle.draining)),
                    tasks.create_task(self._drain(self._finishing)),
                ]
                try:
                    await asyncio.wait(exits, return_when=asyncio.FIRST_COMPLETED)
                finally:
                    for task in exits:
                        task.cancel()
                    self._close()

    async def open_turn(
        self,
        turn_id: TurnId,
        config: pb.SynthesisConfig,
        *,
        context: str = "",
        traceparent: str | None = None,
    ) -> ProxiedTurn:
        """Queues a new turn in a context. A refused one has failed already, and drops its text."""
        turn = ProxiedTurn(self.session, turn_id, config, traceparent)
        if self.session.gateway.lifecycle.draining.is_set():
            turn.fail(stopping())
        if self._is_full(context):
            most = self.session.limits.queued_turns
            error = over_limit(f"a socket is limited to {most} unfinished turns")
            turn.fail(error)
            await self._adapter.send_error(turn, error)
            return turn
        queue = self._queues.setdefault(context, _TurnQueue())
        queue.turns.append(turn)
        # Neither call starts before the adapter has written the turn's first text, or failed it.
        if queue.relay:
            asyncio.get_running_loop().call_soon(queue.start_next_if_due)
        else:
            queue.relay = self._tasks.create_task(self._relay(context, queue))
        return turn

    def turns(self, context: str = "") -> list[ProxiedTurn]:
        """Returns a context's unfinished turns, the head first."""
        return [*queue.turns] if (queue := self._queues.get(context)) else []

    def cancel(self, context: str = "") -> list[TurnId]:
        """Drops a context's unfinished turns, and returns their ids. They send nothing more."""
        dropped = self.turns(context)
        for turn in dropped:
            self._queues[context].turns.popleft()
            turn.close()
        return [turn.id for turn in dropped]

    def finish(self) -> None:
        """Ends the conversation as soon as no turn is left."""
        self._finishing.set()

    def _is_full(self, context: str) -> bool:
        most = self.session.limits.queued_turns
        turns = sum(len(queue.turns) for queue in self._queues.values())
        # A cancelled context has no turns, but keeps its task until the client reads.
        return turns >= most or (context not in self._queues and len(self._queues) >= most)

    async def _read(self, messages: AsyncIterable[Incoming]) -> None:
        count = 0
        async for message in messages:
            try:
                await self._adapter.receive(self, message)
            except OnsetError as error:
                await self._adapter.send_error(None, error)
            # Buffered messages come with no wait, and a burst of them would hold the event loop.
            if (count := count + 1) % _MESSAGES_AT_ONCE == 0:
                await asyncio.sleep(0)

    async def _drain(self, signal: asyncio.Event) -> None:
        await signal.wait()
        while relays := [queue.relay for queue in self._queues.values() if queue.relay]:
            await asyncio.wait(relays)

    async def _relay(self, context: str, queue: _TurnQueue) -> None:
        """Sends a context's turns in order, and forgets the context when it has none."""
        try:
            while queue.turns:
                turn = queue.turns[0]
                turn.start()
                ending = await self._relay_until_ending(turn, queue)
                turn.close()
                if turn not in queue.turns:
                    continue  # The cancel was its ending.
                queue.turns.popleft()
                self.heard_until = turn.heard_until
                if queue.turns:
                    queue.turns[0].start(not_before=turn.heard_until)
                if isinstance(ending, OnsetError):
                    await self._adapter.send_error(turn, ending)
                elif ending:
                    await self._adapter.send_event(turn, ending)
        finally:
            self.cancel(context)  # Turns are left only if the connection has failed.
            del self._queues[context]

    async def _relay_until_ending(
        self, turn: ProxiedTurn, queue: _TurnQueue
    ) -> pb.StreamSynthesizeResponse | OnsetError | None:
        """Sends a turn's events, and returns its ending unsent. A closed turn has none."""
        finished = None
        try:
            async for event in turn.events():
                if event.HasField("finished"):
                    finished = event
                else:
                    await self._adapter.send_event(turn, event)
                queue.start_next_if_due()
        except OnsetError as error:
            return error
        return finished

    def _fail_all(self) -> None:
        for queue in self._queues.values():
            for turn in queue.turns:
                turn.fail(stopping())

    def _close(self) -> None:
        for context, queue in self._queues.items():
            self.cancel(context)
            if queue.relay:
                queue.relay.cancel()


def _traced(metadata: Metadata, traceparent: str | None) -> Metadata:
    if traceparent is None:
        return metadata
    kept = [entry for entry in metadata if entry[0] not in ("traceparent", "tracestate")]
    return [*kept, ("traceparent", traceparent)]


def _merge(earlier: pb.StreamSynthesizeRequest, later: pb.StreamSynthesizeRequest) -> bool:
    """Folds a message into the one before it if that means the same, as it does for most tokens."""
    if (later.text or later.flush) and (earlier.flush or len(earlier.text) > _MERGED_CHARACTERS):
        return False
    if later.text:
        earlier.text += later.text
    earlier.flush |= later.flush
    earlier.end |= later.end
    if later.HasField("playback"):
        earlier.playback.CopyFrom(later.playback)
    return True
