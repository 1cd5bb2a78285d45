"""An independent listener."""

import re
from functools import cache

MODEL = "openai/whisper-tiny"


@cache
def _load():
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    return WhisperProcessor.from_pretrained(MODEL), WhisperForConditionalGeneration.from_pretrained(
        MODEL
    )


def transcribe(samples):
    """English speech at 16 kHz, of up to 30 s."""
    processor, model = _load()
    features = processor(samples, sampling_rate=16_000, return_tensors="pt").input_features
    tokens = model.generate(features, language="en", task="transcribe")
    return processor.batch_decode(tokens, skip_special_tokens=True)[0]


def words_of(text):
    return re.findall(r"[a-z0-9']+", text.lower())
