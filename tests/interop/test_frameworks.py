"""Pipecat's and LiveKit's stock OpenAI speech plug-ins, and our client beside them."""

from tests.interop.frameworks import run_program
from tests.interop.frameworks.hearing import RATE, TEXT, assert_whole, reference, samples
from tests.support.docs import aimed_at

PIPECAT = """
from pipecat.services.openai.tts import OpenAITTSService
tts = OpenAITTSService(base_url="http://127.0.0.1:8080/v1", api_key="unused")
"""
LIVEKIT = """
from livekit.plugins import openai
tts = openai.TTS(base_url="http://127.0.0.1:8080/v1", api_key="unused", voice="alloy")
"""


def test_pipecat_gets_the_whole_speech(server, tmp_path):
    expected, file = reference(server), tmp_path / "pcm"
    report = run_program("with_pipecat.py", aimed_at(server, PIPECAT), TEXT, file)
    assert report == {"sample_rates": [RATE], "errors": []}
    assert_whole(samples(file.read_bytes()), expected, least_snr_db=60)


def test_livekit_gets_the_whole_speech(server, tmp_path):
    expected, file = reference(server), tmp_path / "pcm"
    report = run_program("with_livekit.py", aimed_at(server, LIVEKIT), TEXT, file)
    assert report == {"sample_rate": RATE}
    assert_whole(samples(file.read_bytes()), expected, least_snr_db=12)


def test_our_client_works_beside_pipecat_on_its_older_protobuf(server, tmp_path):
    expected, file = reference(server), tmp_path / "pcm"
    report = run_program("with_onset.py", server.grpc, TEXT, file)
    assert int(report["protobuf"].partition(".")[0]) < 7
    assert_whole(samples(file.read_bytes()), expected, least_snr_db=60)
