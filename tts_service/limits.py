"""The service's limits, which `--limit` sets. Each default is well above real use."""

from dataclasses import dataclass

from onset.transport.limits import SharedLimits
from tts_service.errors import Reason, TurnError
from tts_service.text.types import TextLimits


@dataclass(frozen=True, slots=True)
class Limits(SharedLimits):
    unary_audio_s: int = 1_800
    unary_bytes: int = 2**29
    """The audio that all unary calls hold together."""
    message_bytes: int = 4 * 2**20
    name_characters: int = 256
    """The length of a voice name, a language tag or an ordering key."""
    pronunciation_characters: int = 200
    ssml_depth: int = 32
    ssml_break_s: float = 10.0
    ssml_silence_s: float = 600.0
    """The total of one turn's breaks."""
    open_turns: int = 10_000
    idle_s: float = 60.0
    stall_s: float = 600.0
    stuck_s: float = 60.0
    """How long one forward pass may run before its slot counts as stuck."""
    dead_s: float = 10.0
    """How long liveness fails before the process exits."""
    on_demand_voices: int = 4
    """Those that are in memory at once."""
    on_demand_idle_s: float = 600.0

    def for_text(self) -> TextLimits:
        return TextLimits(self.ssml_depth, self.ssml_break_s, self.ssml_silence_s)

    def idle(self) -> TurnError:
        message = f"no text came for {self.idle_s:g} s; send end to finish a turn"
        return TurnError(Reason.IDLE, message)

    def stalled(self) -> TurnError:
        message = f"the turn stood still for {self.stall_s:g} s, unread or paused"
        return TurnError(Reason.IDLE, message)


def check_limit(count: int, limit: int, what: str) -> None:
    """Raises OVER_LIMIT if `count` is above `limit`."""
    if count > limit:
        raise TurnError(
            Reason.OVER_LIMIT, f"too many {what}: {count:,}, and the limit is {limit:,}"
        )
