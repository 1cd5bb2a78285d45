"""`onset-client` installs alone, and works at both ends of its ranges."""

import subprocess
import sys

import pytest

from tests.support.docs import ROOT, aimed_at, blocks

OLDEST = [
    "grpcio==1.71.*",
    "protobuf==5.29.*",
    "googleapis-common-protos==1.66.*",
    "opentelemetry-api==1.30.*",
]


@pytest.mark.parametrize("pins", [OLDEST, []], ids=["oldest", "newest"])
def test_the_docs_run_on_the_client_alone(pins, server, tmp_path):
    if sys.version_info >= (3, 14):  # The oldest grpcio has no wheel for it.
        pins = pins[1:]
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    python = tmp_path / "venv/bin/python"
    subprocess.run(
        [python, "-m", "pip", "install", "-q", ROOT / "clients/python", *pins], check=True
    )

    frozen = subprocess.check_output([python, "-m", "pip", "list", "--format=freeze"], text=True)
    installed = {line.split("==")[0].replace("_", "-") for line in frozen.split()}
    needed = {"onset-client", "grpcio", "protobuf", "googleapis-common-protos", "opentelemetry-api"}
    theirs = {"typing-extensions", "importlib-metadata", "zipp", "Deprecated", "wrapt"}
    assert installed - theirs - {"pip", "setuptools"} == needed

    *examples, playing = (aimed_at(server, code) for code in blocks("python"))
    for code in examples:
        subprocess.run([python, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "hello.mp3").stat().st_size > 2000
    done = subprocess.run([python, "-c", playing], cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr.endswith("pip install sounddevice\n")
