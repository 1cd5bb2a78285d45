"""What a format's loader knows about a voice without reading its weights."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tts_service.engines.common.tokens import Tokenizer
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.vits.segment import Scales, TokenizedSegment

if TYPE_CHECKING:
    from tts_service.engines.vits.network import Vits


@dataclass(frozen=True, slots=True)
class Checkpoint:
    engine: str
    name: str
    model: Path
    files: Sequence[Path]
    """The voice is prepared again if any of these changes."""
    read_network: Callable[[], "Vits"]
    """Imports torch."""
    preparer: str
    """The module that is run as a program to prepare the voice. It calls `preparing.main`."""
    sample_rate: int
    language: str
    speakers: Mapping[str, int]
    default_speaker: int
    scales: Scales
    tokenizer: Tokenizer
    sample_input: SynthesisInput

    def tokenize(self, synthesis_input: SynthesisInput, speaker: int) -> TokenizedSegment:
        tokens = self.tokenizer.tokenize(synthesis_input.words)
        return TokenizedSegment(tokens, synthesis_input, self.scales, speaker)
