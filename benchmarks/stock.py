"""The baseline: a stock model behind Onset's contract, serving whole sentences in arrival order.

    python -m benchmarks.stock piper MODEL.onnx WORKERS THREADS
    python -m benchmarks.stock kokoro FOLDER WORKERS THREADS

A turn queues its next sentence when the one before is done, so a long turn blocks no other.
"""

import asyncio
import json
import re
import sys
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeAlias

import grpc
import numpy as np
import onnxruntime
import uvloop
from piper import PiperConfig, PiperVoice

from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import add_TextToSpeechServiceServicer_to_server
from tts_service.engines.common.trim import AUDIBLE
from tts_service.engines.kokoro.files import DEFAULT_SPEAKER, KokoroFiles
from tts_service.engines.kokoro.graphs import model_inputs
from tts_service.engines.kokoro.languages import LANGUAGES
from tts_service.engines.kokoro.spectra import SAMPLE_RATE
from tts_service.engines.kokoro.tokenizer import KokoroTokenizer
from tts_service.text.types import SpokenWord

_SENTENCE = re.compile(r"[^.!?]*[.!?]")
"""Enough for the benchmark's texts, and it never waits for the next word."""
_WORD = re.compile(r"([\w']+)([,.!?]?)")

Render: TypeAlias = Callable[[str], bytes]
"""From a sentence to its 16-bit samples."""


def _session(model: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def piper(model: Path, threads: int) -> tuple[Render, int]:
    """As `PiperVoice.load`, which has no way to set the threads. Also gives the sample rate."""
    config = PiperConfig.from_dict(json.loads(Path(f"{model}.json").read_bytes()))
    voice = PiperVoice(_session(model, threads), config)

    def render(sentence: str) -> bytes:
        return b"".join(chunk.audio_int16_bytes for chunk in voice.synthesize(sentence))

    return render, config.sample_rate


def kokoro(folder: Path, threads: int) -> tuple[Render, int]:
    """The whole ONNX file. Its phonemes are Onset's, and its silences are cut off for free."""
    files = KokoroFiles(folder)
    session, styles = _session(files.model, threads), files.read_styles(DEFAULT_SPEAKER)
    tokenizer = KokoroTokenizer(files.read_vocabulary(), LANGUAGES[DEFAULT_SPEAKER[0]])

    def render(sentence: str) -> bytes:
        ids = tokenizer.tokenize([SpokenWord(*word) for word in _WORD.findall(sentence)]).ids
        (waveform,) = session.run(None, model_inputs(ids, styles[len(ids) - 1], speed=1))[0]
        first, last = np.flatnonzero(np.abs(waveform) > AUDIBLE)[[0, -1]]
        return bytes((waveform[first:last].clip(-1, 1) * 32_767).astype("<i2").data)

    return render, SAMPLE_RATE


class StockServer:
    def __init__(self, render: Render, sample_rate: int, workers: int) -> None:
        self._render = render
        self._info = pb.TurnInfo(sample_rate_hz=sample_rate)
        self._workers = ThreadPoolExecutor(workers)
        render("Warming up.")

    async def Synthesize(self, request: pb.SynthesizeRequest, _: Any) -> pb.SynthesizeResponse:
        audio = [await self._say(sentence) for sentence in _SENTENCE.findall(request.text)]
        return pb.SynthesizeResponse(audio=b"".join(audio), info=self._info)

    async def StreamSynthesize(
        self, requests: AsyncIterator[pb.StreamSynthesizeRequest], context: Any
    ) -> None:
        await context.write(pb.StreamSynthesizeResponse(started=self._info))
        text, spoken = "", 0
        async for request in requests:
            text += request.text
            while sentence := _SENTENCE.match(text, spoken):
                audio = pb.AudioChunk(data=await self._say(sentence[0]))
                segment = pb.Segment(text_start=spoken, text_end=sentence.end())
                await context.write(pb.StreamSynthesizeResponse(segment=segment))
                await context.write(pb.StreamSynthesizeResponse(audio=audio))
                spoken = sentence.end()
            if request.end:
                break
        await context.write(pb.StreamSynthesizeResponse(finished=pb.TurnSummary()))

    async def ListVoices(self, *_: Any) -> pb.ListVoicesResponse:
        return pb.ListVoicesResponse()

    async def CreateToken(self, *_: Any) -> pb.CreateTokenResponse:
        return pb.CreateTokenResponse()

    async def _say(self, sentence: str) -> bytes:
        return await asyncio.wrap_future(self._workers.submit(self._render, sentence))


async def serve(engine: str, model: Path, workers: int, threads: int) -> None:
    server = grpc.aio.server()
    servicer: Any = StockServer(
        *{"piper": piper, "kokoro": kokoro}[engine](model, threads), workers
    )
    add_TextToSpeechServiceServicer_to_server(servicer, server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(f"Stock {engine} is ready: gRPC on 127.0.0.1:{port}", flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(serve(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])))
