"""Generated voice-agent text: turns of 1 to 4 sentences, each of 1 to 4 clauses and 2 to 10 s.

Every clause has at least two blanks, so that even a cache of clauses seldom hits. The words are
plain, so that servers with different normalizers say the same thing.
"""

import re
from collections.abc import Iterator
from random import Random

SENTENCE_CHARACTERS = range(36, 156)
"""About 2 to 10 s at a reading pace."""

_BLANKS = {
    "name": "Anna, Ben, Carla, David, Elena, Frank, Grace, Henry, Irene, Jacob, Karen, Leo, "
    "Maria, Noah, Olivia, Peter, Rosa, Simon, Tessa, Victor",
    "thing": "order, refund, parcel, ticket, booking, invoice, claim, payment, table, flight, "
    "repair, deposit, permit, rental, receipt, upgrade, contract, delivery, quote, transfer",
    "when": "today, tomorrow, tonight, on Monday, on Tuesday, on Wednesday, on Thursday, "
    "on Friday, on Saturday, on Sunday, next week, this morning, by noon, after lunch, in June",
    "place": "the airport, the clinic, the depot, the hotel, the office, the station, the bank, "
    "the garage, the library, the harbor, the front desk, the north gate, the main store",
    "count": "two, three, four, five, six, seven, eight, nine, ten, twelve, fifteen, twenty, "
    "thirty, forty, fifty",
    "unit": "minutes, hours, days, weeks",
    "change": "check, move, cancel, confirm, renew, review, update, approve, hold, resend",
    "state": "ready, approved, on hold, confirmed, delayed, complete, overdue, paid, open",
    "kind": "new, last, first, second, latest, original, next, earlier, current, other",
}
_STATEMENTS = (
    "your {kind} {thing} is {state}",
    "{name} has the {kind} {thing}",
    "I can {change} the {thing} {when}",
    "{name} will call you {when}",
    "it takes {count} {unit} to {change}",
    "the {thing} is {state} at {place}",
    "{place} opens at {count} {when}",
    "we owe {name} {count} dollars",
    "I found {count} notes from {name}",
    "the {kind} {thing} costs {count} dollars",
    "you can meet {name} at {place}",
    "{name} asked us to {change} your {thing}",
    "we will {change} it {when}",
    "there are {count} seats left {when}",
    "I have sent the {kind} {thing} to {name}",
    "the wait at {place} is about {count} {unit}",
    "nobody at {place} could {change} the {thing}",
    "your {thing} should reach {place} {when}",
    "it looks like the {kind} {thing} was never signed by {name}",
    "I am sorry that the {thing} took {count} {unit} longer than we promised",
    "the team at {place} needs {count} more {unit} to {change} everything",
    "you will get a message from {name} as soon as the {thing} is {state}",
    "our records show that you spoke with {name} about the {thing} {count} {unit} ago",
    "the quickest way to {change} your {thing} is to visit {place} {when}",
)
_QUESTIONS = (
    "shall I {change} the {thing} {when}",
    "would you like {name} to {change} it",
    "can you be at {place} {when}",
    "is the {kind} {thing} still {state}",
    "do you want me to {change} your {kind} {thing} while you wait",
    "could you tell me whether {name} left the {thing} at {place}",
)
_JOINS = (", and ", ", but ", ", so ", ", although ", ", because ", ", and then ")
_CHOICES = {blank: words.split(", ") for blank, words in _BLANKS.items()}


def agent_turns(random: Random) -> Iterator[str]:
    """Endless turns. Every four hold ten sentences, so that a short run is a fair sample."""
    while True:
        for count in random.sample(range(1, 5), 4):
            closing = sentence(random, is_question=random.random() < 0.3)
            yield " ".join([*(sentence(random) for _ in range(count - 1)), closing])


def sentence(random: Random, *, is_question: bool = False) -> str:
    clauses = random.randint(1, 4)
    forms, last_join, mark = (_QUESTIONS, ", so ", "?") if is_question else (_STATEMENTS, "", ".")
    while True:
        joins = random.sample(_JOINS, clauses - 1)
        if joins and last_join:
            joins[-1] = last_join
        opening = "".join(_clause(random, _STATEMENTS) + join for join in joins)
        text = opening + _clause(random, forms) + mark
        if len(text) in SENTENCE_CHARACTERS:
            return text[0].upper() + text[1:]


def _clause(random: Random, forms: tuple[str, ...]) -> str:
    return re.sub(r"{(\w+)}", lambda blank: random.choice(_CHOICES[blank[1]]), random.choice(forms))
