"""`onset serve` as an operator meets it."""

import signal
import socket
import subprocess

import grpc
import psutil
import pytest

from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.support.servers import ONSET, running_server
from tests.support.waiting import PATIENCE_S
from tts_service.engines.registry import DEFAULT_VOICE
from tts_service.engines.vits.formats.piper.catalogue import files_named


def failure_line(*flags):
    command = [ONSET, "serve", "--grpc-port", "0", "--http-port", "0", *map(str, flags)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    return line


@pytest.mark.usefixtures("server")  # So that the voice is already prepared.
def test_a_prepared_voice_serves_offline_without_torch_and_stops_cleanly():
    env = {"HF_HUB_OFFLINE": "1", "ONSET_VOICE": f"narrator={files_named(DEFAULT_VOICE).model}"}
    with running_server(env=env) as server, grpc.insecure_channel(server.grpc) as channel:
        response = TextToSpeechServiceStub(channel).Synthesize(pb.SynthesizeRequest(text="Hello."))
        assert response.info.voice == "narrator"
        process = psutil.Process(server.process.pid)
        assert process.memory_info().rss < 600 * 2**20
        if psutil.LINUX:
            libraries = " ".join(mapping.path for mapping in process.memory_maps())
            assert "onnxruntime" in libraries
            assert "libtorch" not in libraries
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(PATIENCE_S) == 0


@pytest.mark.parametrize("flag", ["--grpc-port", "--http-port"])
def test_a_busy_port_is_one_line(flag):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        line = failure_line(flag, port)
    assert f"port {port}: Address already in use; choose another {flag}" in line


def test_a_misspelled_voice_is_one_line_with_the_right_spelling():
    assert "en_US-ljspeech-medium" in failure_line("--voice", "en_US-ljspeach-medium")


def test_two_voices_cannot_share_a_name():
    line = failure_line("--voice", f"a={DEFAULT_VOICE}", "--voice", "a=en_US-john-medium")
    assert "two voices are named a" in line
