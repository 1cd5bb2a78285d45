"""Pocket checkpoints with random weights. They cost what real ones do, and make noise."""

import io
import wave
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece
import torch
import yaml
from safetensors.torch import save_file

from tts_service.engines.pocket import upstream

CLIP_RATE = 24_000
_PROFILE = """format = 1
model = '{model}'
clip = "clip.wav"
transcript = "Nobody speaks."

[consent]
speaker = "Seeded noise"
date = 2026-03-14
statement = "It is no one's voice."
"""


def released_config(name: str) -> dict[str, Any]:
    return dict(yaml.safe_load((upstream.CONFIGS_DIR / f"{name}.yaml").read_bytes()))


def write_checkpoint(
    folder: Path, config: dict[str, Any], corpus: Iterable[str], end_bias: float
) -> Path:
    """Writes the same weights every time, with a tokenizer for `corpus`. Returns the config's path.

    The logit of the end is about `end_bias` over its threshold, give or take one.
    """
    folder.mkdir(parents=True, exist_ok=True)
    checked = upstream.Config.model_validate(config)
    table = checked.flow_lm.lookup_table
    table.tokenizer, table.tokenizer_path = "sentencepiece", str(folder / "tokenizer.model")
    table.n_bins = _write_tokenizer(Path(table.tokenizer_path), corpus, table.n_bins)
    checked.weights_path = checked.weights_path_without_voice_cloning = None
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        model = upstream.TTSModel._from_pydantic_config_with_weights(checked, 0, 1, None, 0)
        _enliven(model)
        model.flow_lm.out_eos.bias.fill_(checked.default_eos_threshold + end_bias)
    checked.weights_path = str(folder / "model.safetensors")
    save_file(model.state_dict(), checked.weights_path)
    path = folder / f"{folder.name}.yaml"
    path.write_text(yaml.safe_dump(checked.model_dump(mode="json")), encoding="utf-8")
    return path


def write_fixed_length(folder: Path, name: str, corpus: Iterable[str], frames: int) -> Path:
    """A released model's size, which signals its end at once and then runs on to `frames`."""
    after_end = frames - upstream.TTSModel._MIN_FRAMES_BEFORE_EOS
    config = released_config(name) | {"model_recommended_frames_after_eos": after_end}
    return write_checkpoint(folder, config, corpus, end_bias=100)


def write_profile(folder: Path, model: Path | str, seconds: float, seed: int = 0) -> Path:
    """A profile whose clip is noise. Returns its folder."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "voice.toml").write_text(_PROFILE.format(model=model), encoding="utf-8")
    noise = np.random.default_rng(seed).normal(0, 3_000, round(seconds * CLIP_RATE))
    with wave.open(str(folder / "clip.wav"), "wb") as clip:
        clip.setparams((1, 2, CLIP_RATE, 0, "NONE", ""))
        clip.writeframes(noise.astype("<i2").tobytes())
    return folder


def _write_tokenizer(path: Path, corpus: Iterable[str], most: int) -> int:
    trained = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(corpus),
        model_writer=trained,
        model_type="bpe",
        vocab_size=most,
        hard_vocab_limit=False,
        byte_fallback=True,
        character_coverage=1,
        num_threads=1,
        minloglevel=2,
    )
    path.write_bytes(trained.getvalue())
    return int(sentencepiece.SentencePieceProcessor(str(path)).vocab_size())


def _enliven(model: torch.nn.Module) -> None:
    """As first made, the model ignores its voice, and its biases drown the signal."""
    for name, weights in [*model.named_parameters(), *model.named_buffers()]:
        if name.endswith(("scale", "emb_std")) or ("norm" in name and name.endswith("weight")):
            weights.uniform_(0.5, 1)
        elif name.endswith(("bias", "emb_mean")):
            weights.normal_(std=0.02)
        elif name.endswith("weight") and weights.dim() > 1 and "conditioner.embed" not in name:
            inputs = 2 * len(weights) if "convtr" in name else weights[0].numel()
            weights.normal_(std=inputs**-0.5)
    # At full strength the loop through its own latents is chaotic, and rounding grows without end.
    model.get_parameter("flow_lm.input_linear.weight").mul_(0.2)
