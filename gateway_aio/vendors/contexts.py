"""`ContextAdapter`: the part of an adapter for a socket whose client names each turn."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from gateway_aio.errors import over_limit
from gateway_aio.listeners.websocket import Frame, WebSocketPeer
from gateway_aio.session import Conversation, ProxiedTurn
from gateway_aio.vendors.transcript import Transcript
from gateway_aio.vendors.voices import resolve_voice
from onset.errors import OnsetError
from onset.transport.reasons import Reason
from onset.v1 import tts_pb2 as pb

Message: TypeAlias = dict[str, Any]

LIVEKIT_LEAD_MS = 3_000
"""LiveKit sends nothing at a barge-in, so its turns are made only this far ahead of playback."""
_REMEMBERED_IDS = 256


class Replies(Protocol):
    """One turn's translator from events to a vendor's messages."""

    transcript: Transcript

    def to(self, event: pb.StreamSynthesizeResponse) -> list[Message]: ...


R = TypeVar("R", bound=Replies)


@dataclass(slots=True)
class _OpenContext:
    turn: ProxiedTurn
    room: int
    """Characters and flushes that it may still take. The transcript holds them until spoken."""


class ContextAdapter(ABC, Generic[R]):
    """A context is open until its text ends. After that, its id may open another.

    If an open context fails or is cancelled, the rest of its text is dropped.
    """

    def __init__(self, peer: WebSocketPeer, *, is_livekit: bool) -> None:
        self.peer = peer
        self._max_lead_ms = LIVEKIT_LEAD_MS if is_livekit else 0
        self._open: dict[str, _OpenContext] = {}
        self._dropped: dict[str, None] = {}
        self._unfinished: dict[ProxiedTurn, R] = {}

    @abstractmethod
    def error_message(self, context: str, error: OnsetError) -> Message: ...

    def has_begun(self, context: str) -> bool:
        """Whether the context's text has begun and not ended."""
        return context in self._open or context in self._dropped

    def is_alone(self, turn: ProxiedTurn) -> bool:
        return self._unfinished.keys() <= {turn}

    def replies(self, context: str) -> R | None:
        """Returns the translator of an open context's turn."""
        return self._unfinished[self._open[context].turn] if context in self._open else None

    def replies_of(self, turn: ProxiedTurn) -> R | None:
        return self._unfinished.get(turn)

    async def open(
        self,
        conversation: Conversation[Frame],
        context: str,
        config: pb.SynthesisConfig,
        replies: R,
    ) -> None:
        config.max_lead_ms = self._max_lead_ms
        await resolve_voice(conversation.session, config)
        turn = await conversation.open_turn(context, config, context=context)
        if turn in conversation.turns(context):
            self._open[context] = _OpenContext(turn, conversation.session.limits.turn_characters)
            self._unfinished[turn] = replies
        else:
            self._drop(context)

    def write(self, context: str, text: str, *, flush: bool = False, end: bool = False) -> None:
        if opened := self._open.get(context):
            opened.room -= len(text) + flush
            if opened.room < 0:
                opened.turn.fail(over_limit("this context has more text than a turn may"))
                self._drop(context)
            else:
                transcript = self._unfinished[opened.turn].transcript
                sent = transcript.add(text, ends_word=flush or end, is_last=end)
                opened.turn.write(sent, flush=flush, end=end)
        if end:
            self._open.pop(context, None)
            self._dropped.pop(context, None)

    def end_all(self) -> None:
        for context in [*self._open]:
            self.write(context, "", end=True)

    def cancel(self, conversation: Conversation[Frame], context: str) -> bool:
        """Stops a context's turns, and returns whether it had any."""
        for turn in conversation.turns(context):
            del self._unfinished[turn]
        if context in self._open:
            self._drop(context)
        return bool(conversation.cancel(context))

    async def refuse(self, context: str, error: OnsetError) -> None:
        """Fails a context for a bad message. One that has failed already gets no second error."""
        is_new = not self.has_begun(context)
        if opened := self._open.get(context):
            opened.turn.fail(error)
        self._drop(context)
        if is_new:
            await self.peer.send_json(self.error_message(context, error))

    async def send_error(self, turn: ProxiedTurn | None, error: OnsetError) -> None:
        context = str(turn.id) if turn else ""
        if context in self._open and self._open[context].turn is turn:
            del self._open[context]
            if error.reason != Reason.IDLE:  # Text after a long wait starts afresh.
                self._drop(context)
        if turn:
            self._unfinished.pop(turn, None)
        await self.peer.send_json(self.error_message(context, error))

    async def send_event(self, turn: ProxiedTurn, event: pb.StreamSynthesizeResponse) -> None:
        replies = self._unfinished[turn]
        if is_ending := event.HasField("finished"):
            del self._unfinished[turn]
        for message in replies.to(event):
            if is_ending or turn in self._unfinished:  # A cancel may come between two messages.
                await self.peer.send_json(message, holds_audio=event.HasField("audio"))

    def _drop(self, context: str) -> None:
        self._open.pop(context, None)
        self._dropped[context] = None
        if len(self._dropped) > _REMEMBERED_IDS:
            del self._dropped[next(iter(self._dropped))]
