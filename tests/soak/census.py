"""The `onset` command, which on SIGUSR1 also prints what only its own process can count."""

import asyncio
import gc
import json
import signal
from collections import Counter

from gateway_aio.session import Conversation, ProxiedTurn
from onset.transport.rpc import StreamCall
from tts_service.cli.main import main
from tts_service.engines.pocket.transformer import KVCache
from tts_service.pipeline.driver import TurnDriver
from tts_service.scheduler.device import Batch
from tts_service.scheduler.request import Request

COUNTED = {
    "turns": TurnDriver,
    "requests": Request,
    "batches": Batch,  # Each holds a slot.
    "KV caches": KVCache,
    "sockets": Conversation,
    "socket turns": ProxiedTurn,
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
