"""From a checkpoint, whatever its format, to a voice that is ready to serve."""

from functools import partial
from pathlib import Path

from tts_service.engines.common import store
from tts_service.engines.placement import RUNTIMES
from tts_service.engines.protocol import VoiceInfo
from tts_service.engines.source import VoiceSource
from tts_service.engines.vits.checkpoint import Checkpoint
from tts_service.engines.vits.entry import SHELF, Calibration
from tts_service.engines.vits.job import VitsModel, VitsVoice
from tts_service.engines.vits.runtimes.registry import runtime_module
from tts_service.errors import SetupError


def open_voice(checkpoint: Checkpoint, source: VoiceSource, cache_dir: Path) -> VitsVoice:
    device, runtime_name = source.placement.device, source.placement.runtime
    if device not in RUNTIMES[runtime_name].devices:
        able = " or ".join(name for name, each in RUNTIMES.items() if device in each.devices)
        raise SetupError(
            f"{checkpoint.name} runs on {device} only with --runtime {able}, not {runtime_name}."
        )
    speakers = {**checkpoint.speakers, "": _speaker(source.variant, checkpoint)}
    build = partial(
        store.prepare_in_child, checkpoint.preparer, checkpoint.name, checkpoint.model, runtime_name
    )
    folder = store.find_or_build(cache_dir, SHELF, checkpoint.files, runtime_name, build)
    calibration = Calibration.load(folder)
    runtime = runtime_module(runtime_name).load(checkpoint, folder, device)
    name = source.name or checkpoint.name
    info = VoiceInfo(
        name=name,
        engine=checkpoint.engine,
        sample_rate=checkpoint.sample_rate,
        languages=(checkpoint.language,) if checkpoint.language else (),
        variants=tuple(checkpoint.speakers),
        has_word_timing=True,
        has_phoneme_timing=checkpoint.tokenizer.reads_phonemes,
        takes_ipa=checkpoint.tokenizer.takes_ipa,
        has_phonemes_of=checkpoint.tokenizer.has_phonemes_of,
        sentence_pause_ms=calibration.sentence_pause_ms,
        device=device,
        max_batch=runtime.info.max_batch,
        max_threads=runtime.info.max_threads,
        model=f"vits:{id(runtime)}" if runtime.info.is_serial else "",
    )
    return VitsVoice(info, VitsModel(checkpoint, runtime, calibration.gain), speakers)


def _speaker(variant: str, checkpoint: Checkpoint) -> int:
    if not variant:
        return checkpoint.default_speaker
    if variant in checkpoint.speakers:
        return checkpoint.speakers[variant]
    if variant.isdecimal() and int(variant) in checkpoint.speakers.values():
        return int(variant)
    names = list(checkpoint.speakers)
    shown = ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
    raise SetupError(f"{checkpoint.name} has no speaker {variant!r}. It has {shown or 'only one'}.")
