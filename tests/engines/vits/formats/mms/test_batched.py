from tests.engines.vits.runtimes.torch.batching import TEXTS, assert_sound_alike, input_of, together
from tts_service.engines.placement import Placement
from tts_service.engines.registry import load_voice


def test_the_batched_runtime_matches_the_default_one(mms_folder, mms_cache, mms_voice):
    voice = load_voice(f"mms:{mms_folder}", mms_cache, Placement("cpu", "torch"))
    inputs = [input_of(text, variant=str(n % 3), seed=n) for n, text in enumerate(TEXTS)]
    assert_sound_alike(together(voice, inputs), inputs, mms_voice)
