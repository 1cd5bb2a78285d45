"""`onset say` at a terminal, on the real ALSA library with a file for its sound card."""

import ctypes.util
import os
import pty
import subprocess

import numpy as np
import pytest

from tests.support.servers import ONSET
from tts_service.errors import SetupError
from tts_service.tools.say import speakers

needs_alsa = pytest.mark.skipif(not ctypes.util.find_library("asound"), reason="needs ALSA")
SAY = ONSET, "say", "Hello there. This is the very end.", "--seed", "1"


def say_at_a_terminal(server, folder, alsa_config):
    (folder / "asound.conf").write_text(alsa_config)
    env = os.environ | {
        "ONSET_SERVER": server.grpc,
        "ALSA_CONFIG_PATH": str(folder / "asound.conf"),
        # Neither may reach the real speakers of whoever runs the tests.
        "PULSE_SERVER": f"unix:{folder}/absent",
        "JACK_DEFAULT_SERVER": "absent",
    }
    controller, terminal = pty.openpty()
    with os.fdopen(controller), os.fdopen(terminal) as stdout:
        return subprocess.run(SAY, stdout=stdout, stderr=subprocess.PIPE, text=True, env=env)


def sound_in(pcm):
    """The samples without the silence, of which a slow machine adds more."""
    samples = np.frombuffer(pcm, "<i2")
    return samples[samples != 0]


@needs_alsa
def test_every_sample_reaches_the_device(server, tmp_path):
    played = tmp_path / "played.raw"
    config = f'pcm.default {{ type file; slave.pcm {{ type null }}; file "{played}" }}'
    result = say_at_a_terminal(server, tmp_path, config)
    assert result.returncode == 0, result.stderr
    flags = "--server", server.grpc, "--format", "pcm", "--sample-rate", "48000"
    expected = sound_in(subprocess.check_output([*SAY, *flags]))
    assert len(expected) > 48_000
    assert np.array_equal(sound_in(played.read_bytes()), expected)


@needs_alsa
def test_with_no_device_it_fails_and_suggests_a_file(server, tmp_path):
    result = say_at_a_terminal(server, tmp_path, "")
    assert (result.returncode, result.stderr) == (
        1,
        "Error: there is no sound device to play on; to write a file instead, add -o FILE\n",
    )


def test_a_device_that_stops_taking_audio_is_an_error(monkeypatch):
    monkeypatch.setattr(speakers, "STALL_S", 0.01)
    with pytest.raises(SetupError, match="stopped playing"):
        speakers._PlaybackQueue().drain()
