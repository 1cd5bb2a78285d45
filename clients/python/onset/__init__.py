"""The client of Onset, a streaming text-to-speech service.

    with onset.Client("127.0.0.1:50051") as client:
        for event in client.stream(tokens):
            if isinstance(event, onset.Audio):
                play(event.data)

The contract's own stubs are in `onset.v1`.
"""

from onset._async import AsyncClient, AsyncTurn
from onset._device import DeviceError
from onset._events import (
    Audio,
    Event,
    Finished,
    Flushed,
    Phoneme,
    Segment,
    SegmentEnd,
    Speech,
    Started,
    Voice,
    Word,
)
from onset._options import Options, Ordering, Pronunciation
from onset._outbox import FLUSH, Token
from onset._player import Played, Player
from onset._sync import Client, Turn
from onset.errors import OnsetError
from onset.transport.security import Tls

__all__ = [
    "FLUSH",
    "AsyncClient",
    "AsyncTurn",
    "Audio",
    "Client",
    "DeviceError",
    "Event",
    "Finished",
    "Flushed",
    "OnsetError",
    "Options",
    "Ordering",
    "Phoneme",
    "Played",
    "Player",
    "Pronunciation",
    "Segment",
    "SegmentEnd",
    "Speech",
    "Started",
    "Tls",
    "Token",
    "Turn",
    "Voice",
    "Word",
]
