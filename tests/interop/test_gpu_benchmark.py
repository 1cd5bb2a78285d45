"""The engine half of `make bench-gpu`, on the CPU."""

import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest
import torch
from packaging.requirements import Requirement

from benchmarks.gpu import engines, networks
from benchmarks.gpu.kokoro import KokoroWorkload
from benchmarks.gpu.measure import measure
from benchmarks.gpu.vits import VitsWorkload
from tests.engines.speaking import MEDIUM, model_path
from tts_service.engines.common.hub import model_folder
from tts_service.engines.common.nn.masked_tails import MaskedTails
from tts_service.engines.kokoro.files import MODEL, REPOSITORY
from tts_service.engines.kokoro.network import convert as kokoro
from tts_service.engines.vits.formats.piper import convert as piper

pytestmark = pytest.mark.usefixtures("one_torch_thread")

ROOT = Path(__file__).parents[2]
TINY = ["--device", "cpu", "--narrow", "8", "--sentences", "2"]


def link_with_requirements(name, folder):
    package = distribution(name)
    for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
        if not (folder / top).exists():
            (folder / top).symlink_to(package.locate_file(top))
    for requirement in map(Requirement, package.requires or ()):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            link_with_requirements(requirement.name, folder)


def test_it_runs_from_a_bare_checkout_with_only_torch_numpy_and_safetensors(tmp_path):
    for name in "torch", "numpy", "safetensors":
        link_with_requirements(name, tmp_path)

    def python(*arguments):
        """-S leaves out site-packages."""
        variables = {"PYTHONPATH": tmp_path, "OMP_NUM_THREADS": "1"}
        command = [sys.executable, "-S", *arguments]
        return subprocess.run(command, cwd=ROOT, env=variables, capture_output=True, text=True)

    assert "No module named 'regex'" in python("-c", "import regex").stderr
    run = python("-m", "benchmarks.gpu.engines", *TINY)
    assert (run.returncode, run.stderr) == (0, "")
    rows = [line.split(" | ") for line in run.stdout.splitlines() if "fp32 |" in line]
    assert [float(row[1]) > 80 for row in rows] == [True] * 4


def test_a_fault_in_the_batched_path_fails_it(monkeypatch):
    window = MaskedTails.window
    monkeypatch.setattr(MaskedTails, "window", lambda *given: window(*given).roll(1, dims=1))
    monkeypatch.setattr("benchmarks.gpu.measure.REPEATS", 1)
    monkeypatch.setattr(sys, "argv", ["engines", *TINY])
    with pytest.raises(SystemExit) as stop:
        engines.main()
    assert stop.value.code.strip().splitlines() == [
        "VITS, Batched fp32: its SNR is under 40 dB",
        "Kokoro, Streamed in batches, fp32: its SNR is under 40 dB",
    ]


def test_a_way_that_raises_is_reported_and_the_rest_still_run(monkeypatch):
    workload = VitsWorkload(networks.random_vits(8), 1, np.random.default_rng(0))
    monkeypatch.setattr(workload, "_one_by_one", lambda _: torch.empty(-1))
    plain, batched = measure(workload, "cpu")
    assert "negative dimension" in plain.problems[0]
    assert not batched.problems


def test_the_random_networks_are_the_published_ones_but_for_their_weights(tmp_path):
    published = (
        piper.read_network(model_path(MEDIUM)),
        kokoro.read_network(model_folder(REPOSITORY, [MODEL]) / MODEL),
    )
    networks.save_weights(*published, tmp_path / "weights")
    rebuilt = networks.random_vits(1), networks.random_kokoro(1)
    networks.load_weights(*rebuilt, tmp_path / "weights")
    for kind, *both in zip((VitsWorkload, KokoroWorkload), published, rebuilt, strict=True):
        one, other = (kind(network, 1, np.random.default_rng(3)).expected for network in both)
        np.testing.assert_allclose(one, other, atol=1e-3, equal_nan=False)
    with pytest.raises(ValueError, match="does not fit"):
        networks.load_weights(networks.random_vits(8), rebuilt[1], tmp_path / "weights")
