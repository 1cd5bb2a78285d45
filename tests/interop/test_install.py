"""Installed outside the checkout, with nothing prepared, Onset speaks."""

import os
import subprocess
import sys
import wave
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.timeout(1200)


@pytest.fixture(scope="module")
def bin_dir(tmp_path_factory):
    venv = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run(["scripts/install_torch.sh", venv], cwd=ROOT, check=True)
    return venv / "bin"


def built_wheel(pip, folder):
    subprocess.run([pip, "wheel", "-q", "--no-deps", "-w", folder, ROOT], check=True)
    (wheel,) = folder.glob("onset_tts-*.whl")
    return wheel


def git_url(pip, folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_say_hello(bin_dir, tmp_path, source):
    pip = bin_dir / "pip"
    subprocess.run([pip, "uninstall", "-qy", "onset-tts"], check=True)
    subprocess.run([pip, "install", "-q", "--no-compile", source(pip, tmp_path)], check=True)

    env = {**os.environ, "ONSET_CACHE_DIR": str(tmp_path / "cache")}
    command = [bin_dir / "onset", "say", "Hello", "-o", "hello.wav"]
    subprocess.run(command, cwd=tmp_path, env=env, check=True)
    with wave.open(str(tmp_path / "hello.wav")) as file:
        assert file.getnframes() > 0.3 * file.getframerate()
        assert any(file.readframes(file.getnframes()))
