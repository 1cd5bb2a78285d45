"""The upstream package. It has no public way to run one step, so its version is pinned."""

import sys
import warnings
from types import ModuleType

# torchaudio's compiled part loads only beside the build of torch that it was made for, and PyPI's
# wants CUDA. The package uses nothing but `resample`, which is plain Python.
_extension = ModuleType("torchaudio._extension")
vars(_extension).update(_IS_TORCHAUDIO_EXT_AVAILABLE=False, fail_if_no_align=lambda align: align)
sys.modules.setdefault(_extension.__name__, _extension)

with warnings.catch_warnings():
    # pydub misses ffmpeg, which it is never asked to run.
    warnings.filterwarnings("ignore", module="pydub")
    from omnivoice import OmniVoice, OmniVoiceGenerationConfig
    from omnivoice.models.omnivoice import _get_time_steps as time_steps
    from omnivoice.models.omnivoice import _resolve_instruct as resolve_instruction
    from omnivoice.utils.duration import RuleDurationEstimator
    from omnivoice.utils.lang_map import LANG_IDS

__all__ = [
    "LANG_IDS",
    "OmniVoice",
    "OmniVoiceGenerationConfig",
    "RuleDurationEstimator",
    "resolve_instruction",
    "time_steps",
]
