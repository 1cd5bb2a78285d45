"""The speakers: through PortAudio, or on a Linux desktop without it, the system's own player."""

import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from onset._device import DeviceError, Stream, check_device, open_device
from tts_service.errors import SetupError
from tts_service.tools.say.outputs import Output

_PLAYERS = (
    "paplay --raw --format=s16le --channels=1 --rate={rate}",
    "aplay --quiet --file-type=raw --format=S16_LE --channels=1 --rate={rate}",
)
# A write blocks until it has been played, and Ctrl-C waits for it.
_WRITE_BYTES = 4096


@contextmanager
def open_speakers() -> Iterator[Output]:
    """Fails at once if there are none, and at its end waits for the last sound."""
    with ExitStack() as stack:
        try:
            check_device(None)
        except DeviceError as error:
            player = next(filter(_can_play, _PLAYERS), None)
            if player is None:
                raise SetupError(f"{error}; to write a file instead, add -o FILE") from None
            yield _SystemPlayer(player, stack)
        else:
            yield _Device(stack)


class _Device:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._stream: Stream | None = None

    def write(self, pcm: bytes, sample_rate: int) -> None:
        try:
            if self._stream is None:
                self._stream = open_device(None, sample_rate)
                self._stack.callback(self._stream.close)
                self._stack.callback(self._stream.stop)
            for start in range(0, len(pcm), _WRITE_BYTES):
                self._stream.write(pcm[start : start + _WRITE_BYTES])
        except Exception as error:  # PortAudio's own error type may not be importable.
            raise SetupError(f"{error}; to write a file instead, add -o FILE") from None


class _SystemPlayer:
    def __init__(self, player: str, stack: ExitStack) -> None:
        self._player = player
        self._stack = stack
        self._process: subprocess.Popen[bytes] | None = None

    def write(self, pcm: bytes, sample_rate: int) -> None:
        if self._process is None:
            self._process = self._stack.enter_context(self._running(sample_rate))
        assert self._process.stdin
        self._process.stdin.write(pcm)
        self._process.stdin.flush()

    @contextmanager
    def _running(self, sample_rate: int) -> Iterator[subprocess.Popen[bytes]]:
        command = self._player.format(rate=sample_rate).split()
        with suppress(BrokenPipeError), subprocess.Popen(command, stdin=subprocess.PIPE) as process:
            try:
                yield process
            except BaseException:
                process.kill()
                raise
        if process.wait():
            raise SetupError(f"{command[0]} stopped playing; to write a file instead, add -o FILE")


def _can_play(player: str) -> bool:
    """Tries it on a moment of silence, since a server has players but nothing to play on."""
    command = player.format(rate=16_000).split()
    try:
        subprocess.run(command, input=bytes(320), capture_output=True, timeout=5, check=True)
    except (OSError, subprocess.SubprocessError):
        return False
    return True
