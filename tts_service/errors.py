"""The service's exceptions: one fails a turn, and the other stops it from starting."""

from onset.transport.reasons import Reason

__all__ = ["Reason", "SetupError", "TurnError"]


class TurnError(Exception):
    """An error that ends one turn. The caller gets the message: the cause, and what is allowed."""

    def __init__(
        self, reason: Reason, message: str, retry_after_s: float | None = None, rule: str = ""
    ) -> None:
        """`rule` says, for telemetry, which of the rules behind OVERLOADED refused the turn."""
        super().__init__(message)
        self.rule = rule
        self.reason = reason
        self.retry_after_s = retry_after_s


class SetupError(Exception):
    """An error that the operator must correct. The command prints it as one line."""
