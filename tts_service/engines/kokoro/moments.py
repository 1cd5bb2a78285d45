"""Predicts the mean and the deviation that each of the generator's norms would measure.

With those, the generator can stream. The predictor is a kernel ridge regression on what is known
before the generator runs. `scripts/fit_kokoro.py` fits it to one checkpoint and its speakers.
"""

import zlib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tts_service.engines.common.arrays import Floats
from tts_service.engines.kokoro.conditioning import Inputs, Prosody
from tts_service.engines.kokoro.spectra import LOWEST_VOICED_HZ

FIT = Path(__file__).with_name("moments.npz")
FORMAT = 1
_PITCH_BINS = np.linspace(np.log(50), np.log(400), 10)
_ENERGY_BINS = np.linspace(-10, 10, 9)
_HALF_PRECISION = ("examples", "basis")


def feature_groups(prosody: Prosody, inputs: Inputs) -> list[NDArray[Any]]:
    """The style, the prosody, and the moments of the latents and the source."""
    latents, _, source = inputs.arrays
    voiced = np.log(prosody.pitch[prosody.pitch > LOWEST_VOICED_HZ])
    summary = [
        _histogram(voiced, _PITCH_BINS) / prosody.frames,
        _histogram(prosody.energy, _ENERGY_BINS) / prosody.frames,
        [len(voiced) / prosody.frames, np.log(prosody.frames), 1 / prosody.frames],
        _moments(np.stack([prosody.pitch, prosody.energy], axis=1)),
    ]
    return [prosody.style, np.concatenate(summary), _moments(latents), _moments(source)]


def similarity(a: Floats, b: Floats) -> Floats:
    """The regression's kernel between two sets of standardized features: linear plus Gaussian."""
    products = a @ b.T
    distances = np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b) - 2 * products
    kernel: Floats = products + 1 + 4 * np.exp(-distances / 4)
    return kernel


def fingerprint(styles: Floats) -> int:
    return zlib.crc32(styles.data)


@dataclass(frozen=True, slots=True)
class Fit:
    checkpoint: NDArray[np.str_]
    """The SHA-256 of the ONNX file."""
    speakers: NDArray[np.uint32]
    """The `fingerprint` of each speaker that it covers. Blends of these are covered too."""
    centre: Floats
    scale: Floats
    """With `centre`, it standardizes the features."""
    examples: Floats
    """The standardized features of the clips that it was fitted to."""
    coefficients: Floats
    """From the similarity to each example, to the weight of each row of `basis`."""
    basis: Floats
    """The principal components of the means and the log deviations, side by side."""
    usual: Floats
    """Their average."""

    def predict(self, prosody: Prosody, inputs: Inputs) -> Floats:
        """The means, and the deviations."""
        features = np.concatenate(feature_groups(prosody, inputs), dtype=np.float32)
        (targets,) = self.targets(features[np.newaxis])
        means, log_deviations = np.split(targets, 2)
        return np.stack([means, np.exp(log_deviations)])

    def targets(self, features: Floats) -> Floats:
        weights = similarity((features - self.centre) * self.scale, self.examples)
        return weights @ self.coefficients @ self.basis + self.usual

    def save(self, path: Path) -> None:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays |= {name: arrays[name].astype(np.float16) for name in _HALF_PRECISION}
        np.savez_compressed(path, format=FORMAT, **arrays)

    @classmethod
    def load(cls, path: Path = FIT) -> Self:
        with np.load(path) as file:
            arrays = dict(file)
        if arrays.pop("format") != FORMAT:
            raise ValueError(f"{path} is not a fit of format {FORMAT}")
        return cls(**arrays | {name: arrays[name].astype(np.float32) for name in _HALF_PRECISION})


def _moments(steps: Floats) -> Floats:
    return np.concatenate([steps.mean(axis=0), np.log(steps.var(axis=0) + 1e-5) / 2])


def _histogram(values: Floats, centres: NDArray[Any]) -> NDArray[Any]:
    """Each value is shared between the two bins around it."""
    distances = np.abs(values.clip(centres[0], centres[-1])[:, None] - centres)
    counts: NDArray[Any] = np.maximum(1 - distances / (centres[1] - centres[0]), 0).sum(axis=0)
    return counts
