"""The makers' own generation, which Onset's must equal."""

import numpy as np
import torch

from tts_service.engines.pocket.upstream import TTSModel


class Makers:
    def __init__(self, config, **settings):
        self.model = TTSModel.load_model(config=config, **settings)

    def say(self, prompt, text, seed):
        """`prompt` is a clip, or a saved state."""
        state = self.model.get_state_for_audio_prompt(prompt)
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            return self.model.generate_audio(state, text).numpy()


def match_db(reference, audio):
    """The SNR after the best gain. Only an opening under 5 ms, of the fade-in, may be missing."""
    assert 0 <= len(reference) - len(audio) < 120
    reference, audio = np.float64(reference[-len(audio) :]), np.float64(audio)
    noise = reference - audio * (reference @ audio) / (audio @ audio)
    return 10 * np.log10((reference @ reference) / max(noise @ noise, 1e-30))
