"""The baseline: stock piper-tts behind Onset's contract, serving whole sentences in arrival order.

    python -m benchmarks.stock_piper MODEL.onnx WORKERS THREADS

A turn queues its next sentence when the one before is done, so a long turn blocks no other.
"""

import asyncio
import json
import re
import sys
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
import onnxruntime
import uvloop
from piper import PiperConfig, PiperVoice

from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import add_TextToSpeechServiceServicer_to_server

_SENTENCE = re.compile(r"[^.!?]*[.!?]")
"""Enough for the benchmark's texts, and it never waits for the next word."""


class StockPiper:
    def __init__(self, model: Path, workers: int, threads: int) -> None:
        # As `PiperVoice.load`, which has no way to set the threads.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        config = PiperConfig.from_dict(json.loads(Path(f"{model}.json").read_bytes()))
        self._voice = PiperVoice(session, config)
        self._info = pb.TurnInfo(sample_rate_hz=config.sample_rate)
        self._workers = ThreadPoolExecutor(workers)
        self._render("Warming up.")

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

    def _render(self, sentence: str) -> bytes:
        return b"".join(chunk.audio_int16_bytes for chunk in self._voice.synthesize(sentence))


async def serve(model: Path, workers: int, threads: int) -> None:
    server = grpc.aio.server()
    servicer: Any = StockPiper(model, workers, threads)
    add_TextToSpeechServiceServicer_to_server(servicer, server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(f"Stock Piper is ready: gRPC on 127.0.0.1:{port}", flush=True)
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(serve(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])))
