"""Logging to stderr, for the servers and for the other commands.

Onset's own modules log from INFO up, and libraries from WARNING up.
"""

import json
import logging
import queue
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from logging.handlers import QueueHandler
from typing import Any

_PACKAGES = ("onset", "tts_service", "gateway_aio")
_TURN_LOG = "onset.turns"
_MAX_QUEUED = 10_000
_DRAIN_S = 1.0
_BARE_VALUE = re.compile(r"[\w.#/:-]+", re.ASCII)


class _TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        # Quoting keeps a value on its line, and terminal escapes out of it.
        fields = (
            f"{name}={value if _BARE_VALUE.fullmatch(str(value)) else json.dumps(value)}"
            for name, value in _fields(record).items()
            if value != ""
        )
        return " ".join([_time(record), record.levelname, record.message, *fields])


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": _time(record), "level": record.levelname, "message": record.getMessage()}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line | _fields(record))


FORMATTERS = {"text": _TextFormatter, "json": _JsonFormatter}


class _DroppingHandler(QueueHandler):
    """Drops a record when the queue is full, so that a blocked stderr cannot stall a turn."""

    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            super().enqueue(record)


@contextmanager
def logging_to_terminal() -> Iterator[None]:
    """A command's log: bare messages, without the INFO line that each turn logs."""
    handler = logging.StreamHandler()
    handler.addFilter(lambda record: record.name != _TURN_LOG or record.levelno > logging.INFO)
    with _logging_to(handler):
        yield


@contextmanager
def logging_to_stderr(log_format: str) -> Iterator[None]:
    """A server's log: text or JSON lines, written by a thread so that no turn waits for them."""
    records: queue.Queue[logging.LogRecord | None] = queue.Queue(_MAX_QUEUED)
    handler, stderr = _DroppingHandler(records), logging.StreamHandler()
    handler.setFormatter(FORMATTERS[log_format]())

    def write() -> None:
        while record := records.get():
            stderr.emit(record)

    writer = threading.Thread(target=write, name="log", daemon=True)
    writer.start()
    try:
        with _logging_to(handler):
            yield
    finally:
        with suppress(queue.Full):
            records.put_nowait(None)
        writer.join(_DRAIN_S)


@contextmanager
def _logging_to(handler: logging.Handler) -> Iterator[None]:
    """Makes `handler` the root logger's only one, until the block ends."""
    levels = {logger: logger.level for logger in map(logging.getLogger, _PACKAGES)}
    handlers, logging.root.handlers = logging.root.handlers, [handler]
    for logger in levels:
        logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logging.root.handlers = handlers
        for logger, level in levels.items():
            logger.setLevel(level)


def _time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    return getattr(record, "fields", {})
