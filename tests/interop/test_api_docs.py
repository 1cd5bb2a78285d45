"""The examples of docs/api.md and docs/integrations.md run as pasted.

test_frameworks.py runs those for Pipecat and LiveKit.
"""

import json
import subprocess
import threading
import wave
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise

import pytest

from tests.audio.decoding import decode
from tests.interop.frameworks import run
from tests.support.docs import aimed_at, blocks
from tests.support.servers import running_server
from tts_service.audio.types import Encoding

# Notes each buffer that a page plays, and the server's summary of the turn.
SPY = """
window.played = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when) {
  const peak = this.buffer.getChannelData(0).reduce((a, b) => Math.max(a, b), 0);
  played.push({ when, seconds: this.buffer.duration, peak });
  start.call(this, when);
};
window.WebSocket = class extends WebSocket {
  constructor(...given) {
    super(...given);
    this.addEventListener("message", ({ data }) => {
      if (typeof data === "string") window.finished = JSON.parse(data).finished;
    });
    this.addEventListener("close", () => (window.isClosed = true));
  }
};
"""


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


@pytest.fixture
def site(tmp_path):
    """The origin of another site, with an empty page."""
    (folder := tmp_path / "site").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as web:
        threading.Thread(target=web.serve_forever).start()
        yield f"http://127.0.0.1:{web.server_port}"
        web.shutdown()


def test_another_site_speaks_with_the_documented_key_file_and_token(browser, site, tmp_path):
    (keys := tmp_path / "keys.toml").write_text(*blocks("toml", "security.md"))
    flags = "--voice", "en_US-john-medium", "--key-file", keys, "--allow-origin", site
    with running_server(*flags) as server, browser.new_page() as page:
        request = "KEY=replace-with-random-characters\n" + blocks("sh", "security.md")[0]
        token = json.loads(shell(server, request))["token"]
        page.add_init_script(SPY)
        page.goto(site)
        page.add_script_tag(content=aimed_at(server, *blocks("js", "integrations.md")))
        page.evaluate("(token) => speak('Hello there. How are you?', token)", token)
        page.wait_for_function("window.isClosed", timeout=0)
        played, finished = page.evaluate("[played, finished]")

    assert sum(each["seconds"] for each in played) == pytest.approx(
        finished["audio_ms"] / 1000, abs=0.002
    )
    assert 0.05 < max(each["peak"] for each in played) <= 1
    for before, after in pairwise(played):
        assert after["when"] >= before["when"] + before["seconds"]
