"""What `--device` and `--runtime` choose, on machines with and without a GPU."""

import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch

from tests.engines.speaking import cache_for, model_path
from tests.support.servers import ONSET
from tts_service.engines import placement
from tts_service.engines.placement import Placement, choose_placement
from tts_service.engines.registry import load_voice
from tts_service.errors import SetupError
from tts_service.kernels import build, library

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(placement, "_driver_problem", lambda: "")


@pytest.mark.parametrize(
    ("device", "runtime", "chosen"),
    [
        ("auto", "auto", Placement("cuda", "torch")),
        ("auto", "torch", Placement("cuda", "torch")),
        ("auto", "onnx", Placement("cpu", "onnx")),
        ("auto", "native", Placement("cpu", "native")),
        ("cpu", "auto", Placement("cpu", "native")),
        ("cpu", "torch", Placement("cpu", "torch")),
        ("cuda", "auto", Placement("cuda", "torch")),
    ],
)
def test_a_usable_gpu_is_taken_unless_a_flag_rules_it_out(
    gpu, monkeypatch, device, runtime, chosen
):
    monkeypatch.setattr(placement, "_torch_problem", lambda: "")
    assert choose_placement(device, runtime) == chosen


def test_a_gpu_that_torch_cannot_use_costs_one_log_line(gpu, monkeypatch, caplog):
    monkeypatch.setattr(torch.version, "cuda", None)
    assert choose_placement("auto", "auto") == Placement("cpu", "native")
    (line,) = caplog.messages
    assert "will run on the CPU" in line
    assert "built without CUDA" in line
    with pytest.raises(SetupError, match="built without CUDA"):
        choose_placement("cuda", "auto")


OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12040). Please update"
OLD_CARD = "CUDA error: no kernel image is available for execution on the device\nSearch for"


@pytest.mark.parametrize(
    ("cuda", "error", "has_way_out"),
    [
        ("13.0", OLD_DRIVER, True),
        ("13.0", OLD_CARD, True),
        ("12.6", OLD_CARD, False),
        ("13.0", "CUDA error: out of memory", False),
    ],
)
def test_an_older_driver_or_card_is_told_the_way_out(gpu, monkeypatch, cuda, error, has_way_out):
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(torch, "ones", Mock(side_effect=RuntimeError(error)))
    with pytest.raises(SetupError, match=error[:25]) as refusal:
        choose_placement("cuda", "auto")
    (line,) = str(refusal.value).splitlines()
    assert {part in line for part in ("driver 580", "+cu126", "CUDA=12")} == {has_way_out}


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere torch has one build")
@pytest.mark.parametrize(
    ("cards", "build"),
    [
        ("", "cpu"),
        ("580.65.06, 9.0", None),
        ("590.1, 7.5", None),
        ("550.54.15, 8.6", "cu126"),
        ("580.65.06, 6.1", "cu126"),
        ("570.124.06, 12.0", "cu129"),
    ],
)
def test_make_installs_the_build_of_torch_that_the_card_can_run(tmp_path, cards, build):
    (tmp_path / "bin").mkdir()
    programs = {
        "nvidia-smi": f"echo '{cards}'" if cards else "echo 'No devices were found'; exit 6",
        "pip": '[ "$1" = config ] || echo "$@"',
    }
    for name, body in programs.items():
        (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    script = Path(__file__).parents[2] / "scripts/install_torch.sh"
    path = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin"}
    asked = subprocess.check_output([script, tmp_path], env=path, text=True)
    assert asked.strip().rpartition("/whl/")[2] == (build or "")


def test_without_the_kernels_one_log_line_says_how_to_get_them(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(build, "LIBRARIES", tmp_path)
    monkeypatch.setattr(library, "fastest_library", library.fastest_library.__wrapped__)
    assert choose_placement("cpu", "auto") == Placement("cpu", "onnx")
    (line,) = caplog.messages
    assert line.endswith(f"Install a C compiler and run: {sys.executable} -m {build.__name__}")
    with pytest.raises(SetupError, match=r"Cannot use --runtime native: .* not built"):
        choose_placement("cpu", "native")


def test_finding_no_gpu_is_silent_and_does_not_import_torch():
    code = (
        "import sys; from tts_service.engines.placement import choose_placement;"
        "print(choose_placement('auto', 'auto').device, 'torch' in sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", code], env=NO_GPU, capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("cpu False\n", "")


def test_asking_for_a_gpu_where_there_is_none_is_one_line():
    command = [ONSET, "serve", "--grpc-port", "0", "--http-port", "0"]
    environment = NO_GPU | {"ONSET_DEVICE": "cuda"}
    run = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    assert run.returncode == 1
    (line,) = run.stderr.splitlines()
    assert "Cannot use --device cuda: " in line


def test_a_vits_voice_does_not_run_on_a_gpu_through_onnx():
    with pytest.raises(SetupError, match="x_low runs on cuda only with --runtime torch"):
        load_voice(str(model_path("x_low")), cache_for("x_low"), Placement("cuda", "onnx"))
