"""What a Kokoro job needs from whatever runs the decoder and the generator."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, TypeVar

from tts_service.engines.common.arrays import Floats
from tts_service.engines.kokoro.conditioning import Conditioning, Inputs
from tts_service.engines.protocol import WorkItem

T = TypeVar("T")

DECODE, EXACT, FIRST_CHUNK, CHUNK = "decode", "exact", "first chunk", "chunk"
"""Kinds of work item. Their sizes are in frames."""


@dataclass(frozen=True, slots=True)
class Task:
    """A work item, and how to run it."""

    work_items: Sequence[WorkItem]
    """Its own, and then any that must follow it before there is a result."""
    run_batch: Callable[[Sequence[Any], int], Sequence[Any]]
    """From the arguments of tasks of one kind, and a number of threads, to their results."""
    argument: Any

    @classmethod
    def of(cls, work: Callable[[int], Any], *work_items: WorkItem) -> "Task":
        """Work that gains nothing from a batch. It is given the number of threads."""
        return cls(work_items, _one_by_one, work)


def _one_by_one(works: Sequence[Callable[[int], Any]], threads: int) -> list[Any]:
    return [work(threads) for work in works]


Script: TypeAlias = Generator[Task, Any, T]
"""Yields tasks, is sent the result of each, and returns its own."""


class Runtime(Protocol):
    """Shared by every slot. If a batch of several tasks raises, they can all be run again."""

    conditioning: Conditioning
    max_batch: int
    max_threads: int
    first_chunk: WorkItem

    def decode(self, inputs: Inputs) -> Script[Floats]:
        """The latents."""

    def generate(self, inputs: Inputs) -> Script[Floats]:
        """The whole spectrum, with measured moments."""

    def stream(self, inputs: Inputs, start: int, end: int) -> Iterator[Task]:
        """Tasks whose results join to the spectrum from frame `start` to `end`, or a little on."""
