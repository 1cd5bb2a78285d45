"""Installed outside the checkout, with nothing prepared, Onset speaks."""

import os
import re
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


def built_sdist(pip, folder):
    subprocess.run([pip, "install", "-q", "hatchling"], check=True)
    build = [pip.with_name("hatchling"), "build", "-t", "sdist", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    (sdist,) = folder.glob("onset_tts-*.tar.gz")
    return sdist


def git_url(pip, folder):
    return f"git+{ROOT.as_uri()}"


def install(bin_dir, source, folder, **variables):
    pip = bin_dir / "pip"
    subprocess.run([pip, "uninstall", "-qy", "onset-tts"], check=True)
    command = [pip, "install", "-q", "--no-compile", source(pip, folder)]
    subprocess.run(command, env=os.environ | variables, check=True)


def say_hello(bin_dir, folder):
    """Returns the runtime that the voice was prepared for, and the log."""
    env = {**os.environ, "ONSET_CACHE_DIR": str(folder / "cache"), "PYTHONPATH": ""}
    command = [bin_dir / "onset", "say", "Hello", "-o", "hello.wav"]
    run = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    with wave.open(str(folder / "hello.wav")) as file:
        assert file.getnframes() > 0.3 * file.getframerate()
        assert any(file.readframes(file.getnframes()))
    (checksums,) = (folder / "cache").rglob("checksums")
    return checksums.parent.name.rpartition("-")[2], run.stderr


@pytest.mark.parametrize("source", [built_wheel, built_sdist, git_url])
def test_it_speaks_on_the_native_kernels(bin_dir, tmp_path, source):
    install(bin_dir, source, tmp_path)
    assert say_hello(bin_dir, tmp_path)[0] == "native"
    (served,) = bin_dir.parent.glob("lib/*/site-packages/gateway_aio/onset.js")
    assert served.read_bytes() == (ROOT / "clients/browser/onset.js").read_bytes()


def test_without_a_compiler_it_speaks_on_onnx_and_its_advice_works(bin_dir, tmp_path):
    install(bin_dir, git_url, tmp_path, CC="no-such-compiler")
    runtime, log = say_hello(bin_dir, tmp_path)
    assert runtime == "onnx"
    (advice,) = re.findall(r"Install a C compiler and run: (.*)", log)
    subprocess.run(
        advice, shell=True, cwd=tmp_path, env=os.environ | {"PYTHONPATH": ""}, check=True
    )
    (tmp_path / "again").mkdir()
    assert say_hello(bin_dir, tmp_path / "again")[0] == "native"
