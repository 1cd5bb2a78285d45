"""Finds the fastest mode in which a voice still sounds right on this device.

Each mode renders a sentence at every shape, and is compared with the reference runtime on the CPU.
"""

import gc
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tts_service.engines.vits.runtimes.torch.modes import Mode
from tts_service.engines.vits.runtimes.torch.runner import (
    Encoder,
    Renderer,
)
from tts_service.engines.vits.runtimes.torch.sameness import MIN_DB, Reference
from tts_service.errors import SetupError

log = logging.getLogger("onset.engines")


@dataclass(frozen=True, slots=True)
class Runners:
    """An encoder and a renderer that have passed the check."""

    encoder: Encoder
    renderer: Renderer
    mode: Mode
    agreement_db: float


def fastest_sound_runners(
    name: str,
    modes: Sequence[Mode],
    build: Callable[[Mode], tuple[Encoder, Renderer]],
    reference: Reference,
) -> Runners:
    """The first of the modes that works, and agrees with the reference."""

    def attempt(mode: Mode) -> Runners | str:
        try:
            encoder, renderer = build(mode)
            agreement_db = reference.agreement_db(encoder, renderer)
        except Exception as error:
            return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        if agreement_db < MIN_DB:
            return f"it matches plain fp32 at only {agreement_db:.0f} dB, under {MIN_DB:.0f}"
        return Runners(encoder, renderer, mode, agreement_db)

    for mode, plainer in zip(modes, [*modes[1:], None], strict=True):
        if isinstance(outcome := attempt(mode), Runners):
            log.info("%s runs in %s, %.0f dB from plain fp32.", name, mode, outcome.agreement_db)
            return outcome
        if plainer:
            log.warning("%s falls back from %s to %s: %s.", name, mode, plainer, outcome)
            # The next attempt needs this one's memory, and a graph must not die during a capture.
            gc.collect()
    raise SetupError(f"{name} does not run in torch here: {outcome}. Try --runtime onnx.")
