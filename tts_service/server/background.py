"""Threads for slow work that is not a turn's, and an exit that waits for no thread."""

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
_FORCED_EXIT_S = 2.0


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


def force_exit_soon(status: int) -> None:
    """Python waits for its threads at exit, and a stuck slot's would never end."""
    timer = threading.Timer(_FORCED_EXIT_S, os._exit, [status])
    timer.daemon = True
    timer.start()
