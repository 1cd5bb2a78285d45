"""Fits the regression that predicts the moments of Kokoro's norms, so that it can stream.

    python scripts/fit_kokoro.py onnx-community/Kokoro-82M-v1.0-ONNX

Each speaker on offer says parts of `kokoro_sentences.toml`, alone and in blends, and the norms
measure their moments. The clips are the same every time. It takes about 20 minutes of CPU.
"""

import tomllib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

import click
import numpy as np
from tqdm import tqdm

from tts_service.engines.common.arrays import Floats
from tts_service.engines.common.store import digest
from tts_service.engines.kokoro import graphs, moments
from tts_service.engines.kokoro.conditioning import Inputs
from tts_service.engines.kokoro.files import KokoroFiles, find_files
from tts_service.engines.kokoro.gains import GAINS
from tts_service.engines.kokoro.job import MODEL_FASTEST, MODEL_SLOWEST
from tts_service.engines.kokoro.languages import LANGUAGES
from tts_service.engines.kokoro.runtimes.native import NativeRuntime
from tts_service.engines.kokoro.tokenizer import KokoroTokenizer
from tts_service.files import default_cache_dir
from tts_service.kernels.program import MeasuredRun, Program
from tts_service.scheduler.cores import available_cores
from tts_service.text.types import SpokenWord

SPEAKERS = sorted(GAINS)
CLIPS_PER_SPEAKER = 36
GROUP_WEIGHTS = (4.0, 0.3, 0.5, 0.1)
"""How much each of `moments.feature_groups` counts in the distance between two clips."""
RIDGE = 0.001
RANK = 170
"""As many components as fit into a file of under 10 MB."""
_SENTENCES = tomllib.loads(Path(__file__).with_name("kokoro_sentences.toml").read_text("utf-8"))


@dataclass(frozen=True, slots=True)
class Clip:
    weights: dict[str, float]
    words: list[SpokenWord]
    speed: float


def draw_clip(number: int) -> Clip:
    """Most are a few words long, as the clauses are that listeners wait for."""
    random, lead = Random(number), SPEAKERS[number % len(SPEAKERS)]
    family = LANGUAGES[lead[0]].family
    kin = [name for name in SPEAKERS if LANGUAGES[name[0]].family == family and name != lead]
    others = random.sample(kin, min(random.choice([0, 0, 0, 1, 1, 2]), len(kin)))
    weights = {name: random.uniform(0.2, 1) for name in (lead, *others)}
    sentences = _SENTENCES[family].replace("¿", "").replace("¡", "").strip().splitlines()
    words = random.choice(sentences).split()
    if random.random() < 0.06:
        words += random.choice(sentences).split()
    elif random.random() < 0.8:
        count = random.randint(2, min(9, len(words)))
        start = random.choice([0, len(words) - count, random.randint(0, len(words) - count)])
        words = words[start : start + count]
    if words[-1][-1] not in ",.?!":
        words[-1] += random.choice([".", ".", ",", "?", "!", ""])
    speed = random.uniform(MODEL_SLOWEST, MODEL_FASTEST) if random.random() < 0.3 else 1.0
    bare = [word.rstrip(",.?!") for word in words]
    spoken = [SpokenWord(own, word[len(own) :]) for word, own in zip(words, bare, strict=True)]
    return Clip(weights, spoken, speed)


def measure(
    files: KokoroFiles, stages: graphs.Graphs, runtime: NativeRuntime, clip: Clip
) -> tuple[list[Floats], Floats]:
    """A clip's features, and its moments."""
    language = LANGUAGES[next(iter(clip.weights))[0]]
    ids = KokoroTokenizer(files.read_vocabulary(), language).tokenize(clip.words).ids
    styles = [files.read_styles(name)[len(ids) - 1] for name in clip.weights]
    style = np.average(styles, axis=0, weights=list(clip.weights.values())).astype(np.float32)
    tensors = graphs.model_inputs(ids, style, clip.speed)
    for stage in range(stages.stages):
        tensors = stages.run(stage, tensors)
    prosody = graphs.prosody_in(tensors)
    (latents,) = _run(runtime.decoder, runtime.conditioning.for_decoder(prosody)).outputs
    inputs = runtime.conditioning.for_generator(prosody, latents)
    return moments.feature_groups(prosody, inputs), _run(runtime.generator, inputs).moments.copy()


def fit(measured: Sequence[tuple[list[Floats], Floats]], files: KokoroFiles) -> moments.Fit:
    features = np.array([np.concatenate(groups) for groups, _ in measured], np.float64)
    sizes = [len(group) for group in measured[0][0]]
    shares = np.repeat(np.divide(GROUP_WEIGHTS, sizes) / sum(GROUP_WEIGHTS), sizes)
    centre, scale = features.mean(axis=0), np.sqrt(shares) / (features.std(axis=0) + 1e-6)
    examples = ((features - centre) * scale).astype(np.float16).astype(np.float64)  # As saved.

    means, deviations = np.array([own for _, own in measured], np.float64).swapaxes(0, 1)
    targets = np.hstack([means, np.log(deviations)])
    # An error in a mean matters in proportion to its channel's deviation.
    units = np.hstack([deviations.mean(axis=0), np.ones(means.shape[1])])
    usual = targets.mean(axis=0)
    centred = (targets - usual) / units
    _, directions = np.linalg.eigh(centred @ centred.T)
    scores = directions[:, -RANK:]
    kernel = moments.similarity(examples, examples) + RIDGE * np.eye(len(examples))
    arrays = centre, scale, examples, np.linalg.solve(kernel, scores), scores.T @ centred * units
    return moments.Fit(
        np.array(digest(files.model)),
        np.array([moments.fingerprint(files.read_styles(name)) for name in SPEAKERS], np.uint32),
        *(array.astype(np.float32) for array in (*arrays, usual)),
    )


def _run(program: Program, inputs: Inputs) -> MeasuredRun:
    run = MeasuredRun(program, inputs.arrays, inputs.conditions)
    run.run_to(len(program.ops))
    return run


@click.command(help=__doc__)
@click.argument("source")
@click.option("--output", type=Path, default=moments.FIT, help="Default: the package's own fit.")
@click.option("--clips", default=CLIPS_PER_SPEAKER * len(SPEAKERS), show_default=True)
def main(source: str, output: Path, clips: int) -> None:
    files = find_files(source, SPEAKERS)
    stages = graphs.Graphs(files.model, graphs.PROSODY_GOALS)
    work = partial(measure, files, stages, NativeRuntime.of(files.model, default_cache_dir()))
    with ThreadPoolExecutor(available_cores()) as pool:
        measured = list(tqdm(pool.map(work, map(draw_clip, range(clips))), total=clips))
    fit(measured, files).save(output)


if __name__ == "__main__":
    main()
