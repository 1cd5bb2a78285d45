"""The protocols that the generator speaks. Each asks for 16-bit PCM, and never retries."""

from contextlib import AbstractAsyncContextManager
from importlib import import_module

from tts_service.tools.bench.targets.protocol import Endpoint, Failed, Refused, Target

__all__ = ["Endpoint", "Failed", "Refused", "Target", "connect"]

_MODULES = {
    "grpc": "rpc",
    "grpcs": "rpc",
    "ws": "websocket",
    "wss": "websocket",
    "http": "openai",
    "https": "openai",
}


def connect(endpoint: Endpoint) -> AbstractAsyncContextManager[Target]:
    if endpoint.scheme not in _MODULES:
        raise Failed(f"expected HOST:PORT, or a URL that starts with one of {', '.join(_MODULES)}")
    # By name, since only two of them need aiohttp.
    module = import_module(f"{__name__}.{_MODULES[endpoint.scheme]}")
    target: AbstractAsyncContextManager[Target] = module.connect(endpoint)
    return target
