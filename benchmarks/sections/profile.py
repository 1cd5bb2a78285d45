"""Where a sentence's time goes on one core, and how near the decoder comes to that core's peak."""

from collections import defaultdict
from itertools import islice
from time import perf_counter
from timeit import repeat

import numpy as np
import onnx.parser
import onnxruntime

from benchmarks.harness import Harness
from benchmarks.results import Results
from benchmarks.servers import VOICE
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.registry import load_voice
from tts_service.engines.vits.job import VitsVoice
from tts_service.engines.vits.runtimes.chunked import ChunkedRuntime
from tts_service.files import default_cache_dir
from tts_service.limits import Limits
from tts_service.text.frontend import TextFrontend
from tts_service.text.types import TextFormat, TextSegment

TURNS = 12
_MATRIX = 768
_STAGES = {
    "text": "Splitting and normalizing",
    "encode": "Phonemes, text encoder and durations",
    "first chunk": "First chunk: flow and decoder",
    "flow": "Flow",
    "decode": "Decoder",
}


async def profile(harness: Harness) -> Results:
    voice = load_voice(VOICE, default_cache_dir())
    assert isinstance(voice, VitsVoice)
    assert isinstance(voice.model.runtime, ChunkedRuntime)
    seconds: defaultdict[str, float] = defaultdict(float)
    decoded_frames, samples, peaks = 0.0, 0, []
    for text in islice(harness.texts("profile"), harness.scaled(TURNS)):
        peaks.append(_matrix_gflops())
        for synthesis_input in _inputs(text, seconds):
            job = voice.start(synthesis_input)
            while upcoming := job.upcoming():
                began = perf_counter()
                samples += len(voice.advance([job])[0].samples)
                seconds[upcoming[0].kind] += perf_counter() - began
                decoded_frames += upcoming[0].size if upcoming[0].kind == "decode" else 0

    audio_s, total = samples / voice.info.sample_rate, sum(seconds.values())
    flops = decoded_frames * voice.model.runtime.decoder_shape.flops_per_frame
    reached, peak = flops / seconds["decode"] / 1e9, float(np.median(peaks))
    return Results(
        "Where the time goes",
        f"One thread, in process, with no server. The decoder reaches {reached:.0f} GFLOP/s, which "
        f"is {reached / peak:.0%} of the {peak:.0f} that this core reaches in the best of several "
        "fp32 matrix products. That counts the arithmetic of plain convolutions, some of which "
        "Winograd's method saves.",
        ["Stage", "ms per audio second", "Share"],
        [
            [name, f"{1000 * seconds[kind] / audio_s:.1f}", f"{seconds[kind] / total:.1%}"]
            for kind, name in _STAGES.items()
        ],
    )


def _inputs(text: str, seconds: dict[str, float]) -> list[SynthesisInput]:
    began = perf_counter()
    frontend = TextFrontend(TextFormat.WRITTEN, "en-US", (), Limits().for_text())
    frontend.write(text)
    frontend.end()
    segments = [item for item in iter(frontend.read, None) if isinstance(item, TextSegment)]
    seconds["text"] += perf_counter() - began
    return [
        SynthesisInput(tuple(word.spoken_word for word in segment.words)) for segment in segments
    ]


def _matrix_gflops() -> float:
    """On the runtime that the decoder uses, whose matrix kernels run close to a core's limit."""
    matrix = np.ones((_MATRIX, _MATRIX), np.float32)
    signature = f"(float[{_MATRIX},{_MATRIX}] x) => (float[{_MATRIX},{_MATRIX}] y)"
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": 20]> square {signature} {{ y = MatMul(x, x) }}'
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    fastest = min(repeat(lambda: session.run(None, {"x": matrix}), number=1, repeat=8))
    return 2 * _MATRIX**3 / fastest / 1e9
