"""Speech in the making: a grid of codec tokens that each step unmasks a little more of.

A step asks the network twice about every masked token, with and without the text and the voice,
and fixes the tokens that it is surest of. The network is not told which step it is, so drafts at
different steps share a pass.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import torch
from torch import Tensor

from tts_service.engines.omnivoice.upstream import OmniVoice, OmniVoiceGenerationConfig, time_steps

_TUNING = OmniVoiceGenerationConfig()
"""Upstream's defaults."""


@dataclass(frozen=True, slots=True)
class SamplingParams:
    text: str
    frames: int
    language: str
    steps: int
    variation: float
    seed: int


@dataclass(frozen=True, slots=True, eq=False)
class Draft:
    """A step makes a new one, so a pass that fails has changed nothing."""

    context: Tensor
    """Codebooks × positions: the text's tokens, and then those of the voice's prompt."""
    text_length: int
    tokens: Tensor
    """Codebooks × frames."""
    quotas: tuple[int, ...]
    """How many tokens each of the remaining steps will fix."""
    temperature: float
    noise: Tensor
    """The state of the draft's own random generator. It is on the CPU whatever the device."""


def new_draft(tokens: Tensor, text_length: int, request: SamplingParams) -> Draft:
    """`tokens` are the context and then the masked frames."""
    context, masked = tokens[:, : -request.frames], tokens[:, -request.frames :]
    return Draft(
        context,
        text_length,
        masked,
        _quotas(masked.numel(), request.steps),
        _TUNING.position_temperature * request.variation,
        torch.Generator().manual_seed(request.seed).get_state(),
    )


def step(network: OmniVoice, drafts: Sequence[Draft]) -> list[Draft]:
    guided = [(torch.cat([each.context, each.tokens], 1), each.text_length) for each in drafts]
    unguided = [(each.tokens, 0) for each in drafts]
    width = max(each.context.shape[1] + 2 * each.tokens.shape[1] for each in drafts)
    logits = _predict(network, guided + unguided, width)
    return [
        _unmask(network, draft, logits[index], logits[len(drafts) + index])
        for index, draft in enumerate(drafts)
    ]


def _quotas(total: int, steps: int) -> tuple[int, ...]:
    times = time_steps(num_step=steps, t_shift=_TUNING.t_shift).tolist()
    quotas, left = [], total
    for start, end in pairwise(times[:-1]):
        quotas.append(min(math.ceil(total * (end - start)), left))
        left -= quotas[-1]
    return (*quotas, left)


def _predict(
    network: OmniVoice, sequences: Sequence[tuple[Tensor, int]], width: int
) -> list[Tensor]:
    """The logits of each sequence, which is given as its tokens and how many of them are text.

    Sequences lie end to end in rows of `width`, and each attends only to itself. With a row each,
    every short one would cost as much as the longest.
    """
    lengths = [tokens.shape[1] for tokens, _ in sequences]
    places = _pack(lengths, width)
    rows = 1 + max(row for row, _ in places)
    ids = sequences[0][0].new_zeros(rows, network.config.num_audio_codebook, width)
    is_audio = torch.zeros(rows, width, dtype=torch.bool)
    positions = torch.zeros(rows, width, dtype=torch.long)
    owners = torch.full((rows, width), -1)
    for index, (row, span) in enumerate(places):
        tokens, text_length = sequences[index]
        ids[row, :, span] = tokens
        is_audio[row, span.start + text_length : span.stop] = True
        positions[row, span] = torch.arange(lengths[index])
        owners[row, span] = index
    owners = owners.to(ids.device)
    logits = network(
        input_ids=ids,
        audio_mask=is_audio.to(ids.device),
        attention_mask=owners[:, None, :, None] == owners[:, None, None, :],
        position_ids=positions.to(ids.device),
    ).logits
    return [logits[row : row + 1, :, span] for row, span in places]


def _pack(lengths: Sequence[int], width: int) -> list[tuple[int, slice]]:
    """A row and a span for each length: longest first, each in the first row with room."""
    used = [0] * len(lengths)
    places = {}
    for index, length in sorted(enumerate(lengths), key=lambda item: -item[1]):
        row = next(row for row, end in enumerate(used) if end + length <= width)
        places[index] = (row, slice(used[row], used[row] + length))
        used[row] += length
    return [places[index] for index in range(len(lengths))]


def _unmask(network: OmniVoice, draft: Draft, guided: Tensor, unguided: Tensor) -> Draft:
    codebooks, frames = draft.tokens.shape
    guesses, scores = network._predict_tokens_with_scoring(
        guided[:, :, -frames:].float(), unguided.float(), _TUNING
    )
    # The first codebooks hold the coarse sound, which the later ones refine.
    depth = torch.arange(codebooks, device=scores.device)[:, None]
    scores = scores[0] - depth * _TUNING.layer_penalty_factor

    generator = torch.Generator().set_state(draft.noise)
    uniform = torch.rand(codebooks, frames, generator=generator)
    gumbel = -torch.log(-torch.log(uniform + 1e-10) + 1e-10)
    scores += draft.temperature * gumbel.to(scores.device)
    scores.masked_fill_(draft.tokens != network.config.audio_mask_id, -math.inf)

    chosen = scores.flatten().topk(draft.quotas[0]).indices
    tokens = draft.tokens.put(chosen, guesses.flatten()[chosen])
    return replace(draft, tokens=tokens, quotas=draft.quotas[1:], noise=generator.get_state())
