"""Trains the model that chooses between the sounds of an English heteronym.

    python scripts/train_heteronyms.py homographs-train.jsonl

DATA is the train split of google-research-datasets/WikipediaHomographData at 8f008f0 (Apache-2.0),
Wikipedia sentences labelled by its makers' annotators. Each line is JSON with `text`, `wordid`, and
the `start` and `end` of the word in code points. The model-labelled `heteronym_examples.txt` is
added to it. One sentence in ten is held back for `--score`, which judges the voice's phonemes.
"""

import json
import random
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import click
from score_text import phonemes_at, read_aloud
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from tts_service.engines.common.phonemes.hints import in_accent, sounds_alike
from tts_service.text.normalize.en import heteronyms
from tts_service.text.normalize.en.accents import hint_for
from tts_service.text.normalize.en.hints import split_words
from tts_service.text.wordlists import words

_EXAMPLES = Path(__file__).with_name("heteronym_examples.txt")
_SECOND_SOUNDS = words("""
    affect aged_adj august_adj axes_nou bass_corp bologna_geo bow_nou-ship celtic_adj-nou-sports
    compress content_adj-nou-vrb correlate_nou-vrb intrigue_nou-vrb invalid_nou isolate jesus_es
    job_bible lead_nou learned_adj mate_nou minute_adj mobile_geo nestle_nam pasty_nou polish_geo
    ravel_nam read_past reading_geo rodeo_geo row_2 sake_jp sow transform
""")
"""The data's names for a word's second sound, where that is not `WORD_vrb`."""
_NOT_SECOND_SOUNDS = words("learned_vrb nestle_vrb")
_THIRD_SOUNDS = words("august_nam mobile_nou-art")
"""Sounds that the model lacks. They are not trained on, and score as misses."""
_EVERYDAY_VERBS = words("""
    close combine compress conduct construct contest contract convert coordinate decrease delegate
    discard document duplicate estimate excuse export extract implement import increase insert
    invite permit present produce project record refund reject separate transport use
""")
_EVERYDAY_NOUNS = words("""
    advocate associate attribute conflict console contest contract decrease defect delegate discount
    document duplicate estimate excuse export graduate house impact import increase insert insult
    invite object permit present project protest record refund resume subject supplement suspect
""")
_FILLERS = {"VERB": sorted(_EVERYDAY_VERBS), "NOUN": sorted(_EVERYDAY_NOUNS)}
_FILLERS |= {
    f"{name}S": [f"{word}s" for word in fillers if f"{word}s" in heteronyms.SOUNDS]
    for name, fillers in _FILLERS.items()
}
_WORDS_PER_FRAME = 6
_SMALLEST_WEIGHT = 0.2
"""Smaller weights are dropped, which keeps the file small."""


@dataclass(frozen=True)
class Example:
    text: str
    start: int
    end: int
    sound: int
    weight: float = 1.0

    @property
    def word(self) -> str:
        return self.text[self.start : self.end].lower()

    def features(self) -> dict[tuple[str, str], int]:
        before, after = split_words(self.text[: self.start]), split_words(self.text[self.end :])
        sentence = [*before, self.text[self.start : self.end], *after]
        found = heteronyms.features(sentence, len(before))
        return {(key, feature): 1 for key, some in found.items() for feature in some}


def public_examples(data: TextIO) -> Iterator[Example]:
    for row in map(json.loads, data):
        name = row["wordid"]
        is_verb = name.endswith("_vrb") and name not in _NOT_SECOND_SOUNDS
        sound = 2 if name in _THIRD_SOUNDS else int(is_verb or name in _SECOND_SOUNDS)
        yield Example(row["text"], row["start"], row["end"], sound)


def everyday_examples() -> Iterator[Example]:
    rng = random.Random(0)
    for line in _EXAMPLES.read_text("utf-8").splitlines():
        if not line or line.startswith("#"):
            continue
        name, sound, sentences = line.split(" ", 2)
        fillers = _FILLERS.get(name)
        for sentence in sentences.split(" | "):
            start = sentence.index("_")
            for word in rng.sample(fillers, _WORDS_PER_FRAME) if fillers else [name]:
                text = sentence.replace("_", word if start else word.capitalize())
                yield Example(text, start, start + len(word), int(sound), 1 if fillers else 3)


def fit(examples: list[Example]) -> dict[str, dict[str, int]]:
    """The weights for each key, in hundredths. It is fitted again without the smallest."""
    examples = [example for example in examples if example.sound < 2]
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform(example.features() for example in examples)
    sounds, weights = [e.sound for e in examples], [e.weight for e in examples]
    regression = LogisticRegression(C=2, fit_intercept=False, max_iter=500)
    kept = abs(regression.fit(matrix, sounds, weights).coef_[0]) >= _SMALLEST_WEIGHT
    regression.fit(matrix[:, kept], sounds, weights)
    names = [name for name, keep in zip(vectorizer.feature_names_, kept, strict=True) if keep]
    model: dict[str, dict[str, int]] = {key: {} for key in (heteronyms.SHARED, *heteronyms.SOUNDS)}
    for (key, feature), weight in zip(names, regression.coef_[0], strict=True):
        model[key][feature] = round(100 * weight)
    return model


def is_said_right(example: Example, voice: str) -> bool:
    if example.sound > 1:
        return False
    said = phonemes_at(read_aloud(example.text, "en"), example.start, example.end, voice)
    sound = heteronyms.SOUNDS[example.word][example.sound]
    wanted = in_accent(hint_for(example.word, sound), voice)
    # The word may be part of a longer one, as in "lead-free".
    return sounds_alike(said, wanted) or wanted in said


@click.command(help=__doc__)
@click.argument("data", type=click.File(encoding="utf-8"))
@click.option("--score", is_flag=True, help="Score the model as it is, without training.")
def main(data: TextIO, score: bool) -> None:
    train: list[Example] = []
    held_back: list[Example] = []
    for example in public_examples(data):
        (train if zlib.crc32(example.text.encode()) % 10 else held_back).append(example)
    if score:
        for voice in ("en-us", "en"):
            right = sum(is_said_right(example, voice) for example in held_back)
            click.echo(f"{voice:<6}{right} of {len(held_back)}  {right / len(held_back):.1%}")
        return
    model = {"version": heteronyms.MODEL_VERSION, "weights": fit([*train, *everyday_examples()])}
    text = json.dumps(model, ensure_ascii=False, separators=(",", ":"))
    heteronyms.MODEL_PATH.write_text(text.replace("},", "},\n") + "\n", "utf-8")


if __name__ == "__main__":
    main()
