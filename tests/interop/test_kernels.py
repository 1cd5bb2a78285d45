"""The kernels' property tests on other builds: sanitized, by Clang, and for Arm under qemu."""

import ctypes
import platform
import struct
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from tests.kernels.properties import SEEDS, check_every_seed
from tts_service.kernels import build
from tts_service.kernels.program import Program

pytestmark = [
    pytest.mark.skipif(platform.machine() != "x86_64", reason="the builds start from x86-64"),
    pytest.mark.usefixtures("one_torch_thread"),
]

AVX2, NEON = build.VARIANTS["x86_64"]["avx2"], build.VARIANTS["aarch64"]["neon"]
SANITIZERS = ("-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
NAN_BYTE = 0xFF
"""Fills working memory with NaNs, so that a read before a write shows."""
BUILDS = {
    "asan and ubsan": ("gcc", (*AVX2, *SANITIZERS), ()),
    "clang": ("clang", AVX2, ()),
    "neon": ("aarch64-linux-gnu-gcc", (*NEON, "-static"), ("qemu-aarch64",)),
    # AVX-512's layout, on any CPU: the compiler splits each vector into narrower ones.
    "16 lanes": ("gcc", ("-DLANES=16", "-mavx2", "-mfma", "-Wno-psabi"), ()),
}


@pytest.fixture(scope="module", params=BUILDS)
def process(request, tmp_path_factory):
    compiler, flags, emulator = BUILDS[request.param]
    executable = tmp_path_factory.mktemp("kernels") / "main"
    main = Path(__file__).with_name("kernels_main.c")
    build.compile_to(executable, [*flags, "-Werror", f"-I{build.SOURCES}", str(main)], compiler)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*emulator, executable], **pipes) as running:
        yield running
    assert running.returncode == 0


def run_in(process, plan, one_pass):
    frames = one_pass.end - one_pass.start
    span = one_pass.start, one_pass.end, one_pass.is_last
    ports = [
        (one_pass.ports[n], 4 * port.steps_between(*span) * port.channels)
        for n, port in enumerate(plan.inputs + plan.outputs)
    ]
    arena = one_pass.arena, 4 * plan.arena.at(frames)
    if not one_pass.first:
        ctypes.memset(arena[0], NAN_BYTE, arena[1])
    changing = [
        arena,
        (one_pass.state, 4 * plan.state_floats if one_pass.state else 0),
        (one_pass.conditions, 4 * 4 * one_pass.condition_stride),
        *ports,
    ]
    arrays = [
        *((ctypes.addressof(each), ctypes.sizeof(each)) for each in (one_pass, plan.structs)),
        (one_pass.weights, 4 * plan.weight_floats),
        *[(None, 4 * plan.scratch.at(frames))] * 2,
        *changing,
    ]
    process.stdin.write(struct.pack("q", len(ports)))
    for address, size in arrays:
        data = ctypes.string_at(address, size) if address else bytes([NAN_BYTE]) * size
        process.stdin.write(struct.pack("q", size) + data)
    process.stdin.flush()
    for address, size in changing:
        data = process.stdout.read(size)
        assert len(data) == size, "the process died; its report is on stderr"
        ctypes.memmove(address, data, size)


@pytest.mark.parametrize("check", SEEDS)
def test_each_operation_matches_torch(process, check):
    def place(program):
        return Program(program.ops, program.weights, partial(run_in, process, program.plan))

    check_every_seed(check, place)


def test_the_avx512_build_has_no_warning(tmp_path):
    flags = [*build.SHARED, *build.VARIANTS["x86_64"]["avx512"], "-Werror"]
    build.compile_to(tmp_path / "avx512.so", flags)


@pytest.mark.parametrize(
    ("cpu", "chosen"), [("Haswell", "avx2"), ("Nehalem", "need an x86-64 CPU")]
)
def test_the_build_is_chosen_by_the_cpu(cpu, chosen):
    code = (
        "from tts_service.kernels.library import *;print(kernels_problem() or fastest_library()[0])"
    )
    command = ["qemu-x86_64", "-cpu", cpu, sys.executable, "-c", code]
    assert chosen in subprocess.run(command, capture_output=True, text=True, check=True).stdout
