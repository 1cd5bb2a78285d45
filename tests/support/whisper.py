"""An independent listener."""

import re
from functools import cache

from tts_service.tools.voice_check import Whisper

MODEL = "openai/whisper-tiny"

listener = cache(Whisper)


def transcribe(samples, language="en", model=MODEL):
    """Speech at 16 kHz."""
    return listener(model).transcribe(samples, language)


def words_of(text):
    return re.findall(r"[\w']+", text.lower())
