"""A mistaken address or key is answered with what to do about it."""

import os
import socket
import subprocess

import grpc
import pytest

from tests.client.scripted import Script, scripted_server, trailers
from tests.support.servers import ONSET


def stderr_of(*arguments, **variables):
    command, env = [ONSET, *arguments], os.environ | variables
    return subprocess.run(command, env=env, capture_output=True, text=True).stderr


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("{http}", "That port speaks HTTP"),
        ("http://{grpc}", "Give a gRPC port as HOST:PORT"),
        ("{grpc} --server-ca public", "does not speak TLS"),
        ("{unused}", "Is `onset serve` running"),
        ("http://{unused}", "Is `onset serve` running"),
    ],
)
def test_a_wrong_address(server, flags, advice):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        flags = flags.format(
            grpc=server.grpc,
            http=server.http.removeprefix("http://"),
            unused=f"127.0.0.1:{unused.getsockname()[1]}",
        )
        (line,) = stderr_of("voices", "--server", *flags.split()).splitlines()
    assert advice in line


def test_a_missing_key(tmp_path):
    refusal = Script((), grpc.StatusCode.UNAUTHENTICATED, trailers("BAD_KEY"))
    with scripted_server(refusal) as server:
        line = stderr_of("say", "Hi", "-o", str(tmp_path / "a.wav"), "--server", server.address)
    assert "ONSET_API_KEY" in line


def test_voices_says_when_the_variable_chose_the_list(server):
    assert "Unset ONSET_SERVER" in stderr_of("voices", ONSET_SERVER=server.grpc)
    assert stderr_of("voices", "--server", server.grpc) == ""
