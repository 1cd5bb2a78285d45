"""Voices by name and `onset voices`, against a small hub on loopback."""

import hashlib
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from tests.engines.speaking import cache_for, voice_named
from tests.support.random_voices import random_voice
from tests.support.servers import ONSET
from tts_service.engines.registry import DEFAULT_VOICE

NAME = "pt_PT-tugão-x_low"
MODEL = f"pt/{NAME}.onnx"
PINYIN = "zh_CN-chaowen-medium"


class Hub(ThreadingHTTPServer):
    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), HubHandler)
        voice_named("x_low")
        model = random_voice("x_low").read_bytes()
        index = {
            NAME: listing(NAME, MODEL, model, "Portuguese"),
            DEFAULT_VOICE: listing(DEFAULT_VOICE, "en/default.onnx", model, "English"),
            PINYIN: listing(PINYIN, "zh/chaowen.onnx", model, "Chinese"),
        }
        self.files = {
            "voices.json": json.dumps(index).encode(),
            MODEL: model,
            f"{MODEL}.json": random_voice("x_low").with_suffix(".onnx.json").read_bytes(),
        }
        self.requests = []
        self.commit = "a" * 40
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("HF_")},
            "HF_HOME": str(home),
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            "ONSET_CACHE_DIR": str(cache_for("x_low")),
        }

    def voices(self, *arguments):
        command = [ONSET, "voices", *arguments]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)

    def stop(self):
        self.shutdown()
        self.server_close()


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(unquote(self.path).partition("/resolve/")[2].partition("/")[2])
        self.send_response(404 if body is None else 200)
        self.send_header("X-Repo-Commit", self.server.commit)
        self.send_header("ETag", hashlib.sha256(body or b"").hexdigest())
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def listing(name, path, model, language):
    return {
        "key": name,
        "aliases": [name.lower()],
        "language": {"code": name[:5], "name_english": language},
        "num_speakers": 1,
        "files": {path: {"size_bytes": len(model), "md5_digest": hashlib.md5(model).hexdigest()}},
    }


@pytest.fixture
def hub(tmp_path):
    server = Hub(tmp_path)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.stop()


def the_error(result):
    assert result.returncode == 1
    (line,) = (line for line in result.stderr.splitlines() if line and "%|" not in line)
    return line


def test_kokoros_speakers_are_listed_by_language_as_serve_takes_them(hub):
    _, *rows = hub.voices("--language", "italian").stdout.splitlines()
    assert [row.split()[0] for row in rows] == ["kokoro#if_sara", "kokoro#im_nicola"]


def test_a_fetched_voice_needs_no_network_even_after_the_repository_moves_on(hub):
    assert hub.voices("fetch", NAME.lower()).stdout == f"{NAME} is ready.\n"
    hub.commit = "b" * 40
    _, default, fetched, *_kokoro = hub.voices().stdout.splitlines()
    assert (default.split()[0], default.split()[-1]) == (DEFAULT_VOICE, "default")
    assert (fetched.split()[0], fetched.split()[-1]) == (NAME, "downloaded")

    hub.requests.clear()
    assert hub.voices("fetch", NAME).stdout == f"{NAME} is ready.\n"
    assert not hub.requests
    hub.stop()
    assert hub.voices("--language", "pt").stdout.splitlines()[1].split() == fetched.split()


def test_a_corrupt_download_is_refused_and_fetched_again(hub):
    model = hub.files[MODEL]
    hub.files[MODEL] = model[:-1] + b"?"
    assert "does not match its checksum" in the_error(hub.voices("fetch", NAME))
    hub.files[MODEL] = model
    assert hub.voices("fetch", NAME).returncode == 0


def test_a_wrong_name_or_language_gets_the_right_ones(hub):
    assert f"Did you mean {NAME}?" in the_error(hub.voices("fetch", "pt_PT-tugao-low"))
    assert "The languages are: en, es, fr, hi, it, pt, zh." in the_error(
        hub.voices("--language", "p")
    )


def test_no_network(hub):
    hub.stop()
    assert "Cannot download voices.json" in the_error(hub.voices("fetch", NAME))


def test_a_voice_that_cannot_load_is_marked_and_never_downloaded(hub):
    _, row = hub.voices("--language", "zh").stdout.splitlines()
    assert "cannot load: its phoneme type is 'pinyin'" in row
    assert f"{PINYIN} cannot load: its phoneme type" in the_error(hub.voices("fetch", PINYIN))
    assert all(path.endswith("voices.json") for path in hub.requests)


def test_a_newer_voice_that_cannot_load_is_refused_by_its_config(hub):
    config = json.loads(hub.files[f"{MODEL}.json"]) | {"phoneme_type": "runes"}
    hub.files[f"{MODEL}.json"] = json.dumps(config).encode()
    error = the_error(hub.voices("fetch", NAME))
    assert f"config {NAME}.onnx.json: its phoneme type is 'runes'" in error
    assert not any(path.endswith(".onnx") for path in hub.requests)


def test_with_no_network_and_no_index_downloaded_voices_and_kokoro_are_listed(hub, tmp_path):
    hub.stop()
    model = tmp_path / "hub/models--rhasspy--piper-voices/snapshots" / hub.commit / MODEL
    model.parent.mkdir(parents=True)
    model.write_bytes(hub.files[MODEL])
    language = {"language": {"code": "pt_PT", "name_english": "Portuguese"}}
    config = json.loads(hub.files[f"{MODEL}.json"]) | language
    model.with_suffix(".onnx.json").write_text(json.dumps(config))
    model.with_name("damaged.onnx.json").write_text("[")

    listed = hub.voices()
    _, downloaded, *others = (row.split() for row in listed.stdout.splitlines())
    assert (downloaded[:3], downloaded[-1]) == ([NAME, "Portuguese", "1"], "downloaded")
    assert "kokoro#af_heart" in [row[0] for row in others]
    assert "Cannot download voices.json" in listed.stderr
    assert hub.voices("fetch", NAME).stdout == f"{NAME} is ready.\n"


def test_a_servers_voices_are_listed(server):
    command = [ONSET, "voices", "--server", server.grpc]
    _, first, second = subprocess.check_output(command, text=True).splitlines()
    assert first.split() == [DEFAULT_VOICE, "en-US", "piper", "22050", "Hz", "default"]
    assert "default" not in second
