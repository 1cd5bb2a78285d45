"""The Python and shell examples of docs/clients.md run as pasted."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.client import sounddevice
from tests.support.docs import aimed_at, blocks

PYTHON_PRINTS = ["", "twelve dollars", "sequel", "Your order", "This goes"]


@pytest.mark.parametrize(
    ("code", "printed"),
    list(zip(blocks("python"), PYTHON_PRINTS, strict=True)),
    ids=["five lines", "async", "unary", "barge-in", "player"],
)
def test_python(code, printed, server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "sounddevice", sounddevice)
    exec(aimed_at(server, code), {})
    assert printed in capsys.readouterr().out
    assert printed or (tmp_path / "hello.mp3").stat().st_size > 2000


def test_shell(server, tmp_path):
    script = aimed_at(server, "".join(blocks("sh")))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # Settings that only `onset serve` understands must not get in the way.
    variables = {"PATH": path, "ONSET_VOICE": "a=one b=two", "ONSET_HOST": "none.invalid"}
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=os.environ | variables, check=True)
    for name in ("hello.wav", "book.mp3", "piped.mulaw"):
        assert (tmp_path / name).stat().st_size > 4000
    assert "\nChapter One\n" in (tmp_path / "book.srt").read_text()
