"""Error reasons with their gRPC and HTTP statuses, and the outcome of a turn that one ends.

The service, the gateway and the client all use this table. `ErrorReason` in tts.proto publishes
the same names, and says what each means.
"""

from enum import StrEnum, auto
from typing import Self


class Reason(StrEnum):
    """Why a call was refused or failed. The value is what goes on the wire."""

    grpc_code: str
    """A name in `grpc.StatusCode`."""
    http_status: int

    def __new__(cls, value: str, grpc_code: str, http_status: int) -> Self:
        reason = str.__new__(cls, value)
        reason._value_, reason.grpc_code, reason.http_status = value, grpc_code, http_status
        return reason

    BAD_FIELD = "BAD_FIELD", "INVALID_ARGUMENT", 400
    UNSUPPORTED_OPTION = "UNSUPPORTED_OPTION", "INVALID_ARGUMENT", 400
    BAD_SSML = "BAD_SSML", "INVALID_ARGUMENT", 400
    OVER_LIMIT = "OVER_LIMIT", "INVALID_ARGUMENT", 400
    BAD_KEY = "BAD_KEY", "UNAUTHENTICATED", 401
    VOICE_FORBIDDEN = "VOICE_FORBIDDEN", "PERMISSION_DENIED", 403
    ORIGIN_FORBIDDEN = "ORIGIN_FORBIDDEN", "PERMISSION_DENIED", 403
    UNKNOWN_VOICE = "UNKNOWN_VOICE", "NOT_FOUND", 404
    UNKNOWN_ROUTE = "UNKNOWN_ROUTE", "NOT_FOUND", 404
    WRONG_METHOD = "WRONG_METHOD", "UNIMPLEMENTED", 405
    IDLE = "IDLE", "DEADLINE_EXCEEDED", 408
    INDEX_REPEATED = "INDEX_REPEATED", "ALREADY_EXISTS", 409
    INDEX_MISSING = "INDEX_MISSING", "ABORTED", 409
    OVERLOADED = "OVERLOADED", "RESOURCE_EXHAUSTED", 429
    OVER_QUOTA = "OVER_QUOTA", "RESOURCE_EXHAUSTED", 429
    ENGINE_FAULT = "ENGINE_FAULT", "INTERNAL", 500
    NOT_READY = "NOT_READY", "UNAVAILABLE", 503


SERVER_FAULTS = frozenset({"DEADLINE_EXCEEDED", "INTERNAL", "UNAVAILABLE"})
"""The codes above that OpenTelemetry's RPC conventions count as the server's errors."""


class TurnOutcome(StrEnum):
    """How a turn ended, as spans, metrics and logs report it."""

    FINISHED = auto()
    CANCELLED = auto()
    REFUSED = auto()
    FAILED = auto()

    @classmethod
    def of_error(cls, reason: str, has_started: bool) -> "TurnOutcome":
        """An error before the turn's first event is a refusal, unless the engine is at fault."""
        return cls.FAILED if has_started or reason == Reason.ENGINE_FAULT else cls.REFUSED
