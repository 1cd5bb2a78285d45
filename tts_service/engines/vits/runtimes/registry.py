"""From a runtime's name to its module."""

from importlib import import_module
from typing import cast

from tts_service.engines.placement import RUNTIMES
from tts_service.engines.vits.runtimes.protocol import RuntimeModule


def runtime_module(name: str) -> RuntimeModule:
    return cast(RuntimeModule, import_module(RUNTIMES[name].module))
