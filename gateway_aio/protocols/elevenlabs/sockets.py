"""The two WebSockets: `/stream-input` for one turn, and `/multi-stream-input` for many."""

import asyncio
import re
from abc import abstractmethod
from collections.abc import Callable

from aiohttp import WSCloseCode, web

from gateway_aio.backend.client import metadata_entry
from gateway_aio.errors import http_status
from gateway_aio.listeners import sockets
from gateway_aio.listeners.websocket import Frame, WebSocketPeer, serve_websocket
from gateway_aio.protocols.elevenlabs import reconnects
from gateway_aio.protocols.elevenlabs.alignment import Aligner
from gateway_aio.protocols.elevenlabs.chunker import NumberJoiner
from gateway_aio.protocols.elevenlabs.options import UrlOptions, credentials, key_in
from gateway_aio.session import Conversation, GatewaySession, ProxiedTurn
from gateway_aio.vendors.contexts import ContextAdapter, Message
from gateway_aio.vendors.fields import Fields
from gateway_aio.vendors.transcript import Timed
from gateway_aio.vendors.voices import find_voice
from onset.errors import OnsetError
from onset.transport.reasons import Reason
from onset.v1 import tts_pb2 as pb

_KEY_WAIT_S = 20.0
"""How long a socket may stay open before a first message gives its key."""


class _Replies(Aligner):
    """One turn's messages.

    LiveKit counts times from the turn's start, and asks for `sync_alignment`. Pipecat counts from
    the end of the alignment before, and knows no white space but the space.
    """

    def __init__(self, context: str, counts_from_start: bool) -> None:
        super().__init__()
        self.has_spoken = False
        self.has_spoken_since_text = False
        self.is_ending = False
        """Whether the last message was the flush that a framework sends before a normal close."""
        self._context = context
        self._counts_from_start = counts_from_start
        self._origin_ms = 0

    def to(self, event: pb.StreamSynthesizeResponse) -> list[Message]:
        if event.HasField("audio"):
            self.has_spoken = self.has_spoken_since_text = True
        messages = [self._audio(*piece) for piece in self.pieces(event)]
        return [*messages, _final(self._context)] if event.HasField("finished") else messages

    def _audio(self, audio: str, characters: list[Timed]) -> Message:
        alignment = self._alignment(characters) if characters else None
        both = dict.fromkeys(("alignment", "normalizedAlignment"), alignment)
        return {"audio": audio, "isFinal": None, "contextId": self._context or None, **both}

    def _alignment(self, characters: list[Timed]) -> Message:
        origin_ms, text = self._origin_ms, "".join(each.text for each in characters)
        if not self._counts_from_start:
            self._origin_ms, text = characters[-1].end_ms, re.sub(r"\s", " ", text)
        return {
            "chars": list(text),
            "charStartTimesMs": [each.start_ms - origin_ms for each in characters],
            "charDurationsMs": [each.end_ms - each.start_ms for each in characters],
        }


def _final(context: str) -> Message:
    return {"audio": None, "isFinal": True, "contextId": context or None}


class _SocketAdapter(ContextAdapter[_Replies]):
    """What the two sockets share: a key in the first message, text and closing."""

    def __init__(
        self,
        peer: WebSocketPeer,
        request: web.Request,
        url: UrlOptions,
        on_key: Callable[[], None] | None,
    ) -> None:
        """With `on_key`, the first message must have a key, and that is called if it is good."""
        super().__init__(peer, is_livekit=url.is_livekit)
        self._request = request
        self._url = url
        self._on_key = on_key
        self._numbers = NumberJoiner()
        self._conversation: Conversation[Frame] | None = None
        self._is_closing = False

    def error_message(self, context: str, error: OnsetError) -> Message:
        body = {"error": error.reason.lower(), "message": error.message, "code": _close_code(error)}
        return {**body, "contextId": context or None}

    async def receive(self, conversation: Conversation[Frame], frame: Frame) -> None:
        self._conversation = conversation
        if self._is_closing:
            return
        fields = Fields.of_frame(frame)
        if self._on_key:
            session = conversation.session
            if key := key_in(fields):
                session.use_credentials(metadata_entry("authorization", key)[1])
            await session.check_key()
            self._on_key()
            self._on_key = None
        await self._apply(conversation, fields)

    @abstractmethod
    async def _apply(self, conversation: Conversation[Frame], fields: Fields) -> None: ...

    async def _add_text(
        self, conversation: Conversation[Frame], context: str, text: str, fields: Fields
    ) -> None:
        flush = fields.flag("flush")
        if not self.has_begun(context):
            opened = _Replies(context, self._url.is_on("sync_alignment"))
            await self.open(conversation, context, self._url.config(fields), opened)
            text = text.lstrip()  # By convention, the first text is a space.
        if (replies := self.replies(context)) and (text.strip() or flush):
            # LiveKit flushes with each sentence, and with no text only when it ends.
            replies.is_ending = flush and not (self._url.is_livekit and text)
            replies.has_spoken_since_text = False
            flush |= self._url.is_on("auto_mode") and replies.transcript.is_phrase(text)
        self.write(context, text, flush=flush)

    def _close(self, error: OnsetError | None = None) -> None:
        """Closes the socket once its turns have ended. An error's code replaces a normal one."""
        assert self._conversation
        self._is_closing = True
        if error:
            self.peer.close_code, self.peer.close_reason = _close_code(error), error.reason
        elif not self.peer.close_reason:
            self.peer.close_code = WSCloseCode.OK
        self.end_all()
        self._conversation.finish()


class StreamInput(_SocketAdapter):
    """One turn, and then the socket closes."""

    async def send_error(self, turn: ProxiedTurn | None, error: OnsetError) -> None:
        if self._conversation and not turn:
            self.cancel(self._conversation, "")
        await super().send_error(turn, error)
        self._close(error)

    async def _apply(self, conversation: Conversation[Frame], fields: Fields) -> None:
        text = fields.text("text")
        # Only the chunker's users send this field.
        joined = self._numbers.add(text) if fields.get("try_trigger_generation") else text
        await self._add_text(conversation, "", joined, fields)
        if fields.get("text") == "":
            self._close()


class MultiStreamInput(_SocketAdapter):
    """Contexts side by side."""

    async def send_error(self, turn: ProxiedTurn | None, error: OnsetError) -> None:
        is_unnoticed = turn and self._would_go_unnoticed(turn, error)
        await super().send_error(turn, error)
        if is_unnoticed:
            reconnects.refuse_next(self._request, error)
        if is_unnoticed or self._on_key:
            self._close(error)

    def _would_go_unnoticed(self, turn: ProxiedTurn, error: OnsetError) -> bool:
        """Pipecat skips error messages. It does report a turn that had no audio."""
        replies = self.replies_of(turn)
        is_cut_short = replies is not None and replies.has_spoken and error.reason != Reason.IDLE
        return self._url.is_pipecat and is_cut_short and self.is_alone(turn)

    async def _apply(self, conversation: Conversation[Frame], fields: Fields) -> None:
        context = fields.name("context_id") or fields.name("contextId")
        try:
            text = fields.text("text")  # Empty text is only a keepalive here.
            if text or (fields.flag("flush") and self.has_begun(context)):
                await self._add_text(conversation, context, text, fields)
        except OnsetError as error:
            await self.refuse(context, error)
        if fields.flag("close_context"):
            await self._close_context(conversation, context)
        if fields.flag("close_socket"):
            self._close()

    async def _close_context(self, conversation: Conversation[Frame], context: str) -> None:
        """Ends a context's text or, at a barge-in, stops it. The one message means both.

        A repeated close is a barge-in. The frameworks flush before they end, so from them a close
        in the middle of speech without that flush is one too.
        """
        if replies := self.replies(context):
            is_mid_speech = replies.has_spoken_since_text and not replies.is_ending
            is_barge_in = self._url.is_framework and is_mid_speech
        else:
            is_barge_in = not self.has_begun(context)
        was_stopped = is_barge_in and self.cancel(conversation, context)
        self.write(context, "", end=True)
        if was_stopped:
            await self.peer.send_json(_final(context))


def _close_code(error: OnsetError) -> WSCloseCode:
    is_fault = http_status(error) >= 500
    return WSCloseCode.INTERNAL_ERROR if is_fault else WSCloseCode.POLICY_VIOLATION


async def websocket(
    adapter: type[StreamInput | MultiStreamInput], request: web.Request, session: GatewaySession
) -> web.WebSocketResponse:
    reconnects.check(request)
    url = UrlOptions.of_request(request)
    key_timer = None
    try:
        find_voice(url.voice, "", await session.known_voices())
    except OnsetError as error:
        if error.reason == Reason.BAD_KEY and not credentials(request):
            loop = asyncio.get_running_loop()
            key_timer = loop.call_later(_KEY_WAIT_S, sockets.reset, request.transport)
        elif error.reason != Reason.NOT_READY:  # The service may be up by the first turn.
            raise
    try:
        return await serve_websocket(
            request,
            session,
            lambda peer: adapter(peer, request, url, key_timer.cancel if key_timer else None),
            instead="/v1/text-to-speech/{voice_id}/stream",
            check_key=False,
        )
    finally:
        if key_timer:
            key_timer.cancel()
