"""The examples of docs/api.md and docs/integrations.md, and the browser example, run as pasted.

test_frameworks.py runs those for Pipecat and LiveKit.
"""

import json
import subprocess
import wave

import pytest

from tests.audio.decoding import decode
from tests.interop.browsers import Site, chromium
from tests.interop.frameworks import run
from tests.support.docs import aimed_at, blocks
from tests.support.servers import running_server
from tts_service.audio.types import Encoding


def shell(server, code, **settings):
    command = ["bash", "-eo", "pipefail", "-c", aimed_at(server, code)]
    return subprocess.check_output(command, text=True, **settings)


def seconds_in(mp3):
    return len(decode(Encoding.MP3, mp3.read_bytes(), 8_000)) / 8_000


def test_shell_examples(server, tmp_path):
    _, spoken, _, words, error = (shell(server, c, cwd=tmp_path) for c in blocks("sh", "api.md"))
    with wave.open(str(tmp_path / "hello.wav")) as file:
        frames = file.readframes(file.getnframes())
        assert len(frames) == 2 * file.getnframes() > file.getframerate()
    assert any(frames)
    assert "twelve dollars" in spoken
    assert seconds_in(tmp_path / "hello.mp3") > 0.5
    assert [json.loads(line)["text"] for line in words.splitlines()] == ["Hello", "there"]
    assert json.loads(error) == json.loads(*blocks("json", "api.md"))


@pytest.mark.parametrize("page", ["api.md", "integrations.md"], ids=["WebSocket", "OpenAI"])
def test_python_examples(server, tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    run("-c", aimed_at(server, blocks("python", page)[0]))
    assert seconds_in(tmp_path / "hello.mp3") > 0.5


def test_another_site_speaks_with_the_documented_page_key_file_and_token(tmp_path):
    (keys := tmp_path / "keys.toml").write_text(*blocks("toml", "security.md"))
    flags = "--voice", "en_US-john-medium", "--key-file", keys
    with (
        Site() as site,
        running_server(*flags, "--allow-origin", site.url) as server,
        chromium() as browser,
    ):
        request = "KEY=replace-with-random-characters\n" + blocks("sh", "security.md")[0]
        token = json.loads(shell(server, request))["token"]
        html = aimed_at(server, *blocks("html"))
        site.html = html.replace('"); // Also', f'", {{ apiKey: "{token}" }}); // Also')
        page, logged = browser.new_page(), []
        page.on("console", lambda line: line.type == "log" and logged.append(line.text))
        page.goto(site.url)
        with page.expect_console_message(lambda line: line.text == "there", timeout=0):
            page.get_by_role("button").click()
    assert logged == ["Hello", "there"]
