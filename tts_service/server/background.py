"""Threads for slow work that is not a turn's, such as loading a voice."""

import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")

BELOW_THE_SLOTS = 10
"""A niceness. A child process, such as one that prepares a voice, inherits it."""


class BackgroundThreads(Executor):
    """A daemon thread for each call, so that Ctrl-C need not wait for a download."""

    def __init__(self, niceness: int = 0) -> None:
        self._niceness = niceness

    def submit(self, work: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        future: Future[Result] = Future()

        def run() -> None:
            if sys.platform == "linux":  # Elsewhere this would lower the whole process.
                with suppress(OSError):
                    os.nice(self._niceness)
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work(*args, **kwargs))
                except Exception as error:
                    future.set_exception(error)

        threading.Thread(target=run, name="background", daemon=True).start()
        return future
