"""Where voices run: from what `--device` and `--runtime` say, and what the machine has."""

import ctypes
import logging
import warnings
from dataclasses import dataclass

from tts_service.errors import SetupError

AUTO = "auto"
DEVICES = (AUTO, "cpu", "cuda")


@dataclass(frozen=True, slots=True)
class RuntimeEntry:
    module: str
    """A `vits.runtimes.protocol.RuntimeModule`, imported only when a voice needs it."""
    devices: tuple[str, ...]


RUNTIMES = {
    "onnx": RuntimeEntry("tts_service.engines.vits.runtimes.onnx.runtime", ("cpu",)),
    "torch": RuntimeEntry("tts_service.engines.vits.runtimes.torch.runtime", ("cpu", "cuda")),
}
"""For `auto`, each device takes the first that runs on it."""

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Placement:
    device: str = "cpu"
    runtime: str = "onnx"
    """Of VITS voices. The other engines have only one each."""


ON_CPU = Placement()


def choose_placement(device: str, runtime: str) -> Placement:
    if device == "cuda":
        if problem := _driver_problem() or _torch_problem():
            raise SetupError(f"Cannot use --device cuda: {problem}.")
    elif device == AUTO:
        allows_gpu = runtime == AUTO or "cuda" in RUNTIMES[runtime].devices
        device = "cuda" if allows_gpu and _has_usable_gpu() else "cpu"
    if runtime == AUTO:
        runtime = next(name for name, entry in RUNTIMES.items() if device in entry.devices)
    return Placement(device, runtime)


def _has_usable_gpu() -> bool:
    if _driver_problem():
        return False
    if problem := _torch_problem():
        log.warning("There is an NVIDIA GPU, but voices will run on the CPU: %s.", problem)
    return not problem


def _driver_problem() -> str:
    """Asks the driver itself, because importing torch takes seconds that a CPU server can save."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "this machine has no NVIDIA driver"
    count = ctypes.c_int()
    status = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return "" if count.value else f"the NVIDIA driver offers no GPU (CUDA status {status})"


def _torch_problem() -> str:
    import torch

    if not torch.version.cuda:
        return f"torch {torch.__version__} was built without CUDA"
    try:
        # Only running a kernel shows that the driver is new enough and the GPU is supported.
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        return str(error).strip().partition("\n")[0].rstrip(".")
    return ""
