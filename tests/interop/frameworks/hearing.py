"""Whether a client got all of its speech.

These clients cannot set a seed, but the service's cache repeats a sentence exactly.
"""

import numpy as np

from tests.gateway.speech import direct
from tests.support.signal import snr_db

TEXT = "Thanks for calling. Your order ships on Friday."
RATE = 24_000


def samples(pcm):
    return np.frombuffer(pcm, "<i2") / 32_768


def reference(server, voice=""):
    return samples(direct(server, TEXT, voice=voice, sample_rate_hz=RATE).audio)


def assert_whole(heard, expected, least_snr_db):
    assert len(expected) <= len(heard) < len(expected) + RATE // 5
    assert snr_db(expected, heard) > least_snr_db
