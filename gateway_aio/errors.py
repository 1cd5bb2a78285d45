"""How an error looks over HTTP and in JSON."""

import math
from http import HTTPStatus
from typing import Any

from aiohttp import web
from grpc import StatusCode

from onset.errors import OnsetError

_HTTP_STATUS = {
    StatusCode.INVALID_ARGUMENT: HTTPStatus.BAD_REQUEST,
    StatusCode.UNAUTHENTICATED: HTTPStatus.UNAUTHORIZED,
    StatusCode.PERMISSION_DENIED: HTTPStatus.FORBIDDEN,
    StatusCode.NOT_FOUND: HTTPStatus.NOT_FOUND,
    StatusCode.DEADLINE_EXCEEDED: HTTPStatus.REQUEST_TIMEOUT,
    StatusCode.ALREADY_EXISTS: HTTPStatus.CONFLICT,
    StatusCode.ABORTED: HTTPStatus.CONFLICT,
    StatusCode.RESOURCE_EXHAUSTED: HTTPStatus.TOO_MANY_REQUESTS,
    StatusCode.UNAVAILABLE: HTTPStatus.SERVICE_UNAVAILABLE,
}


def bad_field(message: str) -> OnsetError:
    return OnsetError(StatusCode.INVALID_ARGUMENT, "BAD_FIELD", message)


def over_limit(message: str) -> OnsetError:
    return OnsetError(StatusCode.INVALID_ARGUMENT, "OVER_LIMIT", message)


def not_ready(message: str) -> OnsetError:
    return OnsetError(StatusCode.UNAVAILABLE, "NOT_READY", message)


def stopping() -> OnsetError:
    message = "the gateway is stopping; connect again"
    return OnsetError(StatusCode.UNAVAILABLE, "NOT_READY", message, retry_after_s=0.0)


def overloaded(message: str) -> OnsetError:
    return OnsetError(StatusCode.RESOURCE_EXHAUSTED, "OVERLOADED", message, retry_after_s=1.0)


def idle(message: str) -> OnsetError:
    return OnsetError(StatusCode.DEADLINE_EXCEEDED, "IDLE", message)


def unknown_route(message: str) -> OnsetError:
    return OnsetError(StatusCode.NOT_FOUND, "UNKNOWN_ROUTE", message)


def wrong_method(message: str) -> OnsetError:
    return OnsetError(StatusCode.UNIMPLEMENTED, "WRONG_METHOD", message)


def http_status(error: OnsetError) -> HTTPStatus:
    if error.reason == "WRONG_METHOD":  # No gRPC code means this.
        return HTTPStatus.METHOD_NOT_ALLOWED
    return _HTTP_STATUS.get(error.code, HTTPStatus.INTERNAL_SERVER_ERROR)


def error_json(error: OnsetError) -> dict[str, Any]:
    body: dict[str, Any] = {
        "code": error.code.name,
        "reason": error.reason,
        "message": error.message,
    }
    if error.retry_after_s is not None:
        body["retry_after_ms"] = round(error.retry_after_s * 1000)
    return {"error": body}


def error_response(error: OnsetError, body: dict[str, Any]) -> web.Response:
    response = web.json_response(body, status=http_status(error))
    if error.retry_after_s is not None:
        response.headers["Retry-After"] = str(math.ceil(error.retry_after_s))
    if error.code is StatusCode.UNAUTHENTICATED:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
