"""The gRPC status of a failed turn, with its reason and retry delay in the trailers."""

import asyncio
from datetime import timedelta
from typing import Any, NoReturn

import grpc
from google.rpc import error_details_pb2, status_pb2

from tts_service.errors import TurnError

_LONGEST_MESSAGE_BYTES = 1_500
"""The message travels twice, once percent-encoded, and clients drop trailers past 8 KB."""
_SENDING_S = 1.0


async def abort(context: grpc.aio.ServicerContext[Any, Any], error: TurnError) -> NoReturn:
    code = grpc.StatusCode[error.reason.grpc_code]
    message = str(error).encode(errors="replace")[:_LONGEST_MESSAGE_BYTES].decode(errors="ignore")
    status = status_pb2.Status(code=code.value[0], message=message)
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason=error.reason, domain="onset"))
    if error.retry_after_s is not None:
        retry = error_details_pb2.RetryInfo(retry_delay=timedelta(seconds=error.retry_after_s))
        status.details.add().Pack(retry)
    trailers = (("grpc-status-details-bin", status.SerializeToString()),)
    try:
        async with asyncio.timeout(_SENDING_S):
            await context.abort(code, message, trailers)
    except TimeoutError:
        # The status is queued behind audio that the caller is not reading. gRPC sends it alone.
        raise asyncio.CancelledError from None
