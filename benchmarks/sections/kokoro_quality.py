"""Kokoro's streamed sound against its exact one, on text and blends that the fit never saw."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from itertools import islice
from random import Random
from statistics import fmean
from typing import Any
from unittest.mock import Mock, patch

import grpc
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from rapidfuzz.distance import Levenshtein

from benchmarks.harness import Harness
from benchmarks.results import Results
from benchmarks.sections.kokoro import kokoro_folder
from onset.transport.rpc import CHANNEL_OPTIONS
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tts_service.audio.types import Samples
from tts_service.engines.kokoro.gains import GAINS
from tts_service.engines.kokoro.spectra import SAMPLE_RATE
from tts_service.tools.voice_check import Whisper

SENTENCES = 100
LONGEST_SENTENCE = 80
"""Characters. Short ones are the harder to predict."""
ASR = "openai/whisper-base"
WINDOW, HOP, BANDS = 1024, 256, 80
RANGE_DB = 60
_ENGLISH = [name for name in GAINS if name[0] in "ab"]


async def kokoro_quality(harness: Harness) -> Results:
    predict = _distillmos() if find_spec("distillmos") else None
    server = await harness.server(harness.onset(voice=f"kokoro:{kokoro_folder(harness)}"))
    short = (text for text in harness.sentences("quality") if len(text) <= LONGEST_SENTENCE)
    texts, random = list(islice(short, harness.scaled(SENTENCES))), harness.random("speakers")
    pairs = []
    async with grpc.aio.insecure_channel(server.grpc, CHANNEL_OPTIONS) as channel:
        for text in texts:
            voice, speed = _voice(random), random.choice([1, 1, 1, 0.8, 1.3])
            say = partial(
                _clauses, TextToSpeechServiceStub(channel), text, voice=voice, speed=speed
            )
            pairs.append((await say(), await say(priority=pb.PRIORITY_BATCH)))

    distances = [mel_distance_db(exact, streamed) for streamed, exact in pairs]
    sides = [list(map(_for_listening, side)) for side in zip(*pairs, strict=True)]
    errors = list(map(partial(_word_error_rate, Whisper(ASR), texts), sides))
    rows = [
        ["Log-mel distance, dB", f"{fmean(distances):.2f}; {max(distances):.2f} at worst", ""],
        ["Whisper's word errors", *(f"{rate:.1%}" for rate in errors)],
    ]
    if predict:
        rows.append(["DistillMOS", *(f"{fmean(map(predict, side)):.3f}" for side in sides)])
    return Results(
        "Kokoro, streamed against exact",
        f"{len(texts)} sentences in random English speakers, a third of them blends, at speeds "
        f"from 0.8 to 1.3. The distance is the mean absolute difference in {BANDS} bands, wherever "
        f"the exact sound is within {RANGE_DB} dB of its peak. Words are heard by `{ASR}`. "
        "Predicted quality needs `pip install distillmos`.",
        ["Measure", "Streamed", "Exact"],
        rows,
    )


async def _clauses(stub: Any, text: str, **options: Any) -> list[Samples]:
    config = pb.SynthesisConfig(sentence_pause_ms=0, **options)
    response = await stub.Synthesize(pb.SynthesizeRequest(text=text, config=config))
    samples = np.frombuffer(response.audio, "<i2") / np.float32(32_768)
    return np.split(
        samples, [each.start_ms * SAMPLE_RATE // 1000 for each in response.segments[1:]]
    )


def mel_distance_db(references: Sequence[Samples], clauses: Sequence[Samples]) -> float:
    """Clauses are aligned at their ends, since the silence cut from their starts can differ."""
    lengths = [min(len(a), len(b)) for a, b in zip(references, clauses, strict=True)]
    wanted, got = (
        _log_mel(np.concatenate([each[-n:] for each, n in zip(side, lengths, strict=True)]))
        for side in (references, clauses)
    )
    return float(np.abs(wanted - got)[wanted > wanted.max() - RANGE_DB].mean())


def _word_error_rate(whisper: Whisper, texts: Sequence[str], audios: Sequence[Samples]) -> float:
    said = [whisper.words(text, "en") for text in texts]
    heard = [whisper.words(whisper.transcribe(audio, "en"), "en") for audio in audios]
    return sum(map(Levenshtein.distance, said, heard)) / sum(map(len, said))


def _log_mel(samples: Samples) -> Samples:
    mels = np.log1p(np.fft.rfftfreq(WINDOW, 1 / SAMPLE_RATE) / 700) / np.log1p(SAMPLE_RATE / 1400)
    bands = np.maximum(1 - np.abs(mels[:, None] * (BANDS + 1) - np.arange(1, BANDS + 1)), 0)
    power = (
        np.abs(np.fft.rfft(sliding_window_view(samples, WINDOW)[::HOP] * np.hanning(WINDOW))) ** 2
    )
    decibels: Samples = 10 * np.log10(power @ bands + 1e-10)
    return decibels


def _voice(random: Random) -> str:
    speakers = random.sample(_ENGLISH, random.choice([1, 1, 2]))
    return "+".join(f"{speaker}({random.randint(1, 5)})" for speaker in speakers)


def _for_listening(clauses: Sequence[Samples]) -> Samples:
    samples = np.concatenate(clauses)
    length = len(samples) * Whisper.SAMPLE_RATE // SAMPLE_RATE
    return np.fft.irfft(np.fft.rfft(samples) * length / len(samples), length).astype(np.float32)


def _distillmos() -> Callable[[Samples], float]:
    import torch

    # Only its command uses torchaudio, whose PyPI build does not load beside a CPU build of torch.
    with patch.dict(sys.modules, torchaudio=Mock()):
        import distillmos

    model = distillmos.ConvTransformerSQAModel().eval().requires_grad_(False)
    return lambda samples: float(model(torch.from_numpy(samples)[None]))
