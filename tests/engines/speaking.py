"""Driving a voice the way the scheduler does."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from tests.support.random_voices import KINDS, random_voice
from tts_service.engines.placement import Placement
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.registry import load_voice
from tts_service.engines.vits.formats.piper.catalogue import files_named
from tts_service.files import default_cache_dir
from tts_service.text.types import SpokenWord

MEDIUM = "en_US-ljspeech-medium"
HIGH = "en_GB-cori-high"
QUIET_START = "en_US-john-medium"


def model_path(name):
    return random_voice(name) if name in KINDS else files_named(name).model


def cache_for(name):
    """Random voices are prepared beside their files, to keep them out of the user's cache."""
    return model_path(name).parent if name in KINDS else default_cache_dir()


@cache
def voice_named(name, runtime="native"):
    return load_voice(str(model_path(name)), cache_for(name), Placement("cpu", runtime))


def spoken_words_of(text):
    """Underscores join the words of one saying."""
    words = [(word, word.rstrip(",;:.?!")) for word in text.split()]
    return tuple(SpokenWord(core.replace("_", " "), word[len(core) :]) for word, core in words)


@dataclass(frozen=True)
class Take:
    chunks: list
    work_items: list

    @property
    def audio(self):
        return np.concatenate([chunk.samples for chunk in self.chunks])

    @property
    def alignment(self):
        (alignment,) = (chunk.alignment for chunk in self.chunks if chunk.alignment)
        return alignment


def speak(voice, text, **settings):
    job = voice.start(
        SynthesisInput(spoken_words_of(text) if isinstance(text, str) else text, **settings)
    )
    take = Take([], [])
    while upcoming := job.upcoming():
        take.work_items.append(upcoming[0])
        take.chunks.extend(voice.advance([job]))
    return take
