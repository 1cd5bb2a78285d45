"""Checks and times VITS and Kokoro on one GPU, against unbatched eager fp32.

It needs torch 2.11 or later, numpy and safetensors, and neither a network nor an installed Onset.
It exits with 1 if any way to run fails, or does not sound the same.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError

from benchmarks.gpu.kokoro import KokoroWorkload
from benchmarks.gpu.measure import REPEATS, Measured, Workload, measure
from benchmarks.gpu.networks import load_weights, random_kokoro, random_vits
from benchmarks.gpu.vits import VitsWorkload

SENTENCES_PER_CLAUSE = 4
_HEADER = (
    "Way to run",
    "SNR, dB",
    "First run, s",
    "Warm, s",
    "× real time",
    "Peak MB",
    "Allocations",
)
_METHOD = f"""\
The first way's SNR is against fp32 on the CPU, and the others' is the lowest of any sentence \
against the first. A first run meets every length anew, as a server does. Warm is the median of \
{REPEATS} more. Memory is what torch held on the GPU, and allocations are those of a warm run."""


def main() -> None:
    options = _options()
    torch.manual_seed(options.seed)
    vits, kokoro = random_vits(options.narrow), random_kokoro(options.narrow)
    if options.weights:
        try:
            load_weights(vits, kokoro, options.weights)
        except (OSError, ValueError, SafetensorError) as error:
            sys.exit(f"Cannot use {options.weights}: {error}.")
    gpu = torch.cuda.get_device_name() if options.device == "cuda" else "No GPU"
    weights = options.weights or f"random, at 1/{options.narrow} of the real widths"
    print(
        f"{gpu}, torch {torch.__version__}. Weights: {weights}. Seed {options.seed}.\n\n{_METHOD}"
    )

    random = np.random.default_rng(options.seed)
    clauses = max(options.sentences // SENTENCES_PER_CLAUSE, 2)
    problems = _report(VitsWorkload(vits, options.sentences, random), options.device)
    problems += _report(KokoroWorkload(kokoro, clauses, random), options.device)
    if problems:
        sys.exit("\n".join(["", *problems]))


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu.engines", description=__doc__)
    add = parser.add_argument
    add("--device", choices=["cuda", "cpu"], default="cuda", help="cpu checks the benchmark itself")
    add("--weights", type=Path, help="from `python -m benchmarks.gpu.prepare`; default: random")
    add("--sentences", type=int, default=128, help="for VITS; Kokoro gets a quarter as many")
    add("--narrow", type=int, choices=[1, 2, 4, 8], default=1, help="divides the networks' widths")
    add("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.sentences < 1 or options.seed < 0:
        parser.error("--sentences must be at least 1, and --seed at least 0")
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error(f"torch {torch.__version__} finds no GPU")
    return options


def _report(workload: Workload, device: str) -> list[str]:
    """Prints each row as it comes, and returns what went wrong."""
    print(f"\n### {workload.name}, {workload.audio_s:.0f} s of audio\n")
    _print_row(*_HEADER)
    _print_row(*["---"] * len(_HEADER))
    problems = []
    for measured in measure(workload, device):
        _print_row(*_cells(measured, workload.audio_s))
        problems += [f"{workload.name}, {measured.way}: {each}" for each in measured.problems]
    return problems


def _cells(measured: Measured, audio_s: float) -> list[str]:
    times = f"{measured.first_s:.3f}", f"{measured.warm_s:.3f}", f"{audio_s / measured.warm_s:,.0f}"
    memory = f"{measured.peak_bytes / 1e6:,.0f}", f"{measured.allocations:,}"
    return [measured.way, f"{measured.snr_db:.0f}", *times, *memory]


def _print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
