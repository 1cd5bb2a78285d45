"""`onset` with a GPU that takes no time, for measuring the work of the host.

The voice is a real Piper voice on the batched runtime, so phonemes, noise, alignment and the
staging of batches are all done. Only the device's own computation is replaced by a constant.
"""

from functools import partial
from pathlib import Path

import torch

from tts_service.engines.common.model_thread import ModelThread
from tts_service.engines.protocol import VoiceInfo
from tts_service.engines.source import VoiceSource
from tts_service.engines.vits.formats.piper.catalogue import files_named
from tts_service.engines.vits.formats.piper.loader import read_checkpoint
from tts_service.engines.vits.job import VitsModel, VitsVoice
from tts_service.engines.vits.runtimes.torch.modes import SIZES, Mode
from tts_service.engines.vits.runtimes.torch.runner import Encoder, Renderer
from tts_service.engines.vits.runtimes.torch.runtime import TorchRuntime
from tts_service.engines.vits.runtimes.torch.self_check import Runners

_FRAMES_PER_TOKEN = (2.0, 3.0, 3.0, 3.0, 3.0, 3.0, 3.0, 2.0)
"""They repeat, and give about 15 characters a second."""


def load(source: VoiceSource, cache_dir: Path) -> VitsVoice:
    checkpoint = read_checkpoint(files_named(source.location))
    network, nowhere = checkpoint.read_network(), torch.device("meta")
    encoder = Encoder(network, nowhere, SIZES["cuda"])
    renderer = Renderer(network, nowhere, torch.float32, SIZES["cuda"])
    for shape, launch in encoder.buckets.launches.items():
        prior = torch.ones(*shape, 2 * network.text_encoder.latent_channels + 1)
        prior[..., -1] = torch.tensor(_FRAMES_PER_TOKEN).repeat(shape.steps)[: shape.steps]
        launch.compute = partial(torch.detach, prior)
    for shape, launch in renderer.buckets.launches.items():
        tone = 0.1 * torch.sin(torch.arange(shape.steps * renderer.hop) / 10)
        launch.compute = partial(torch.detach, tone.expand(shape.batch, -1))
    runners = Runners(encoder, renderer, Mode(torch.float32, has_graphs=False), agreement_db=0.0)
    runtime = TorchRuntime(runners, ModelThread("vits", "cpu"))
    info = VoiceInfo(
        name="free",
        engine="free",
        sample_rate=checkpoint.sample_rate,
        languages=(checkpoint.language,),
        has_word_timing=True,
        max_batch=runtime.info.max_batch,
        model="free",
    )
    return VitsVoice(info, VitsModel(checkpoint, runtime), {"": checkpoint.default_speaker})


if __name__ == "__main__":
    from tts_service.cli.main import main
    from tts_service.engines.registry import ENGINES

    ENGINES["free"] = "benchmarks.free_voice"
    main()
