"""Log lines on stderr, as text or JSON, written from a thread so that no turn waits for them."""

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

_MOST_WAITING = 10_000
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
    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):  # Nobody is reading stderr.
            super().enqueue(record)


@contextmanager
def logging_to_stderr(log_format: str) -> Iterator[None]:
    records: queue.Queue[logging.LogRecord | None] = queue.Queue(_MOST_WAITING)
    handler, stderr = _DroppingHandler(records), logging.StreamHandler()
    handler.setFormatter(FORMATTERS[log_format]())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("onset").setLevel(logging.INFO)

    def write() -> None:
        while record := records.get():
            stderr.emit(record)

    writer = threading.Thread(target=write, name="log", daemon=True)
    writer.start()
    try:
        yield
    finally:
        with suppress(queue.Full):
            records.put_nowait(None)
        writer.join(_DRAIN_S)


def _time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    return getattr(record, "fields", {})
