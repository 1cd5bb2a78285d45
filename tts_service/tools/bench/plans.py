"""Load plans: what to send and when. They are fixed beforehand, so a slow server gets no less."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from random import Random

LEAD_IN_S = 3.0
"""Load runs this long before time zero, unmeasured, so that no turn finds the server empty."""
CONNECT_AHEAD_S = 0.5

_TOKEN = re.compile(r"\s*(?:\w{1,6}|\S)|\s+")
_CLAUSE_END = re.compile(r"\w[^\w\s]*?[,;:.!?…](?!\w)|\w[，、。！？]|\Z")


@dataclass(frozen=True)
class PlannedTurn:
    """One turn to send. Its fields are keys of the JSON output."""

    text: str
    at: float | None = None
    """Seconds into the run. None: as soon as the turn before it has ended."""
    tokens_per_s: float = 0.0
    """Zero sends the text whole."""
    is_unary: bool = False
    listen_s: float | None = None
    """Makes the client a player: it reads only a little ahead, and hangs up after this long."""

    @property
    def is_measured(self) -> bool:
        return self.at is None or self.at + (self.listen_s or 0.0) >= 0

    @cached_property
    def tokens(self) -> list[str]:
        return _TOKEN.findall(self.text) if self.tokens_per_s else [self.text]

    def token_due(self, index: int) -> float:
        return index / self.tokens_per_s if self.tokens_per_s else 0.0

    def speakable_at(self, offset: int) -> float:
        """How long into the turn the clause that starts at `offset` has been sent whole."""
        clause_end = next(_CLAUSE_END.finditer(self.text, offset)).end()
        return self.token_due(bisect_left(self._token_ends, clause_end))

    @cached_property
    def _token_ends(self) -> list[int]:
        return list(accumulate(map(len, self.tokens)))


@dataclass(frozen=True, slots=True)
class PlannedSession:
    """One connection and its turns, which are sent in order."""

    opens_at: float
    turns: Iterable[PlannedTurn]
    is_held: bool = False
    """Whether it stays open to the end of the run."""


@dataclass(frozen=True, slots=True)
class Plan:
    sessions: Sequence[PlannedSession]
    duration_s: float | None = None
    """None for a closed loop, which lasts until its turns are done."""

    def with_each_turn(self, change: Callable[[PlannedTurn], PlannedTurn]) -> "Plan":
        changed = [replace(s, turns=list(map(change, s.turns))) for s in self.sessions]
        return replace(self, sessions=changed)


def poisson(
    texts: Iterator[str],
    random: Random,
    rate: float,
    duration_s: float,
    burst: int = 1,
    lead_in_s: float = LEAD_IN_S,
) -> Plan:
    """An open loop of `rate` turns a second, `burst` at a time.

    The count is fixed and the moments are uniform, which is a Poisson process given its count.
    Leaving the count to chance would make the load of a short run differ from the one reported.
    """
    lead_in = [-random.uniform(0, lead_in_s) for _ in range(round(rate * lead_in_s / burst))]
    count = max(1, round(rate * duration_s / burst))
    moments = sorted(lead_in + [random.uniform(0, duration_s) for _ in range(count)])
    turns = [PlannedTurn(next(texts), at) for at in moments for _ in range(burst)]
    return Plan([alone(turn) for turn in turns], duration_s)


def alone(turn: PlannedTurn) -> PlannedSession:
    return PlannedSession((turn.at or 0.0) - CONNECT_AHEAD_S, [turn])


@dataclass(frozen=True, slots=True)
class SessionProfile:
    """The speech and silence pattern of a held session."""

    duty: float
    """The share of the time in which its listener is hearing speech."""
    characters_per_s: float
    typical_characters: float

    def silence_s(self, random: Random) -> float:
        mean_speech_s = self.typical_characters / self.characters_per_s
        return random.expovariate(1) * mean_speech_s * (1 - self.duty) / self.duty

    def turns_per_s(self, sessions: int) -> float:
        return sessions * self.duty * self.characters_per_s / self.typical_characters


def held(
    texts: Iterator[str], random: Random, sessions: int, duration_s: float, profile: SessionProfile
) -> Plan:
    """Sessions that stay connected, and alternate speech with silences of random length."""

    def conversation() -> Iterator[PlannedTurn]:
        # Any moment of a conversation is as likely as another to fall at the start of the run.
        at = profile.silence_s(random) - LEAD_IN_S
        if random.random() < profile.duty:
            at += random.random() * profile.typical_characters / profile.characters_per_s
        while at < duration_s:
            turn = PlannedTurn(next(texts), at)
            yield turn
            at += len(turn.text) / profile.characters_per_s + profile.silence_s(random)

    # Spread out, since hundreds of handshakes at once would be a load of their own.
    openings = [-LEAD_IN_S - CONNECT_AHEAD_S - index / 500 for index in range(sessions)]
    return Plan(
        [PlannedSession(at, list(conversation()), is_held=True) for at in openings], duration_s
    )


def closed_loop(texts: Iterable[str], clients: int = 1) -> Plan:
    """A closed loop: each client takes the next text when it is free. It can be run only once."""
    shared = (PlannedTurn(text) for text in texts)
    return Plan([PlannedSession(0.0, shared)] * clients)
