"""The client's WebSocket transport, for networks that carry HTTP but not gRPC.

Each call is a WebSocket of its own, so that, as in gRPC, hanging up is what cancels a turn.
The stubs here have the generated stub's method names, and raise `OnsetError`.

wire      the contract's messages to and from frames, with no I/O
threads   the stub for `Client`
tasks     the stub for `AsyncClient`
"""

from importlib.util import find_spec


def is_gateway(target: object) -> bool:
    if not (isinstance(target, str) and target.startswith(("http:", "https:", "ws:", "wss:"))):
        return False
    if not find_spec("websockets"):
        raise ImportError(f"reaching {target} needs the websockets package: pip install websockets")
    return True
