"""Seeded damage to valid documents, which reaches deeper into a parser than random text does.

For a longer or a different search: FUZZ_SCALE=50 FUZZ_SEED=7 make test ARGS=tests/fuzz
"""

import os
from contextlib import contextmanager
from random import Random

SEED = os.environ.get("FUZZ_SEED", "0")
SCALE = int(os.environ.get("FUZZ_SCALE", "1"))

_ODD = [*"\0\t\r\n\x7f\x85\xa0\u200d\u2028\u202e\u0301\ufeff\ud800\U0010ffffİß²٣好🎉"]
_NUMBERS = ["0", "-1", "1e999", "NaN", "Infinity", "0.0000000001", "4294967296", "9" * 5000]


def damaged(documents, splinters, count):
    """Yields each damaged document with the source of chance that made it."""
    for number in range(count * SCALE):
        random = Random(f"{SEED}/{number}")
        text = random.choice(documents)
        for _ in range(random.choice([1, 1, 2, 3, 8])):
            text = _damage(text, documents, splinters, random)
        yield text, random


@contextmanager
def blaming(text):
    """Names the input in any failure, a timeout included."""
    try:
        yield
    except BaseException as error:
        error.add_note(f"the input was {text!a}")
        raise


def _damage(text, documents, splinters, random):
    start = random.randint(0, len(text))
    end = start + random.choice([0, 0, 1, 2, 5, 20])
    other = random.choice(documents)
    offset = random.randrange(len(other))
    replacements = [
        "",
        text[start:end] * random.choice([2, 70]),
        other[offset : offset + 30],
        random.choice(splinters),
        random.choice(splinters) * random.choice([2, 3, 100]),
        random.choice(_ODD),
        random.choice(_NUMBERS),
    ]
    return text[:start] + random.choices(replacements, [4, 2, 3, 6, 1, 3, 1])[0] + text[end:]
