"""The two ways in which things go wrong: a turn fails, or the service cannot start."""

from enum import StrEnum


class Reason(StrEnum):
    """Why a turn failed. Clients see the name as `google.rpc.ErrorInfo.reason`."""

    BAD_FIELD = "BAD_FIELD"
    UNSUPPORTED_OPTION = "UNSUPPORTED_OPTION"
    BAD_SSML = "BAD_SSML"
    OVER_LIMIT = "OVER_LIMIT"
    UNKNOWN_VOICE = "UNKNOWN_VOICE"
    BAD_KEY = "BAD_KEY"
    VOICE_FORBIDDEN = "VOICE_FORBIDDEN"
    INDEX_REPEATED = "INDEX_REPEATED"
    INDEX_MISSING = "INDEX_MISSING"
    OVERLOADED = "OVERLOADED"
    OVER_QUOTA = "OVER_QUOTA"
    NOT_READY = "NOT_READY"
    IDLE = "IDLE"
    ENGINE_FAULT = "ENGINE_FAULT"


class TurnError(Exception):
    """Ends one turn. The message goes to the caller: it names the cause and what is allowed."""

    def __init__(self, reason: Reason, message: str, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.retry_after_s = retry_after_s


class SetupError(Exception):
    """Something the operator must put right. The command prints it as one line."""
