"""Finished segments, so that a hot prompt costs no model time."""

from collections import OrderedDict
from dataclasses import dataclass
from typing import TypeAlias

from tts_service.engines.protocol import Outline, Piece, Script
from tts_service.values import Samples

_Key: TypeAlias = tuple[str, str, Script]

_BYTES_PER_WORD = 400
"""A generous allowance for a word's part of the key and the outline."""


@dataclass(frozen=True, slots=True)
class _Entry:
    piece: Piece
    size: int


class SegmentCache:
    """Least recently used out first. A script holds all that changes the sound of a voice.

    It keeps samples from before volume, pauses and encoding, so turns that differ only in those
    share an entry. Owners share none: a quick answer would tell one what another has said.
    """

    def __init__(self, capacity_bytes: int) -> None:
        self.size = 0
        self._capacity = capacity_bytes
        self._entries: OrderedDict[_Key, _Entry] = OrderedDict()

    def get(self, owner: str, voice: str, script: Script) -> Piece | None:
        key = owner, voice, script
        if (entry := self._entries.get(key)) is None:
            return None
        self._entries.move_to_end(key)
        return entry.piece

    def put(
        self, owner: str, voice: str, script: Script, samples: Samples, outline: Outline
    ) -> None:
        key = owner, voice, script
        size = samples.nbytes + _BYTES_PER_WORD * (len(script.sayings) + 1)
        if size > self._capacity or key in self._entries:
            return
        self._entries[key] = _Entry(Piece(samples.copy(), outline), size)
        self.size += size
        while self.size > self._capacity:
            self.size -= self._entries.popitem(last=False)[1].size
