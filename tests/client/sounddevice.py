"""A fake sounddevice package that records what a device would have played."""

import threading
import time

BLOCK_MS = 10
streams = []
pace = 4
"""How many times faster than a real device it plays."""
is_held = False
"""While true, it plays only the blocks that a test asks for."""


class PortAudioError(Exception):
    pass


def query_devices(device, kind):
    if device is not None:
        raise ValueError(f"No {kind} device matching {device!r}")


class RawOutputStream:
    def __init__(self, samplerate, callback, **settings):
        self.blocks = []
        self.active = False
        self._frames = samplerate * BLOCK_MS // 1000
        self._callback = callback
        self._thread = threading.Thread(target=self._run, daemon=True)
        streams.append(self)

    def start(self):
        self.active = True
        self._thread.start()

    def stop(self):
        self.active = False
        self._thread.join()

    close = stop

    def play_block(self):
        block = bytearray(2 * self._frames)
        self._callback(memoryview(block), self._frames, None, None)
        self.blocks.append(bytes(block))

    def _run(self):
        # It never catches up after a delay, so a busy machine slows the device and makes no gap.
        while self.active:
            if not is_held:
                self.play_block()
            time.sleep(BLOCK_MS / 1000 / pace)
