"""The `onset` command, which on SIGUSR1 also prints what only its own process can count."""

import asyncio
import gc
import json
import signal
from collections import Counter

from gateway_aio.websocket.conversation import Conversation
from gateway_aio.websocket.turn import Turn as SocketTurn
from onset._rpc import StreamCall
from tts_service.cli.main import main
from tts_service.scheduler.device import Pass
from tts_service.scheduler.lanes import Lane
from tts_service.turn import Turn

COUNTED = {
    "turns": Turn,
    "lanes": Lane,
    "passes": Pass,  # Each holds a slot.
    "sockets": Conversation,
    "socket turns": SocketTurn,
    "gateway calls": StreamCall,
}


def count():
    gc.collect()
    alive = Counter(map(type, gc.get_objects()))
    counts = {label: alive[kind] for label, kind in COUNTED.items()}
    print("census", json.dumps({"tasks": len(asyncio.all_tasks()), **counts}), flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, lambda *_: asyncio.get_running_loop().call_soon_threadsafe(count))
    main()
