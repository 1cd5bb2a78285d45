"""The signal-to-noise ratio of served audio against stock Piper's, with randomness off."""

import asyncio
from itertools import islice
from typing import Any

import grpc
import numpy as np
from numpy.typing import NDArray
from piper import PiperVoice, SynthesisConfig

from benchmarks.harness import Harness
from benchmarks.results import Results, median_and_range
from benchmarks.servers import HIGH_VOICE, VOICE, Server
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tts_service.engines.vits.formats.piper.catalogue import files_named

VOICES = (VOICE, "en_US-john-medium", HIGH_VOICE)
SENTENCES = 5

Waveform = NDArray[np.float64]


async def fidelity(harness: Harness) -> Results:
    texts = list(islice(harness.sentences("fidelity"), harness.scaled(SENTENCES)))
    rows = []
    for voice in VOICES:
        server = await harness.ours(voice)
        ours = [await _served(server, text) for text in texts]
        stock = await asyncio.to_thread(_stock, voice, texts)
        rows.append([f"`{voice}`", median_and_range(list(map(snr_db, stock, ours)))])
    return Results(
        "Sound against stock Piper",
        f"The median of {len(texts)} sentences, with their range, at variation 0. Onset's audio is "
        "as served, so rounding to 16 bits limits the ratio to about 80 dB. Its gain and the "
        "leading silence that it trims are left out.",
        ["Voice", "SNR, dB"],
        rows,
    )


def snr_db(reference: Waveform, audio: Waveform) -> float:
    """The SNR at the best gain, with the ends aligned: only leading silence may be missing."""
    length = min(len(reference), len(audio))
    reference, audio = reference[-length:], audio[-length:]
    noise = reference - audio * (reference @ audio) / (audio @ audio)
    return float(10 * np.log10((reference @ reference) / (noise @ noise)))


async def _served(server: Server, text: str) -> Waveform:
    config = pb.SynthesisConfig(variation=0, sentence_pause_ms=0)
    async with grpc.aio.insecure_channel(server.grpc) as channel:
        stub: Any = TextToSpeechServiceStub(channel)
        response = await stub.Synthesize(pb.SynthesizeRequest(config=config, text=text))
    return np.frombuffer(response.audio, "<i2").astype(np.float64)


def _stock(voice: str, texts: list[str]) -> list[Waveform]:
    piper = PiperVoice.load(files_named(voice).model)
    config = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    chunks = (chunk for text in texts for chunk in piper.synthesize(text, config))
    return [chunk.audio_float_array.astype(np.float64) for chunk in chunks]
