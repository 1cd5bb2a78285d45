"""The sound device, through the optional `sounddevice` package."""

from collections.abc import Callable
from typing import Any, Protocol


class DeviceError(Exception):
    """There is no sound device to play on, or it has gone."""


class OutputStream(Protocol):
    """The part of `sounddevice.RawOutputStream` that is used."""

    @property
    def active(self) -> bool: ...
    def stop(self) -> None: ...
    def close(self) -> None: ...


def check_device(device: int | str | None) -> None:
    sounddevice = _sounddevice()
    try:
        sounddevice.query_devices(device, "output")
    except (sounddevice.PortAudioError, ValueError):
        wanted = "" if device is None else f" matching {device!r}"
        raise DeviceError(f"there is no sound device{wanted} to play on") from None


def open_device(
    device: int | str | None, sample_rate_hz: int, pull: Callable[[int], bytes]
) -> OutputStream:
    """Opens a 16-bit mono stream that plays what `pull` returns for a number of frames."""
    sounddevice = _sounddevice()

    def fill(out: memoryview, frames: int, *_: object) -> None:
        out[:] = pull(frames)

    try:
        stream = sounddevice.RawOutputStream(
            sample_rate_hz,
            device=device,
            channels=1,
            dtype="int16",
            latency="low",
            callback=fill,
        )
        stream.start()
    except sounddevice.PortAudioError as error:
        raise DeviceError(f"the sound device cannot play {sample_rate_hz} Hz: {error}") from None
    return stream  # type: ignore[no-any-return]


def _sounddevice() -> Any:
    try:
        import sounddevice
    except ImportError:
        raise DeviceError(
            "playing needs the sounddevice package: pip install sounddevice"
        ) from None
    except OSError:
        raise DeviceError(
            "playing needs PortAudio (on Debian: apt install libportaudio2)"
        ) from None
    return sounddevice
