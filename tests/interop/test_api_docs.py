"""The examples of docs/api.md run as pasted."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from tests.audio.decoding import decode
from tests.interop.frameworks import run
from tts_service.audio.types import Encoding
from tts_service.errors import Reason

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def aimed_at(server, code):
    http_address = server.http.removeprefix("http://")
    return code.replace("127.0.0.1:50051", server.grpc).replace("127.0.0.1:8080", http_address)


def seconds_in(file):
    return len(decode(Encoding(file.suffix[1:]), file.read_bytes(), 8_000)) / 8_000


def test_shell_examples(server, tmp_path):
    voices, _, spoken, token, _, words, error = (
        subprocess.check_output(
            ["bash", "-eo", "pipefail", "-c", aimed_at(server, code)], cwd=tmp_path, text=True
        )
        for code in blocks("sh")
    )
    assert "en_US-john-medium" in voices
    assert "twelve dollars" in spoken
    assert json.loads(token)["lifetime_s"] == 60
    assert [json.loads(line)["text"] for line in words.splitlines()] == ["Hello", "there"]
    assert json.loads(error) == json.loads(*blocks("json"))
    assert min(seconds_in(tmp_path / name) for name in ("unary.wav", "hello.mp3")) > 0.5


@pytest.mark.parametrize(
    ("code", "file"),
    list(zip(blocks("python"), ["socket.mp3", "openai.mp3"], strict=True)),
    ids=["WebSocket", "OpenAI"],
)
def test_python_examples(server, tmp_path, monkeypatch, code, file):
    monkeypatch.chdir(tmp_path)
    run("-c", aimed_at(server, code))
    assert seconds_in(tmp_path / file) > 0.5


def test_every_reason_and_encoding_is_listed():
    assert [name for name in (*Reason, *Encoding) if f"`{name}`" not in PAGE] == []
