"""How much one call may ask for. Each is well above real use."""

from tts_service.errors import Reason, TurnError

UNARY_CHARACTERS = 5_000
TURN_CHARACTERS = 100_000
PRONUNCIATIONS = 1_000
PRONUNCIATION_CHARACTERS = 200
NAME_CHARACTERS = 256
"""For a voice, a language tag or an ordering key."""
IDLE_S = 60.0


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise TurnError(
            Reason.OVER_LIMIT, f"too many {what}: {count:,}, and the limit is {limit:,}"
        )


def idle() -> TurnError:
    return TurnError(Reason.IDLE, f"no text came for {IDLE_S:g} s; send end to finish a turn")
