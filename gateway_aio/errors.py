"""The errors that the gateway itself raises, and an error's HTTP status and JSON form."""

import json
from typing import Any

from onset.errors import OnsetError
from onset.transport.reasons import Reason

_QUOTED_CHARACTERS = 60
_STATUS_BY_CODE = {r.grpc_code: r.http_status for r in Reason if r is not Reason.WRONG_METHOD}
"""For an error that gRPC raised, which has a code but none of Onset's reasons."""


def bad_field(message: str) -> OnsetError:
    return OnsetError.of(Reason.BAD_FIELD, message)


def unsupported(message: str) -> OnsetError:
    return OnsetError.of(Reason.UNSUPPORTED_OPTION, message)


def over_limit(message: str) -> OnsetError:
    return OnsetError.of(Reason.OVER_LIMIT, message)


def not_ready(message: str) -> OnsetError:
    return OnsetError.of(Reason.NOT_READY, message)


def stopping() -> OnsetError:
    message = "the gateway is stopping; connect again"
    return OnsetError.of(Reason.NOT_READY, message, retry_after_s=0.0)


def is_lost_connection(error: OnsetError) -> bool:
    """Whether the service is out of reach. Its own NOT_READY has a retry delay."""
    return error.reason == Reason.NOT_READY and error.retry_after_s is None


def quote(value: object) -> str:
    """Returns a client's value in a form that is short enough for an error message."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    quoted = json.dumps(value)
    return quoted if len(quoted) <= _QUOTED_CHARACTERS else quoted[:_QUOTED_CHARACTERS] + "..."


def http_status(error: OnsetError) -> int:
    if reason := Reason.__members__.get(error.reason):
        return reason.http_status
    return _STATUS_BY_CODE.get(error.code.name, 500)


def error_json(error: OnsetError) -> dict[str, Any]:
    """Returns an error in Onset's own format."""
    body: dict[str, Any] = {
        "code": error.code.name,
        "reason": error.reason,
        "message": error.message,
    }
    if error.retry_after_s is not None:
        body["retry_after_ms"] = round(error.retry_after_s * 1000)
    return {"error": body}
