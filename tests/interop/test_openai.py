"""The stock `openai` SDK, with only the URL and the key changed."""

import pytest

from tests.audio.decoding import decode
from tests.interop.frameworks import run_program
from tests.interop.frameworks.hearing import RATE, TEXT, assert_whole, reference
from tts_service.audio.types import Encoding


@pytest.fixture(scope="module")
def expected(server):
    return reference(server)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("openai")


@pytest.fixture(scope="module")
def report(server, expected, folder):
    return run_program("with_openai.py", f"{server.http}/v1", TEXT, folder)


@pytest.mark.usefixtures("report")
@pytest.mark.parametrize(
    ("name", "encoding", "least_snr_db"),
    [
        ("mp3", Encoding.MP3, 12),
        ("opus", Encoding.OGG_OPUS, 12),
        ("aac", Encoding.AAC, 12),
        ("flac", Encoding.FLAC, 60),
        ("wav", Encoding.WAV, 60),
        ("pcm", Encoding.PCM_S16LE, 60),
        ("sse", Encoding.PCM_S16LE, 60),
    ],
)
def test_the_sdk_gets_the_whole_speech(folder, expected, name, encoding, least_snr_db):
    assert_whole(decode(encoding, (folder / name).read_bytes(), RATE), expected, least_snr_db)


def test_the_sdk_understands_endings_errors_and_models(report):
    assert (report["last_event"], report["refusal"]) == ("speech.audio.done", "UNKNOWN_VOICE")
    assert "tts-1" in report["models"]
