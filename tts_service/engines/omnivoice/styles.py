"""Turns a clip or a design into the prompt and the gain that every sentence then uses."""

from dataclasses import dataclass

import numpy as np

from tts_service.engines.common import clips
from tts_service.engines.common.gain import gain_for
from tts_service.engines.common.profile import Clone, Design, FieldError
from tts_service.engines.omnivoice.model import Model, Prompt
from tts_service.engines.omnivoice.prompt import frames_for, language_id, plain
from tts_service.engines.omnivoice.sampler import SamplingParams
from tts_service.engines.omnivoice.upstream import resolve_instruction

DEFAULT_STEPS = 32
ODDEST_PACE = 4
"""A clip this many times faster or slower than usual is not spoken word its transcript."""

_USUAL_PACE = ("Nice to meet you.", 25)
"""The text and frames by which the makers time speech that has no prompt."""


@dataclass(frozen=True, slots=True)
class Style:
    prompt: Prompt
    gain: float


def cloned(model: Model, clone: Clone) -> Style:
    text = plain(clone.transcript)
    try:
        clip = clips.read_clip(clone.clip)
        prompt = model.encode(clip * np.float32(gain_for(clip)), clips.SAMPLE_RATE, text)
        style = _levelled(model, prompt)
    except ValueError as error:
        raise FieldError("clip", f"({clone.clip}) {error}") from error
    # The prompt sets the pace of all that the voice says.
    if not 1 / ODDEST_PACE <= frames_for(text, *_USUAL_PACE) / prompt.frames <= ODDEST_PACE:
        seconds = prompt.frames / model.frame_rate
        raise FieldError("transcript", f"does not fit the clip's {seconds:.1f} seconds of speech")
    return style


def designed(model: Model, design: Design, language: str) -> Style:
    """An instruction gives another voice each time, so it speaks once and that take is kept."""
    text, language = plain(design.transcript), language_id(language)
    frames = frames_for(text, *_USUAL_PACE)
    if frames > clips.LONGEST_S * model.frame_rate:
        raise FieldError("transcript", f"takes more than {clips.LONGEST_S} seconds to say")
    try:
        instruction = resolve_instruction(design.instruction, use_zh=language == "zh")
    except ValueError as error:
        raise FieldError("design", f"is refused by the model: {error}") from error
    draft = model.begin(
        SamplingParams(text, frames, language, DEFAULT_STEPS, 1, design.seed), instruction
    )
    while draft.quotas:
        (draft,) = model.step([draft])
    try:
        return _levelled(model, Prompt(text, draft.tokens))
    except ValueError as error:
        raise FieldError("design", f"{error}. Try another `seed`") from error


def _levelled(model: Model, prompt: Prompt) -> Style:
    """The model speaks at the level of its prompt, so one gain serves every sentence."""
    return Style(prompt, gain_for(model.decode(prompt.tokens)))
