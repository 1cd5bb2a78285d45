"""The makers' package. It has no public way to make one frame, so its version is pinned."""

import logging

import torch

_threads = torch.get_num_threads()
try:
    from pocket_tts import TTSModel
    from pocket_tts.data.audio_utils import convert_audio, end_on_pause
    from pocket_tts.default_parameters import DEFAULT_SAMPLER_DECODE_STEPS, MAX_TOKEN_PER_CHUNK
    from pocket_tts.models import flow_lm
    from pocket_tts.models.model_state import _import_model_state as read_state
    from pocket_tts.models.text_chunking import prepare_text_prompt, split_into_best_sentences
    from pocket_tts.modules.conv import StreamingConv1d, StreamingConvTranspose1d
    from pocket_tts.modules.seanet import SEANetResnetBlock
    from pocket_tts.utils.config import CONFIGS_DIR, Config
    from pocket_tts.utils.utils import _ORIGINS_OF_PREDEFINED_VOICES as PRESETS
    from pocket_tts.utils.utils import download_if_necessary, get_predefined_voice
finally:
    torch.set_num_threads(_threads)  # The import sets it to one.

logging.getLogger("pocket_tts").setLevel(logging.WARNING)
# Its one warning quotes the user's text, and is about a length that `parts.py` then cuts.
logging.getLogger("pocket_tts.models.text_chunking").setLevel(logging.ERROR)

SAMPLERS = {
    "lsd": flow_lm.lsd_decode,
    "flow_matching": flow_lm.ot_decode,
    "drifting": flow_lm.drifting_decode,
    "pointwise": flow_lm.pointwise_decode,
}
"""By a config's type of flow."""

__all__ = [
    "CONFIGS_DIR",
    "DEFAULT_SAMPLER_DECODE_STEPS",
    "MAX_TOKEN_PER_CHUNK",
    "PRESETS",
    "SAMPLERS",
    "Config",
    "SEANetResnetBlock",
    "StreamingConv1d",
    "StreamingConvTranspose1d",
    "TTSModel",
    "convert_audio",
    "download_if_necessary",
    "end_on_pause",
    "get_predefined_voice",
    "prepare_text_prompt",
    "read_state",
    "split_into_best_sentences",
]
