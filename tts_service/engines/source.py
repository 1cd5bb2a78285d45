"""What an engine's loader is asked for."""

from dataclasses import dataclass

from tts_service.engines.placement import Placement


@dataclass(frozen=True, slots=True)
class VoiceSource:
    """The parts of `NAME=ENGINE:LOCATION#VARIANT` that concern the engine, and where it runs."""

    location: str
    name: str = ""
    """What requests will call the voice. Empty: the engine chooses."""
    variant: str = ""
    """The speaker or style for requests that name none. Empty: the model's default."""
    is_exact: bool = False
    """The voice is never to approximate its model's sound."""
    placement: Placement = Placement("cpu", "onnx")  # noqa: RUF009 - it is frozen
