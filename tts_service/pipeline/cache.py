"""Finished segments, so that a hot prompt costs no model time."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TypeAlias

from tts_service.audio.types import Samples
from tts_service.engines.protocol import Alignment, AudioChunk, SynthesisInput

_Key: TypeAlias = tuple[str, Hashable, SynthesisInput]

_BYTES_PER_WORD = 400
"""A generous allowance for a word's part of the key and the alignment."""
_BYTES_PER_PHONEME = 250


@dataclass(frozen=True, slots=True)
class _Entry:
    chunk: AudioChunk
    size: int


class SegmentCache:
    """An LRU cache of speech, keyed by owner, voice and synthesis input.

    It keeps samples from before volume, pauses and encoding, so turns that differ only in those
    share an entry. Owners share none: a quick answer would tell one what another has said.
    """

    def __init__(self, capacity_bytes: int) -> None:
        self.size = 0
        self._capacity = capacity_bytes
        self._entries: OrderedDict[_Key, _Entry] = OrderedDict()

    @property
    def is_on(self) -> bool:
        return self._capacity > 0

    def get(
        self, owner: str, voice: Hashable, synthesis_input: SynthesisInput
    ) -> AudioChunk | None:
        key = owner, voice, synthesis_input
        if (entry := self._entries.get(key)) is None:
            return None
        self._entries.move_to_end(key)
        return entry.chunk

    def put(
        self,
        owner: str,
        voice: Hashable,
        synthesis_input: SynthesisInput,
        samples: Samples,
        alignment: Alignment,
    ) -> None:
        key = owner, voice, synthesis_input
        size = samples.nbytes + _BYTES_PER_WORD * (len(synthesis_input.words) + 1)
        size += _BYTES_PER_PHONEME * sum(map(len, alignment.phonemes))
        if size > self._capacity or key in self._entries:
            return
        self._entries[key] = _Entry(AudioChunk(samples.copy(), alignment), size)
        self.size += size
        while self.size > self._capacity:
            self.size -= self._entries.popitem(last=False)[1].size

    def forget(self, voice: Hashable) -> None:
        for key in [key for key in self._entries if key[1] == voice]:
            self.size -= self._entries.pop(key).size
