"""A process that dies or runs out of disk halfway leaves nothing that the next one trips over.

tests/engines has the damaged entry, the corrupt download, and two processes at once.
"""

import resource
import shutil
import signal
import subprocess
import sys
import threading

import pytest

from tests.engines.speaking import cache_for, voice_named
from tests.engines.vits.formats.piper.test_catalogue import MODEL, NAME, Hub, HubHandler, the_error
from tests.support.random_voices import random_voice
from tests.support.servers import ONSET
from tts_service.engines.common import store
from tts_service.engines.vits.entry import SHELF

DYING_BUILD = """
import os, signal, sys
from pathlib import Path
from tts_service.engines.common import store
from tts_service.engines.vits.entry import SHELF

def build(folder):
    (folder / "decoder.program").write_bytes(b"half")
    os.kill(os.getpid(), signal.SIGKILL)

store.find_or_build(Path(sys.argv[1]), SHELF, list(map(Path, sys.argv[2:])), "native", build)
"""


class HaltingHandler(HubHandler):
    def do_GET(self):
        body = self.do_HEAD()
        if victim := body is self.server.files[MODEL] and self.server.victim:
            self.server.victim = None
            self.wfile.write(body[: len(body) // 2])
            victim.kill()
        else:
            self.wfile.write(body)


@pytest.fixture
def hub(tmp_path):
    server = Hub(tmp_path)
    server.RequestHandlerClass, server.victim = HaltingHandler, None
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.stop()


def test_a_download_that_is_killed_or_fills_the_disk_is_done_again(hub):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(hub.files[MODEL]) // 2,) * 2)

    fetch = [ONSET, "voices", "fetch", NAME]
    hub.victim = victim = subprocess.Popen(fetch, env=hub.environment)
    assert victim.wait() == -signal.SIGKILL
    cramped = subprocess.run(
        fetch, env=hub.environment, capture_output=True, text=True, preexec_fn=little_room
    )
    assert "File too large" in the_error(cramped)
    assert hub.voices("fetch", NAME).stdout == f"{NAME} is ready.\n"


def test_an_export_that_is_killed_is_done_again_and_its_remains_are_removed(tmp_path):
    voice_named("x_low")
    sources = [random_voice("x_low"), random_voice("x_low").with_suffix(".onnx.json")]
    original = store.find_or_build(cache_for("x_low"), SHELF, sources, "native", pytest.fail)
    dying = subprocess.run([sys.executable, "-c", DYING_BUILD, tmp_path, *sources])
    assert dying.returncode == -signal.SIGKILL

    store.find_or_build(
        tmp_path,
        SHELF,
        sources,
        "native",
        lambda folder: shutil.copytree(original, folder, dirs_exist_ok=True),
    )
    (decoder,) = tmp_path.rglob("decoder.program")
    assert decoder.read_bytes() == (original / "decoder.program").read_bytes()
