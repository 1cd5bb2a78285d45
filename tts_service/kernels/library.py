"""Loads the compiled kernels. The structures mirror those of csrc/kernels.h."""

import ctypes
import shlex
import sys
from collections.abc import Callable
from ctypes import c_float, c_int64, c_void_p
from functools import cache
from pathlib import Path
from typing import TypeAlias

from tts_service.kernels import build

MAX_THREADS = 2


class OpStruct(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ("kind", "channels", "activation")),
        ("inputs", c_int64 * 3),
        ("addends", c_int64 * 2),
        *((name, c_int64) for name in ("taps", "dilation", "left", "points", "block")),
        *((name, c_int64) for name in ("upsample", "crop", "heads", "bins", "port")),
        ("first_condition", c_int64),
        *((name, c_int64) for name in ("weights", "bias", "bias_stride", "stride", "rate")),
        *((name, c_int64) for name in ("lag", "tail", "surplus")),
        *((name, c_int64) for name in ("offset", "frame_offset", "state")),
        *((name, c_float) for name in ("input_slope", "slope", "scale", "bound")),
    )


class PassStruct(ctypes.Structure):
    _fields_ = (
        ("ops", ctypes.POINTER(OpStruct)),
        ("first", c_int64),
        ("count", c_int64),
        *((name, c_void_p) for name in ("weights", "state", "arena")),
        ("scratch", c_void_p * MAX_THREADS),
        ("ports", ctypes.POINTER(c_void_p)),
        *((name, c_int64) for name in ("start", "end", "is_last", "bias_row", "threads")),
        ("conditions", c_void_p),
        ("condition_stride", c_int64),
        ("measures", c_int64),
    )


RunPass: TypeAlias = Callable[[PassStruct], None]


class KernelsUnavailable(Exception):
    """The message says why, and what to do about it."""


def open_library(path: Path) -> RunPass | None:
    """None if this CPU lacks the library's instructions. ctypes releases the GIL for each call."""
    library = ctypes.CDLL(str(path))
    library.onset_run.argtypes = [ctypes.POINTER(PassStruct)]
    library.onset_run.restype = None
    return library.onset_run if library.onset_is_supported() else None


@cache
def fastest_library() -> tuple[str, RunPass]:
    """The name of the fastest build that this CPU can run, and its entry point."""
    for variant in build.variants():
        try:
            run_pass = open_library(build.library_path(variant))
        except OSError as error:
            command = shlex.join([sys.executable, "-m", build.__name__])
            raise KernelsUnavailable(
                f"the native kernels are not built. Install a C compiler and run: {command}"
            ) from error
        if run_pass:
            return variant, run_pass
    raise KernelsUnavailable("the native kernels need an x86-64 CPU with AVX2, or a 64-bit Arm one")


def kernels_problem() -> str:
    """Why the kernels cannot run here, or nothing."""
    try:
        fastest_library()
    except KernelsUnavailable as error:
        return str(error)
    return ""
