"""The watermark: whether Perth's own detector finds it after each codec, and what it costs."""

import io
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from time import process_time
from typing import Any

import grpc
import numpy as np

from benchmarks import perth_judge
from benchmarks.harness import Harness
from benchmarks.pairs import compare
from benchmarks.results import Results, number
from benchmarks.servers import HIGH_VOICE, VOICE, running
from onset.transport.rpc import StreamCall
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tts_service.audio.encoder import Encoder
from tts_service.audio.reader import read_audio
from tts_service.audio.types import Encoding, Samples
from tts_service.engines.watermark.detector import THRESHOLD, Detector
from tts_service.engines.watermark.marker import Marker, mark_filter
from tts_service.engines.watermark.perth import SAMPLE_RATE

CLIPS, ROUNDS = 40, 4
VOICES, VOICE_RATE = (VOICE, "en_US-john-medium", HIGH_VOICE), 22_050
SPEEDS = 1.0, 1.0, 0.75, 1.0, 1.5
SHORT_TURNS = "Yes.", "Thank you.", "One moment, please.", "Hello there.", "Sorry. Say that again?"
CHUNK_S = 0.08
"""The shortest that any engine sends, and so the most costly."""


@dataclass(frozen=True, slots=True)
class Codec:
    name: str
    encoding: Encoding
    sample_rate: int

    def decoded(self, stream: bytes, sample_rate: int) -> Samples:
        if self.encoding is Encoding.MULAW:  # It has no header, and Sun's is the simplest.
            stream = struct.pack(">4s5I", b".snd", 24, len(stream), 1, self.sample_rate, 1) + stream
        return np.concatenate(list(read_audio(io.BytesIO(stream), sample_rate)))

    def encoded(self, samples: Samples) -> bytes:
        encoder = Encoder(self.encoding, VOICE_RATE, self.sample_rate)
        return encoder.encode(samples) + encoder.finish()

    def perths_score(self, stream: bytes) -> float:
        return perth_judge.score(self.decoded(stream, self.sample_rate), self.sample_rate)


WAV = Codec("WAV", Encoding.WAV, VOICE_RATE)
CODECS = (
    Codec("MP3", Encoding.MP3, VOICE_RATE),
    Codec("Opus", Encoding.OGG_OPUS, 24_000),
    Codec("8 kHz mu-law", Encoding.MULAW, 8_000),
)


async def watermark(harness: Harness) -> Results:
    import torch  # Slow, and most sections do without.

    marking = await harness.server(harness.onset("--watermark", "all", name="Marked"))
    sentences, rounds = harness.sentences("watermark"), harness.scaled(ROUNDS)
    served = await compare(harness, marking, await harness.ours(), sentences, rounds)

    turns = _turns(harness)
    marked, unmarked = [await _clips(harness, mode, turns) for mode in ("all", "off")]
    plain = [WAV.decoded(stream, VOICE_RATE) for stream in unmarked[WAV]]
    torch.set_num_threads(1)
    _, our_cost = _timed(_marked_in_chunks, plain)
    theirs, their_cost = _timed(_marked_by_perth, plain)

    rows, detector, phone = [], Detector(), CODECS[-1]
    for codec in CODECS:
        # The judge is slow, so the peer goes through one codec only.
        sides = marked[codec], unmarked[codec], map(codec.encoded, theirs if codec is phone else [])
        cells = (_found(list(map(codec.perths_score, side))) for side in sides)
        rows.append([f"Perth's detector, after {codec.name}", *cells])
    own = (
        _found([detector.score(phone.decoded(stream, SAMPLE_RATE)) or 0.0 for stream in side])
        for side in (marked[phone], unmarked[phone])
    )
    rows.append([f"Onset's detector, after {phone.name}", *own, ""])
    rows.append(["CPU ms to mark a second", number(our_cost), "", number(their_cost)])
    _, first_sound, throughput, _ = zip(*served.rows(), strict=True)
    rows.append(["First sound p50, ms", *first_sound[:2], ""])
    rows.append(["First sound, against unmarked", first_sound[2], "", ""])
    rows.append(["Throughput, against unmarked", throughput[2], "", ""])
    return Results(
        "Watermark",
        f"{len(turns)} streamed turns in {len(VOICES)} Piper voices, from one word to two "
        f"sentences with their pauses, at speeds of {min(SPEEDS)} to {max(SPEEDS)}. A cell has the "
        f"clips that score over {THRESHOLD}, and the range of scores. Perth's embedder marks each "
        f"unmarked clip whole; Onset's CPU time is in chunks of {1000 * CHUNK_S:.0f} ms. The last "
        f"three rows are of {served.method()}",
        ["Measure", "Marked by Onset", "Unmarked", "Marked by Perth's embedder"],
        rows,
    )


async def streamed(address: str, text: str, codec: Codec, **config: Any) -> bytes:
    config |= {"encoding": f"AUDIO_ENCODING_{codec.encoding.name}"}
    settings = pb.SynthesisConfig(sample_rate_hz=codec.sample_rate, **config)
    async with grpc.aio.insecure_channel(address) as channel:
        call = StreamCall(TextToSpeechServiceStub(channel))
        await call.send(pb.StreamSynthesizeRequest(config=settings, text=text, end=True))
        return b"".join([response.audio.data async for response in call])


def _turns(harness: Harness) -> list[Mapping[str, Any]]:
    sentences, short = harness.sentences("watermark clips"), cycle(SHORT_TURNS)
    counts = islice(cycle((1, 0, 2, 1)), harness.scaled(CLIPS))
    texts = (" ".join(islice(sentences, count)) or next(short) for count in counts)
    return [
        {"text": text, "voice": voice, "speed": speed, "seed": harness.options.seed}
        for text, voice, speed in zip(texts, cycle(VOICES), cycle(SPEEDS))
    ]


async def _clips(
    harness: Harness, mode: str, turns: Sequence[Mapping[str, Any]]
) -> dict[Codec, list[bytes]]:
    """Each turn is synthesized for the first codec, and comes from the cache for the others."""
    others = (flag for voice in VOICES[1:] for flag in ("--voice", voice))
    async with running(harness.onset(*others, "--watermark", mode, "--cache-mb", "256")) as server:
        return {
            codec: [await streamed(server.grpc, codec=codec, **turn) for turn in turns]
            for codec in (*CODECS, WAV)
        }


def _marked_in_chunks(samples: Samples) -> Samples:
    marker, size = Marker(mark_filter(VOICE_RATE)), round(CHUNK_S * VOICE_RATE)
    chunks = (samples[start : start + size] for start in range(0, len(samples), size))
    return np.concatenate(list(map(marker.push, chunks)))


def _marked_by_perth(samples: Samples) -> Samples:
    marked: Samples = perth_judge.watermarker().apply_watermark(samples, VOICE_RATE)
    return marked


def _timed(
    mark: Callable[[Samples], Samples], clips: Sequence[Samples]
) -> tuple[list[Samples], float]:
    """The marked clips, and the CPU milliseconds for a second of them."""
    mark(clips[0])  # The first call loads the weights.
    began_s = process_time()
    marked = list(map(mark, clips))
    return marked, 1000 * (process_time() - began_s) * VOICE_RATE / sum(map(len, clips))


def _found(scores: Sequence[float]) -> str:
    found = sum(score > THRESHOLD for score in scores)
    return f"{found} of {len(scores)} ({min(scores):.2f} to {max(scores):.2f})" if scores else ""
