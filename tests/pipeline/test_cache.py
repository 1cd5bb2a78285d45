import numpy as np

from tts_service.engines.protocol import Alignment, SynthesisInput
from tts_service.pipeline.cache import SegmentCache
from tts_service.text.types import SpokenWord


def put(cache, word, samples=10_000):
    cache.put(
        "",
        "voice",
        SynthesisInput((SpokenWord(word),)),
        np.ones(samples, np.float32),
        Alignment(samples),
    )


def has(cache, word):
    return cache.get("", "voice", SynthesisInput((SpokenWord(word),))) is not None


def test_the_least_recently_used_goes_first():
    cache = SegmentCache(100_000)
    put(cache, "old")
    put(cache, "unused")
    assert has(cache, "old")
    put(cache, "new")
    assert [has(cache, word) for word in ("old", "unused", "new")] == [True, False, True]
    assert 80_000 < cache.size <= 100_000


def test_what_cannot_fit_evicts_nothing():
    cache = SegmentCache(100_000)
    put(cache, "small")
    put(cache, "huge", samples=30_000)
    assert (has(cache, "small"), has(cache, "huge")) == (True, False)


def test_a_capacity_of_zero_keeps_nothing():
    cache = SegmentCache(0)
    put(cache, "word", samples=1)
    assert not has(cache, "word")
