"""`OnsetError`, the exception that every failed call raises."""

from typing import Any, Self

import grpc
from google.protobuf.message import DecodeError
from google.rpc import error_details_pb2, status_pb2

from onset.transport import reasons

# The codes that a dead server or a dropped connection gives, depending on when it happens.
_LOST = {grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED, grpc.StatusCode.INTERNAL}


class OnsetError(Exception):
    """A call was refused or failed.

    Attributes:
        code: The gRPC status.
        reason: What to branch on, such as "UNKNOWN_VOICE". A lost connection is "NOT_READY".
            A failure that did not come from Onset, such as a timeout, has its code's name.
        message: The cause, and what is allowed.
        retry_after_s: How long the server asks the caller to wait before trying again.
    """

    def __init__(
        self, code: grpc.StatusCode, reason: str, message: str, retry_after_s: float | None = None
    ) -> None:
        super().__init__(code, reason, message, retry_after_s)
        self.code = code
        self.reason = reason
        self.message = message
        self.retry_after_s = retry_after_s

    def __str__(self) -> str:
        return self.message

    @property
    def retryable(self) -> bool:
        """Whether the same call may succeed later, or on another replica."""
        return self.retry_after_s is not None or self.reason == reasons.Reason.NOT_READY

    @classmethod
    def of(cls, reason: reasons.Reason, message: str, retry_after_s: float | None = None) -> Self:
        """Builds an error with a reason's own code. Unstable, as `onset.transport` is."""
        return cls(grpc.StatusCode[reason.grpc_code], reason.value, message, retry_after_s)

    @classmethod
    def from_rpc_error(cls, error: grpc.RpcError) -> Self:
        """Reads an error raised by the stubs in `onset.v1`, sync or async."""
        code, message = error.code(), error.details() or ""
        info, retry = error_details_pb2.ErrorInfo(), error_details_pb2.RetryInfo()
        retry_after_s = None
        status = _status(error)
        for detail in status.details:
            if not detail.Unpack(info) and detail.Unpack(retry):
                retry_after_s = retry.retry_delay.ToNanoseconds() / 1e9
        if info.reason:
            # A proxy that resets the stream adds its own words to `details()`.
            return cls(code, info.reason, status.message or message, retry_after_s)
        # Other codes can come with these words too, as for a response over the size limit.
        was_reset = code is grpc.StatusCode.UNKNOWN and message.startswith("Stream removed")
        if code in _LOST or was_reset:
            message = f"no connection to the speech service ({message})"
            return cls.of(reasons.Reason.NOT_READY, message, retry_after_s)
        return cls(code, code.name, message or code.name, retry_after_s)


def _status(error: grpc.RpcError) -> status_pb2.Status:
    trailers: Any = error.trailing_metadata() or ()
    for key, value in trailers:
        if key == "grpc-status-details-bin":
            try:
                return status_pb2.Status.FromString(value)
            except DecodeError:
                break
    return status_pb2.Status()
