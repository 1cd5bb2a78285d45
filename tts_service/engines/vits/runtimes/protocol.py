"""The runtime protocol: what a VITS job needs from whatever runs the network."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from tts_service.audio.types import Samples
from tts_service.engines.protocol import WorkItem
from tts_service.engines.vits.checkpoint import Checkpoint
from tts_service.engines.vits.segment import EncoderInput, Frames, Prior

if TYPE_CHECKING:
    from tts_service.engines.vits.network import Vits


@dataclass(frozen=True, slots=True)
class RuntimeInfo:
    hop: int
    """Samples per frame."""
    first_item: WorkItem
    """The work item that makes a stream's first audio."""
    min_first_samples: int
    """A first chunk shorter than this would run out before the second came."""
    max_batch: int = 1
    max_threads: int = 1
    is_serial: bool = False
    """It runs one pass at a time, however many slots there are."""


class Stream(Protocol):
    """One segment's state in the flow and the decoder."""

    def upcoming(self) -> Sequence[WorkItem]:
        """The work items from now until the next audio. Empty once all frames are rendered."""

    def close(self) -> None: ...


StreamT = TypeVar("StreamT", bound=Stream)


class Runtime(Protocol[StreamT]):
    """Shared by every slot. If a call on several items raises, it leaves them unchanged."""

    @property
    def info(self) -> RuntimeInfo: ...

    def encode(self, inputs: Sequence[EncoderInput], threads: int = 1) -> Sequence[Prior]:
        """Run the text encoder and the duration predictor."""

    def open(self, frames: Frames, speaker: int) -> StreamT:
        """Make a stream without rendering any of it."""

    def render(self, streams: Sequence[StreamT], threads: int = 1) -> Sequence[Samples]:
        """Run the next work item of each stream. Some work items give no samples."""


class RuntimeModule(Protocol):
    """The module that a line of `placement.RUNTIMES` names."""

    def prepare(self, network: "Vits", folder: Path) -> Runtime[Any]:
        """Write what `load` needs, and return a CPU runtime to check and calibrate the voice with.

        Runs once for each voice, in a child process, so the server need not import torch.
        """

    def load(self, checkpoint: Checkpoint, folder: Path, device: str) -> Runtime[Any]: ...
