"""Where a sentence's time goes on one core, and how near the kernels come to that core's peak."""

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
from tts_service.engines.placement import choose_placement
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.registry import load_voice
from tts_service.engines.vits.job import VitsVoice
from tts_service.engines.vits.runtimes.native.runtime import NativeRuntime
from tts_service.files import default_cache_dir
from tts_service.kernels.library import fastest_library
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
    voice = load_voice(VOICE, default_cache_dir(), choose_placement("cpu", "native"))
    assert isinstance(voice, VitsVoice)
    runtime = voice.model.runtime
    assert isinstance(runtime, NativeRuntime)
    seconds: defaultdict[str, float] = defaultdict(float)
    sizes: defaultdict[str, float] = defaultdict(float)
    samples, peaks = 0, []
    for text in islice(harness.texts("profile"), harness.scaled(TURNS)):
        peaks.append(_matrix_gflops())
        for synthesis_input in _inputs(text, seconds):
            job = voice.start(synthesis_input)
            while upcoming := job.upcoming():
                began = perf_counter()
                samples += len(voice.advance([job])[0].samples)
                seconds[upcoming[0].kind] += perf_counter() - began
                sizes[upcoming[0].kind] += upcoming[0].size

    audio_s, total = samples / voice.info.sample_rate, sum(seconds.values())
    peak, reached = float(np.median(peaks)), {}
    for kind, program in (("flow", runtime.flow), ("decode", runtime.decoder)):
        gflops = sizes[kind] * program.plan.flops_per_frame / seconds[kind] / 1e9
        reached[kind] = f"{gflops:.0f} ({gflops / peak:.0%})"
    return Results(
        "Where the time goes",
        f"One thread of the {fastest_library()[0]} kernels, in process, on {audio_s:.0f} s of "
        "audio. GFLOP/s count the multiplications really done, not those that Winograd's method "
        f"saves. The peak is {peak:.0f}, this core's best in a large fp32 matrix product.",
        ["Stage", "ms per audio second", "Share", "GFLOP/s (of peak)"],
        [
            [
                name,
                f"{1000 * seconds[kind] / audio_s:.1f}",
                f"{seconds[kind] / total:.0%}",
                reached.get(kind, ""),
            ]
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
    """On ONNX Runtime, whose matrix kernels run close to a core's limit."""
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
