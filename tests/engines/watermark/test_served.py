"""The mark as users meet it: from `onset serve` and `onset say`, and into `onset watermark`."""

import subprocess

import numpy as np
import pytest

from benchmarks.sections.watermark import CODECS, streamed
from tests.engines.speaking import MEDIUM, QUIET_START, speak
from tests.engines.watermark.recordings import RATE, marked, write
from tests.support import tiny_pocket
from tests.support.calls import samples_of
from tests.support.servers import ONSET, running_server
from tts_service.engines.registry import load_voice


async def test_perth_finds_the_mark_in_streamed_and_cached_turns_after_each_codec(server):
    turns = [
        {"text": "Thank you. One moment, please.", "voice": MEDIUM, "sentence_pause_ms": 800},
        {"text": "The line is busy right now.", "voice": QUIET_START, "speed": 1.5},
        {"text": "Hello there.", "voice": MEDIUM, "speed": 0.75},
    ]

    async def scores(address):
        return [
            codec.perths_score(await streamed(address, codec=codec, seed=1, **turn))
            for codec in CODECS
            for turn in turns
        ]

    with running_server("--voice", MEDIUM, "--voice", QUIET_START, "--watermark", "all") as own:
        assert min(await scores(own.grpc)) > 0.5
    assert max(await scores(server.grpc)) < 0.5


def test_say_marks_a_cloned_voice(pocket_specs, tmp_path):
    clone, text = pocket_specs[0], "Hello there, and welcome."
    flags = "--voice", clone, "--seed", "1", "--format", "pcm", "--cache-dir", tmp_path
    said = samples_of(subprocess.check_output([ONSET, "say", text, *flags, "-o", "-"]))
    plain = speak(load_voice(clone, tmp_path), text, seed=1).audio
    assert said[: len(plain)] == pytest.approx(marked(plain, tiny_pocket.SAMPLE_RATE), abs=1e-3)
    assert said[: len(plain)] != pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize(("name", "codec"), [("a.ogg", "libopus"), ("a.m4a", "aac")])
def test_the_command_reads_a_pipe(tmp_path, speech, name, codec):
    longer_than_a_buffer = np.resize(speech, 10 * RATE)
    content = write(tmp_path / name, marked(longer_than_a_buffer), codec, 48_000).read_bytes()
    done = subprocess.run([ONSET, "watermark", "-"], input=content, capture_output=True)
    assert (done.returncode, done.stdout[:6], done.stderr) == (0, b"Marked", b"")
