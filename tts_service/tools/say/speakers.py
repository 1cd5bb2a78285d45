"""Plays speech on the default sound device, through miniaudio."""

import os
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import miniaudio

from tts_service.audio.types import Encoding
from tts_service.errors import SetupError
from tts_service.tools.say.outputs import EncodedOutput

_BACKENDS = [miniaudio.Backend[name] for name in ("COREAUDIO", "PULSEAUDIO", "ALSA", "JACK")]
"""By default miniaudio would end with its null backend, which discards the sound."""
_RATE = 48_000
"""Speech is resampled to this by FFmpeg, since miniaudio's own resampler is only linear."""
_PERIOD_MS = 50
_PERIODS = 4
_DEVICE_BUFFER_BYTES = 2 * _RATE * _PERIOD_MS * _PERIODS // 1000
_QUEUE_BYTES = 2 * _RATE
STALL_S = 10.0
"""A device that takes no audio for this long has gone. miniaudio does not always report it."""
_HINT = "to write a file instead, add -o FILE"


@contextmanager
def open_speakers() -> Iterator[EncodedOutput]:
    """Fails at once if there is no device. At its end, it waits for the last sound."""
    try:
        with _muted_stderr():  # ALSA prints a line for each device name that it cannot open.
            device = miniaudio.PlaybackDevice(
                nchannels=1,
                sample_rate=_RATE,
                buffersize_msec=_PERIOD_MS,
                callback_periods=_PERIODS,
                backends=_BACKENDS,
                app_name="Onset",
            )
        queue = _PlaybackQueue()
        with device:
            blocks = queue.blocks()
            next(blocks)
            device.start(blocks)
            output = EncodedOutput(queue.put, Encoding.PCM_S16LE, _RATE)
            yield output
            output.finish()
            queue.drain()
    except miniaudio.MiniaudioError:
        raise SetupError(f"there is no sound device to play on; {_HINT}") from None


@contextmanager
def _muted_stderr() -> Iterator[None]:
    with os.fdopen(os.dup(2)) as stderr, Path(os.devnull).open("w") as null:
        os.dup2(null.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)


class _PlaybackQueue:
    """A bounded queue of PCM between the speaking thread and the device's callback."""

    def __init__(self) -> None:
        self._pcm = bytearray()
        self._changed = threading.Condition()

    def put(self, pcm: bytes) -> None:
        """Blocks while more than a second is queued."""
        with self._changed:
            self._pcm += pcm
            self._changed.notify_all()
            self._wait_until(lambda: len(self._pcm) <= _QUEUE_BYTES)

    def drain(self) -> None:
        """Returns once the speech has been played. Closing the device drops what it holds."""
        self.put(bytes(2 * _DEVICE_BUFFER_BYTES))
        with self._changed:
            self._wait_until(lambda: not self._pcm)

    def blocks(self) -> Generator[bytes, int, None]:
        """The device's callback. It is sent a frame count, and what it leaves out is silence."""
        frames = yield b""
        while True:
            frames = yield self._take(2 * frames)

    def _take(self, size: int) -> bytes:
        with self._changed:
            # A short wait saves a gap, and keeps a device with no clock from spinning.
            self._changed.wait_for(lambda: len(self._pcm) >= size, _PERIOD_MS / 2000)
            block = bytes(self._pcm[:size])
            del self._pcm[:size]
            self._changed.notify_all()
        return block

    def _wait_until(self, is_so: Callable[[], bool]) -> None:
        while not is_so():
            if not self._changed.wait(STALL_S):
                raise SetupError(f"the sound device stopped playing; {_HINT}")
