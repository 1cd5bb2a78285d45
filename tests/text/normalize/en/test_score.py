"""Runs the scoring script as a user would, on model-labelled everyday cases."""

import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[4] / "scripts" / "score_text.py"

KNOWN_MISSES = [
    # The words are right, but espeak reduces "am" after "I" and not after the label's "i".
    "I am in, and so are you.",
]


def run(*arguments):
    return subprocess.check_output([sys.executable, SCRIPT, *arguments], text=True).splitlines()


def score(cases):
    """The cases passed and the cases tried, by kind."""
    rows = map(str.split, run(cases))
    return {kind: (int(passed), int(tried)) for kind, passed, _, tried, _ in rows}


def test_everyday_text_sounds_right_but_for_the_known_misses():
    lines = run(Path(__file__).parent / "speak.jsonl", "--misses")
    misses = [line.split(maxsplit=1)[1] for line in lines if line.startswith("written ")]
    assert misses == list(map(repr, KNOWN_MISSES))


def test_heteronyms_names_and_other_hard_words_sound_right():
    lines = run(Path(__file__).parent / "words.jsonl", "--misses")
    assert [line for line in lines if line.startswith("written ")] == []


def test_only_the_sound_counts(tmp_path):
    cases = [
        {"kind": "same", "text": "We won 4-2!", "accept": ["we one four to two"]},
        {"kind": "differs", "text": "It is 250.", "accept": ["it is two fifty"]},
        {"kind": "differs", "text": "It is $2.", "accept": ["it is two dollar"]},
        {"kind": "same", "text": "I have read it.", "word": "read", "ipa": ["rɛd"]},
        {"kind": "differs", "text": "I have read it.", "word": "read", "ipa": ["riːd"]},
        {"kind": "differs", "text": "Shh.", "accept": ["/sː/"]},
    ]
    path = tmp_path / "cases.jsonl"
    path.write_text("\n".join(map(json.dumps, cases)))
    assert score(path) == {"same": (2, 2), "differs": (0, 4), "all": (2, 6)}
