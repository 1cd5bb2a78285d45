"""One segment as work items: prepare its text, take its steps, and decode the tokens."""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tts_service.audio.types import Samples
from tts_service.engines.common.halves import halves
from tts_service.engines.common.trim import AUDIBLE, LEAD_IN_S
from tts_service.engines.omnivoice.model import Model, Prompt
from tts_service.engines.omnivoice.prompt import frames_for, language_id, plain
from tts_service.engines.omnivoice.sampler import Draft, SamplingParams
from tts_service.engines.omnivoice.styles import DEFAULT_STEPS, Style
from tts_service.engines.protocol import STEP, Alignment, AudioChunk, SynthesisInput, WorkItem

PREPARE, DECODE = "prepare", "decode"

LONGEST_PART_S = 30
"""Upstream's limit for one rendering. A longer segment is made in parts, one after another."""
BYTES_PER_TEXT_TOKEN = 4
TAIL_S = 0.1
"""Kept after the last audible sample. It is also all that is left of a silent rendering."""

_NO_AUDIO = AudioChunk(np.zeros(0, np.float32))


@dataclass(frozen=True, slots=True)
class Progress:
    parts: tuple[SamplingParams, ...]
    """Those that are not yet decoded."""
    draft: Draft | None = None
    """Of the first of them, once it is prepared."""
    audio: tuple[Samples, ...] = ()


class OmniVoiceJob:
    def __init__(self, model: Model, style: Style, synthesis_input: SynthesisInput) -> None:
        self.style = style
        text = plain(
            " ".join(
                spoken_word.spoken + spoken_word.punctuation
                for spoken_word in synthesis_input.words
            )
        )
        most_frames = LONGEST_PART_S * model.frame_rate
        self.progress = Progress(tuple(_parts(text, synthesis_input, style.prompt, most_frames)))

    def upcoming(self) -> Sequence[WorkItem]:
        work_items = [
            each for part in self.progress.parts for each in _work_items(part, self.style.prompt)
        ]
        if draft := self.progress.draft:
            steps_taken = self.progress.parts[0].steps - len(draft.quotas)
            return work_items[1 + steps_taken :]
        return work_items

    def close(self) -> None:
        self.progress = Progress(())


def advance(model: Model, jobs: Sequence[OmniVoiceJob]) -> list[AudioChunk]:
    """No job is touched until all have been worked out."""
    stepping = {job: draft for job in jobs if (draft := job.progress.draft) and draft.quotas}
    stepped = model.step(list(stepping.values())) if stepping else []
    outcomes = {
        job: (replace(job.progress, draft=draft), _NO_AUDIO)
        for job, draft in zip(stepping, stepped, strict=True)
    }
    outcomes |= {job: _advance_alone(model, job) for job in jobs if job not in stepping}
    for job in jobs:
        job.progress = outcomes[job][0]
    return [outcomes[job][1] for job in jobs]


def _advance_alone(model: Model, job: OmniVoiceJob) -> tuple[Progress, AudioChunk]:
    progress = job.progress
    part, later = progress.parts[0], progress.parts[1:]
    if progress.draft:
        samples = model.decode(progress.draft.tokens) * np.float32(job.style.gain)
    elif part.text:
        return replace(progress, draft=model.begin(part, job.style.prompt)), _NO_AUDIO
    else:
        samples = _NO_AUDIO.samples
    audio = (*progress.audio, _trimmed(samples, model.sample_rate))
    if later:
        return Progress(later, audio=audio), _NO_AUDIO
    whole = np.concatenate(audio)
    return Progress(()), AudioChunk(whole, Alignment(len(whole)))


def _parts(
    text: str, synthesis_input: SynthesisInput, prompt: Prompt, most_frames: int
) -> Iterator[SamplingParams]:
    frames = frames_for(text, prompt.text, prompt.frames, synthesis_input.speed)
    if frames > most_frames and len(text) > 1:
        for half in halves(text):
            yield from _parts(half, synthesis_input, prompt, most_frames)
        return
    language, steps = language_id(synthesis_input.language), synthesis_input.steps or DEFAULT_STEPS
    yield SamplingParams(
        text,
        frames,
        language,
        steps,
        synthesis_input.variation,
        seed_for(synthesis_input.seed, text),
    )


def seed_for(seed: int | None, text: str) -> int:
    if seed is None:
        return secrets.randbits(32)
    return int.from_bytes(hashlib.blake2b(f"{seed} {text}".encode(), digest_size=4).digest())


def _work_items(part: SamplingParams, prompt: Prompt) -> list[WorkItem]:
    prepare = WorkItem(PREPARE, len(prompt.text) + len(part.text))
    if not part.text:
        return [prepare]
    text_tokens = len((prompt.text + part.text).encode()) / BYTES_PER_TEXT_TOKEN
    # The network sees the frames twice: after the text and the prompt, and on their own.
    step = WorkItem(STEP, text_tokens + prompt.frames + 2 * part.frames)
    return [prepare, *[step] * part.steps, WorkItem(DECODE, part.frames)]


def _trimmed(samples: Samples, sample_rate: int) -> Samples:
    """The model fills the time that it was given, with silence if the words are over."""
    lead_in, tail = round(LEAD_IN_S * sample_rate), round(TAIL_S * sample_rate)
    audible = np.flatnonzero(np.abs(samples) > AUDIBLE)
    if not len(audible):
        return np.zeros(tail, np.float32)
    return samples[max(audible[0] - lead_in, 0) : audible[-1] + 1 + tail]
