"""The network on one device. It holds no stream's state, so CPU slots can all run it at once."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tts_service.audio.types import Samples
from tts_service.engines.common.model_thread import Arguments, ModelThread, Result
from tts_service.engines.placement import Placement
from tts_service.engines.pocket import upstream
from tts_service.engines.pocket.decoder import Decoder, DecoderState
from tts_service.engines.pocket.linear import LARGE
from tts_service.engines.pocket.parts import MAX_TOKENS, Part, Reader
from tts_service.engines.pocket.transformer import KVCache, Transformer

FRAMES_PER_PASS = 3
LARGE_BACKBONE = 30_000_000
"""Weights. On a CPU such a model makes one frame in a pass: the listener starts with one, and would
have played it before a longer pass ended."""
FADE_IN_S = 0.005
"""A fresh decoder starts with a click."""


@dataclass(frozen=True, slots=True, eq=False)
class Noise:
    """A place in a seeded sequence of noise. It is the one that the makers draw for that seed."""

    state: Tensor
    deviation: float

    def draw(self, size: int) -> tuple[Tensor, "Noise"]:
        generator = torch.Generator().set_state(self.state)
        values = torch.empty(size, device="cpu").normal_(0, self.deviation, generator=generator)
        return values, Noise(generator.get_state(), self.deviation)


@dataclass(frozen=True, slots=True, eq=False)
class Stream:
    """A part on its way through the model. A pass returns another, and leaves this one valid."""

    inputs: Tensor
    """The rows that the transformer reads next: the text at first, and then the last latent."""
    cache: KVCache
    decoder: DecoderState
    noise: Noise
    frames_after_end: int
    most_steps: int
    steps: int = 0
    last_step: float = math.inf
    """Known once the model has signalled its end. That step gives no frame."""

    @property
    def is_done(self) -> bool:
        return self.steps > self.last_step or self.steps == self.most_steps


class Model:
    def __init__(self, name: str, source: Any, placement: Placement) -> None:
        """Takes over `source`, the makers' `TTSModel`."""
        self.name, self.device, self._source = name, placement.device, source
        self.thread = None if self.device == "cpu" else ModelThread("pocket", self.device)
        self.run(source.to, self.device, torch.float32).requires_grad_(False).eval()
        self.sample_rate: int = source.sample_rate
        self.frame_size: int = source.mimi.frame_size
        lm = self._lm = source.flow_lm
        self.reader = Reader(source.config, lm.conditioner.tokenizer)
        sizes = [weight.numel() for weight in lm.transformer.parameters()]
        is_slow = self.device == "cpu" and sum(sizes) >= LARGE_BACKBONE
        self.frames_per_pass = 1 if is_slow else FRAMES_PER_PASS
        self.is_native = placement.runtime == "native" and max(sizes) >= LARGE
        self.backbone = self.run(Transformer, lm.transformer, placement)
        self._decoder = self.run(Decoder, source.mimi, self.frames_per_pass, placement)
        del lm.transformer, source.mimi.decoder, source.mimi.decoder_transformer

    def run(
        self, work: Callable[Arguments, Result], /, *args: Arguments.args, **kw: Arguments.kwargs
    ) -> Result:
        """Work that makes or uses its tensors goes through here: on a GPU, to its own stream."""
        return self.thread.run(work, *args, **kw) if self.thread else work(*args, **kw)

    @property
    def stream_bytes(self) -> int:
        """The most that a stream holds."""
        positions = MAX_TOKENS + self._source._estimate_max_gen_len(MAX_TOKENS)
        return self.backbone.cache_bytes(positions) + self._decoder.state_bytes

    def encode(self, clip: Samples, sample_rate: int) -> Tensor:
        """A recording, as rows for `prefill`."""
        audio = upstream.convert_audio(
            torch.from_numpy(clip)[None], sample_rate, self.sample_rate, 1
        )
        audio = upstream.end_on_pause(audio, self.sample_rate)
        rows: Tensor = self._source._encode_audio(audio[None].to(self.device))[0]
        return rows

    def prefill(self, prompt: Tensor) -> Tensor:
        """A voice's prefix: the keys and values of its encoded recording."""
        if self._lm.insert_bos_before_voice:
            prompt = torch.cat([self._lm.bos_before_voice[0], prompt])
        _, (cache,) = self.backbone(prompt, [len(prompt)], [self.backbone.new_cache(len(prompt))])
        return cache.buffer

    def noise(self, seed: int, variation: float) -> Noise:
        state = torch.Generator().manual_seed(seed).get_state()
        return Noise(state, math.sqrt(self._source.temp) * variation)

    def begin(self, part: Part, prefix: Tensor | None, noise: Noise) -> Stream:
        lm, most_steps = self._lm, self._source._estimate_max_gen_len(len(part.tokens))
        text = lm.conditioner(torch.tensor(part.tokens, dtype=torch.long, device=self.device))
        inputs = torch.cat([text, lm.input_linear(lm.bos_emb[None])])
        cache = self.backbone.new_cache(len(text) + most_steps, prefix)
        _, noise = noise.draw(lm.ldim)  # The makers read the text in a step of its own.
        decoder = self._decoder.new_state()
        return Stream(inputs, cache, decoder, noise, part.frames_after_end, most_steps)

    def advance(
        self, streams: Sequence[Stream], threads: int = 1
    ) -> tuple[list[Stream], list[Samples]]:
        """One pass: a new stream's first frame, and up to `frames_per_pass` of any other."""
        after = list(streams)
        latents: list[list[Tensor]] = [[] for _ in streams]
        rows = list(range(len(streams)))
        for _ in range(self.frames_per_pass):
            stepped, drawn = self._step([after[row] for row in rows], threads)
            for row, stream, latent in zip(rows, stepped, drawn, strict=True):
                after[row] = stream
                if stream.steps <= stream.last_step:
                    latents[row].append(latent)
            if not (rows := [r for r in rows if streams[r].steps and not after[r].is_done]):
                break

        audio = [np.zeros(0, np.float32)] * len(streams)
        if rows := [row for row, own in enumerate(latents) if own]:
            inputs = [torch.stack(latents[row]) for row in rows]
            decoded, states = self._decoder(inputs, [after[row].decoder for row in rows], threads)
            for row, samples, state in zip(rows, decoded, states, strict=True):
                audio[row] = self._finished(samples, is_first=not streams[row].steps)
                after[row] = replace(after[row], decoder=state)
        return after, audio

    def _step(self, streams: Sequence[Stream], threads: int) -> tuple[list[Stream], Tensor]:
        """Also gives each stream's new latent, at the scale that the decoder takes."""
        lm, source = self._lm, self._source
        inputs, caches = [each.inputs for each in streams], [each.cache for each in streams]
        counts = list(map(len, inputs))
        x, caches = self.backbone(torch.cat(inputs), counts, caches, threads)
        hidden = lm.out_norm(x[[end - 1 for end in accumulate(counts)]])
        if lm.z_proj is not None:
            hidden = lm.z_proj(hidden)
        values, noises = zip(*(each.noise.draw(lm.ldim) for each in streams), strict=True)
        latents = upstream.SAMPLERS[lm.flow_type](
            partial(lm.flow_net, hidden),
            torch.stack(values).to(self.device),
            source.sampler_decode_steps,
        )
        ends = (lm.out_eos(hidden)[:, 0] > source.eos_threshold).tolist()

        stepped = []
        following = lm.input_linear(latents).split(1)
        for old, row, cache, noise, is_end in zip(
            streams, following, caches, noises, ends, strict=True
        ):
            last_step = old.last_step
            if is_end and old.steps >= source._MIN_FRAMES_BEFORE_EOS:
                last_step = min(last_step, old.steps + old.frames_after_end)
            new = {"inputs": row, "cache": cache, "noise": noise, "last_step": last_step}
            stepped.append(replace(old, steps=old.steps + 1, **new))
        return stepped, latents * lm.emb_std + lm.emb_mean

    def _finished(self, decoded: Tensor, *, is_first: bool) -> Samples:
        samples: Samples = decoded.cpu().numpy().copy()
        if not np.isfinite(samples).all():
            raise FloatingPointError("the model made samples that are not numbers")
        if is_first:
            fade = np.linspace(0, 1, int(FADE_IN_S * self.sample_rate))[: len(samples)]
            samples[: len(fade)] *= fade
        return samples
