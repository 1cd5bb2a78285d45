"""What comes out of the socket, judged by stock Piper and by Whisper."""

import grpc
import pytest
from piper import PiperVoice, SynthesisConfig

from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.support.calls import SENTENCE, samples_of, streamed
from tests.support.servers import running_server
from tests.support.signal import snr_db
from tests.support.whisper import transcribe, words_of
from tts_service.engines.vits.formats.piper.catalogue import files_named


@pytest.mark.parametrize("name", ["en_US-ljspeech-medium", "en_GB-cori-high"])
async def test_streamed_audio_matches_stock_piper(name):
    with running_server("--voice", name) as server:
        async with grpc.aio.insecure_channel(server.grpc) as channel:
            stream = await streamed(TextToSpeechServiceStub(channel), SENTENCE, variation=0)
    stock = PiperVoice.load(files_named(name).model)
    (sentence,) = stock.synthesize(SENTENCE, SynthesisConfig(noise_scale=0, noise_w_scale=0))
    assert len(stream.all("audio")) > 3
    assert snr_db(sentence.audio_float_array, samples_of(stream.audio)) >= 60


@pytest.mark.parametrize("voice", ["en_US-ljspeech-medium", "en_US-john-medium"])
async def test_whisper_understands_the_served_audio(stub, voice):
    text = "Your table is ready by the window. Would you like something to drink first?"
    stream = await streamed(stub, text, voice=voice, variation=0, sample_rate_hz=16_000)
    assert words_of(transcribe(samples_of(stream.audio))) == words_of(text)
