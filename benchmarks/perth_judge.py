"""Perth's own code, as the judge of Onset's watermark and as its peer."""

import io
import sys
from contextlib import redirect_stdout
from functools import cache
from importlib import import_module, resources
from types import ModuleType
from typing import Any

from tts_service.audio.types import Samples


def score(samples: Samples, sample_rate: int) -> float:
    """From 0 to 1. Perth rounds it, so over 0.5 is marked."""
    return float(watermarker().get_watermark(samples, sample_rate, round=False))


@cache
def watermarker() -> Any:
    # Perth finds its weights with pkg_resources, which setuptools no longer has.
    finder = ModuleType("pkg_resources")
    vars(finder).update(resource_filename=lambda package, name: resources.files(package) / name)
    # torchaudio's compiled part wants CUDA, and Perth uses only its Python.
    extension = ModuleType("torchaudio._extension")
    vars(extension).update(_IS_TORCHAUDIO_EXT_AVAILABLE=False, fail_if_no_align=lambda align: align)
    sys.modules.setdefault(extension.__name__, extension)
    sys.modules[finder.__name__] = finder
    try:
        upstream = import_module("perth.perth_net")
    finally:
        del sys.modules[finder.__name__]
    with redirect_stdout(io.StringIO()):  # It announces its checkpoint.
        loaded = upstream.PerthImplicitWatermarker()
    loaded.perth_net.requires_grad_(False)
    return loaded
