"""The network and its codec on one device, behind the one thread that may call them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

import numpy as np
import torch
import transformers
from torch import Tensor

from tts_service.audio.types import Samples
from tts_service.engines.common.model_thread import ModelThread
from tts_service.engines.omnivoice import sampler
from tts_service.engines.omnivoice.checkpoint import CODEC
from tts_service.engines.omnivoice.sampler import Draft, SamplingParams
from tts_service.engines.omnivoice.upstream import OmniVoice

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True, eq=False)
class Prompt:
    """A few seconds of a voice, from which the model carries on."""

    text: str
    tokens: Tensor
    """Codebooks × frames."""

    @property
    def frames(self) -> int:
        return self.tokens.shape[1]


def _on_own_thread(
    method: Callable[Concatenate["Model", Arguments], Result],
) -> Callable[Concatenate["Model", Arguments], Result]:
    inferring = torch.inference_mode()(method)

    @wraps(method)
    def call(model: "Model", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return model.thread.run(inferring, model, *args, **kwargs)

    return call


class Model:
    def __init__(self, folder: Path, device: str = "cpu", dtype: torch.dtype | None = None) -> None:
        self.name = f"omnivoice:{folder}"
        self.device = device
        self.thread = ModelThread("omnivoice", device)
        dtype = dtype or (torch.float16 if device.startswith("cuda") else torch.float32)
        self.network = self.thread.run(_load, folder, device, dtype)
        self.sample_rate: int = self.network.sampling_rate
        self.frame_rate: int = self.network.audio_tokenizer.config.frame_rate

    @_on_own_thread
    def encode(self, clip: Samples, sample_rate: int, transcript: str) -> Prompt:
        made = self.network.create_voice_clone_prompt((clip, sample_rate), transcript)
        return Prompt(made.ref_text, made.ref_audio_tokens)

    @_on_own_thread
    def begin(self, request: SamplingParams, voice: Prompt | str) -> Draft:
        """In the voice of a prompt, or in any voice that fits an instruction."""
        prompt, instruction = (None, voice) if isinstance(voice, str) else (voice, None)
        inputs = self.network._prepare_inference_inputs(
            request.text,
            request.frames,
            ref_text=prompt.text if prompt else None,
            ref_audio_tokens=prompt.tokens if prompt else None,
            lang=request.language,
            instruct=instruction,
        )
        text_length = int((~inputs["audio_mask"]).sum())
        return sampler.new_draft(inputs["input_ids"][0], text_length, request)

    @_on_own_thread
    def step(self, batch: Sequence[Draft]) -> list[Draft]:
        return sampler.step(self.network, batch)

    @_on_own_thread
    def decode(self, tokens: Tensor) -> Samples:
        audio = self.network.audio_tokenizer.decode(tokens[None]).audio_values
        samples: Samples = audio[0, 0].cpu().numpy()
        if not np.isfinite(samples).all():
            raise FloatingPointError("the codec made samples that are not numbers")
        return samples


def _load(folder: Path, device: str, dtype: torch.dtype) -> OmniVoice:
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    # `train` leaves the tokenizers to us. The package's own loading would accept pickled weights.
    network = OmniVoice.from_pretrained(
        str(folder), train=True, use_safetensors=True, dtype=dtype, attn_implementation="sdpa"
    )
    network.to(device).eval()
    network.llm.config.use_cache = False
    network.text_tokenizer = transformers.AutoTokenizer.from_pretrained(
        folder, trust_remote_code=False
    )
    network.audio_tokenizer = transformers.HiggsAudioV2TokenizerModel.from_pretrained(
        folder / CODEC, use_safetensors=True, dtype=torch.float32
    )
    network.audio_tokenizer.to(device)
    network.sampling_rate = network.audio_tokenizer.config.sample_rate
    return network
