"""What every subcommand shares: hints on errors, log lines and a quick start."""

import os
import socket
import subprocess
import sys

import grpc
import pytest

from tests.client.scripted import Script, scripted_server, trailers
from tests.support.servers import ONSET


def stderr_of(*arguments, **variables):
    command, env = [ONSET, *arguments], os.environ | variables
    return subprocess.run(command, env=env, capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    "flags", ["{http}", "http://{grpc}", "{grpc} --server-ca public", "{unused}", "http://{unused}"]
)
def test_a_wrong_address(server, flags):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        flags = flags.format(
            grpc=server.grpc,
            http=server.http.removeprefix("http://"),
            unused=f"127.0.0.1:{unused.getsockname()[1]}",
        )
        (line,) = stderr_of("voices", "--server", *flags.split()).splitlines()
    assert line.startswith("Error: no connection")
    assert all(hint in line for hint in ("`onset serve`", "HOST:PORT", "URL", "--server-ca"))


def test_a_missing_key(tmp_path):
    refusal = Script((), grpc.StatusCode.UNAUTHENTICATED, trailers("BAD_KEY"))
    with scripted_server(refusal) as server:
        line = stderr_of("say", "Hi", "-o", str(tmp_path / "a.wav"), "--server", server.address)
    assert "ONSET_API_KEY" in line


@pytest.mark.parametrize(
    "arguments",
    ["voices fetch", "serve --grpc-port 0 --http-port 0 --voice", "say Hi -o /dev/null --voice"],
)
def test_a_download_is_announced(arguments, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), "ONSET_DEVICE": "cpu"}
    stderr = stderr_of(*arguments.split(), "mms:someone/voice", **offline)
    assert "Downloading someone/voice. This happens once." in stderr


@pytest.mark.usefixtures("server")  # So that the voice is already prepared.
def test_an_embedded_service_does_not_log_its_turns():
    assert stderr_of("say", "Hi", "-o", "/dev/null") == ""


@pytest.mark.parametrize("command", ["", "gateway", "say", "text", "voices", "serve"])
def test_no_command_imports_a_model_runtime_before_it_loads_a_voice(command):
    run = [sys.executable, "-X", "importtime", ONSET, *command.split(), "--help"]
    report = subprocess.run(run, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "click" in imported
    assert not imported & {"torch", "onnxruntime", "piper"}


def test_voices_says_when_the_variable_chose_the_list(server):
    assert "Unset ONSET_SERVER" in stderr_of("voices", ONSET_SERVER=server.grpc)
    assert stderr_of("voices", "--server", server.grpc) == ""
