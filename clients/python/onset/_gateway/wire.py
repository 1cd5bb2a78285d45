"""The gateway's URLs, and conversion between its frames and the contract's messages."""

import json
import urllib.request
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from http.client import BadStatusLine, HTTPException
from typing import Any, TypeVar
from urllib.error import HTTPError
from urllib.parse import urlsplit

from google.protobuf import json_format
from google.protobuf.message import Message
from grpc import StatusCode
from websockets.exceptions import InvalidStatus, WebSocketException

from onset.errors import OnsetError
from onset.transport.reasons import Reason
from onset.transport.rpc import Metadata
from onset.transport.security import Tls, web_context
from onset.transport.segments import ended_segments
from onset.v1 import tts_pb2 as pb

M = TypeVar("M", bound=Message)

_TIMEOUT_S = 10
# A pong waits behind audio that the caller has not read, so this is as long as the gateway waits.
_PONG_TIMEOUT_S = 120
_SAMPLE_BYTES = {
    pb.AUDIO_ENCODING_PCM_S16LE: 2,
    pb.AUDIO_ENCODING_WAV: 2,
    pb.AUDIO_ENCODING_MULAW: 1,
    pb.AUDIO_ENCODING_ALAW: 1,
}
_WAV_HEADER_BYTES = 44
_TRANSIENT_STATUSES = (429, 502, 503, 504)


class GatewayAddress:
    """A gateway's address, from its root URL (which may have a path) or its WebSocket's URL."""

    def __init__(self, url: str, tls: Tls | None) -> None:
        parts = urlsplit(url)
        if not parts.hostname or parts.port == 0:
            raise ValueError(f"expected a URL such as http://127.0.0.1:8080, not {url}")
        path = parts.path.rstrip("/").removesuffix("/v1/stream").removesuffix("/v1")
        is_secure = parts.scheme in ("https", "wss")
        if tls and not is_secure:
            raise ValueError(f"TLS needs an https:// URL, not {url}")
        self._context = web_context(tls or Tls()) if is_secure else None
        self._after_scheme = f"{'s' * is_secure}://{parts.netloc}{path}/v1"
        self._is_local = parts.hostname in ("localhost", "::1") or parts.hostname.startswith("127.")

    def socket_settings(self, metadata: Metadata) -> dict[str, Any]:
        """The arguments of either `connect` in websockets."""
        return {
            "uri": f"ws{self._after_scheme}/stream",
            "additional_headers": list(metadata),
            "proxy": None if self._is_local else True,
            "ssl": self._context,
            "compression": None,
            "max_size": None,
            "max_queue": 2,  # So that a slow reader slows its turn.
            "open_timeout": _TIMEOUT_S,
            "ping_timeout": _PONG_TIMEOUT_S,
            "close_timeout": 0,  # A closing handshake would wait behind the unread audio.
        }

    def list_voices(self, metadata: Metadata) -> pb.ListVoicesResponse:
        request = urllib.request.Request(f"http{self._after_scheme}/voices")
        for name, value in metadata:
            request.add_unredirected_header(name, value)  # A key must not follow a redirect.
        proxies = urllib.request.ProxyHandler({} if self._is_local else None)
        opener = urllib.request.build_opener(
            proxies, urllib.request.HTTPSHandler(context=self._context)
        )
        with as_onset_errors():
            try:
                with opener.open(request, timeout=_TIMEOUT_S) as page:
                    return _message(json.load(page), pb.ListVoicesResponse())
            except HTTPError as refusal:
                raise _refusal(refusal.code, refusal.read()) from None


class FrameDecoder:
    """Turns the frames of one turn into the contract's responses."""

    def __init__(self) -> None:
        self._info = pb.TurnInfo()
        self._segment = pb.Segment()
        self._audio_bytes = 0

    def decode(self, frame: str | bytes) -> pb.StreamSynthesizeResponse:
        if isinstance(frame, bytes):
            self._audio_bytes += len(frame)
            return pb.StreamSynthesizeResponse(audio=pb.AudioChunk(data=frame, end_ms=self._end_ms))
        fields = json.loads(frame)
        if "error" in fields:
            raise _error(fields["error"])
        response = _message(fields, pb.StreamSynthesizeResponse())
        if response.HasField("started"):
            self._info = response.started
        elif response.HasField("segment"):
            self._segment = response.segment
        return response

    @property
    def _end_ms(self) -> int:
        """The audio received so far. Frames carry no time, so codecs get the segment's start."""
        if self._info.encoding not in _SAMPLE_BYTES:
            return self._segment.start_ms
        header = _WAV_HEADER_BYTES if self._info.encoding == pb.AUDIO_ENCODING_WAV else 0
        samples = (self._audio_bytes - header) // _SAMPLE_BYTES[self._info.encoding]
        return round(1000 * samples / self._info.sample_rate_hz)


def frame(request: pb.StreamSynthesizeRequest) -> str:
    return json.dumps(json_format.MessageToDict(request, preserving_proto_field_name=True))


def whole_turn(request: pb.SynthesizeRequest) -> pb.StreamSynthesizeRequest:
    if not request.text:
        raise OnsetError.of(Reason.BAD_FIELD, "text is empty")
    return pb.StreamSynthesizeRequest(config=request.config, text=request.text, end=True)


def collect(events: Iterable[pb.StreamSynthesizeResponse]) -> pb.SynthesizeResponse:
    first, *middle, last = events
    return pb.SynthesizeResponse(
        info=first.started,
        audio=b"".join(event.audio.data for event in middle),
        segments=ended_segments(middle),
        summary=last.finished,
    )


@contextmanager
def as_onset_errors() -> Iterator[None]:
    try:
        yield
    except InvalidStatus as refusal:
        raise _refusal(refusal.response.status_code, bytes(refusal.response.body)) from None
    except (OSError, EOFError, HTTPException, WebSocketException) as error:
        # BadStatusLine's text is whatever bytes came, such as a gRPC port's greeting.
        cause = "did not receive a valid HTTP response" if type(error) is BadStatusLine else error
        message = f"no connection to the gateway ({cause})"
        raise OnsetError.of(Reason.NOT_READY, message) from None
    except (ValueError, TypeError, KeyError, json_format.ParseError):
        raise _not_a_gateway("with something other than Onset's messages") from None


def _refusal(status: int, body: bytes) -> OnsetError:
    try:
        return _error(json.loads(body)["error"])
    except (ValueError, TypeError, KeyError):
        if status in _TRANSIENT_STATUSES:
            message = f"no connection to the gateway (a proxy answered {status})"
            return OnsetError.of(Reason.NOT_READY, message)
        return _not_a_gateway(f"with status {status}")


def _not_a_gateway(answer: str) -> OnsetError:
    message = f"this address is not an Onset gateway: it answered {answer}"
    return OnsetError(StatusCode.UNKNOWN, "UNKNOWN", message)


def _error(fields: dict[str, Any]) -> OnsetError:
    code, reason, message = StatusCode[fields["code"]], fields["reason"], fields["message"]
    retry_after_ms = fields.get("retry_after_ms")
    return OnsetError(code, reason, message, retry_after_ms and retry_after_ms / 1000)


def _message(fields: Any, message: M) -> M:
    return json_format.ParseDict(fields, message, ignore_unknown_fields=True)
