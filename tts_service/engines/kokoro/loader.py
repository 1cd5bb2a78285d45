"""Loads Kokoro from the hub or a folder."""

import logging
import os
from pathlib import Path

import onnxruntime

from tts_service.engines.blends import parse_blend
from tts_service.engines.common import store
from tts_service.engines.common.loudness import SENTENCE_GAP_S
from tts_service.engines.common.sharing import shared_while_used
from tts_service.engines.kokoro import moments
from tts_service.engines.kokoro.files import DEFAULT_SPEAKER, find_files, local_files
from tts_service.engines.kokoro.gains import GAINS, USUAL_GAIN
from tts_service.engines.kokoro.graphs import ALL_GOALS, CPU, CUDA, PROSODY_GOALS, Graphs
from tts_service.engines.kokoro.job import CLAUSE_PAUSE_S, KokoroModel
from tts_service.engines.kokoro.languages import LANGUAGES, Language
from tts_service.engines.kokoro.runtimes.native import NativeRuntime
from tts_service.engines.kokoro.runtimes.protocol import Runtime
from tts_service.engines.kokoro.speakers import Speaker
from tts_service.engines.kokoro.spectra import SAMPLE_RATE
from tts_service.engines.kokoro.tokenizer import KokoroTokenizer
from tts_service.engines.kokoro.voice import KokoroVoice
from tts_service.engines.placement import Placement
from tts_service.engines.protocol import VoiceInfo
from tts_service.engines.source import VoiceSource
from tts_service.errors import SetupError

THREADS_BESIDE_A_GPU = 4
"""For the prosody stages. They hold the GPU's slot while they run, and leave the cores idle."""

log = logging.getLogger(__name__)


def load(source: VoiceSource, cache_dir: Path) -> KokoroVoice:
    """The variants are the speakers of the default one's language, in which text is normalized."""
    default = source.variant or DEFAULT_SPEAKER
    try:
        defaults = _speakers_in(default, source.location)
        family = _language_of(defaults[0]).family
        languages = {key: each for key, each in LANGUAGES.items() if each.family == family}
        files = find_files(source.location, defaults)
        vocabulary = files.read_vocabulary()
        styles = {
            name: files.read_styles(name) for name in files.speakers() if name[0] in languages
        }
        model = _shared_model(files.model.resolve(), source.placement, cache_dir, source.is_exact)
    except OSError as error:
        raise SetupError(f"Cannot read {error.filename}: {error.strerror}.") from error

    tokenizers = {key: KokoroTokenizer(vocabulary, each) for key, each in languages.items()}
    fitted = model.fit.speakers.tolist() if model.fit else []
    speakers = {
        name: Speaker(
            tokenizers[name[0]],
            own,
            GAINS.get(name, USUAL_GAIN),
            moments.fingerprint(own) in fitted,
        )
        for name, own in styles.items()
    }
    if model.fit and (others := [name for name, each in speakers.items() if not each.is_fitted]):
        log.warning(
            "These Kokoro speakers are not published ones, so cannot stream: %s.", ", ".join(others)
        )
    max_batch = model.runtime.max_batch if model.runtime else 1
    info = VoiceInfo(
        name=source.name or "kokoro",
        engine="kokoro",
        sample_rate=SAMPLE_RATE,
        languages=tuple(dict.fromkeys(languages[name[0]].tag for name in (*defaults, *speakers))),
        variants=tuple(speakers),
        takes_blends=True,
        has_word_timing=True,
        has_phoneme_timing=True,
        takes_ipa=True,
        has_phonemes_of=lambda ipa: all(each.has_phonemes_of(ipa) for each in tokenizers.values()),
        # It draws the same noise every time: every seed is honoured, and there is nothing to scale.
        takes_variation=False,
        takes_clauses=True,
        renders_whole=model.fit is None,
        approximates=model.fit is not None,
        sentence_pause_ms=round(1000 * (SENTENCE_GAP_S - CLAUSE_PAUSE_S)),
        device=source.placement.device if model.runtime else "cpu",
        max_batch=max_batch,
        max_threads=model.runtime.max_threads if model.runtime else 1,
        model=f"kokoro:{id(model)}" if max_batch > 1 else "",
    )
    return KokoroVoice(info, model, speakers, default)


class _SharedModel(KokoroModel):
    """A subclass without slots, so that it can be referred to weakly."""


@shared_while_used
def _shared_model(path: Path, placement: Placement, cache_dir: Path, is_exact: bool) -> KokoroModel:
    """Voices in several languages hold the weights once."""
    if placement.runtime == "onnx":
        return _SharedModel(Graphs(path, ALL_GOALS), None, None)
    if placement.device == "cpu":
        graphs = Graphs(path, PROSODY_GOALS)
    else:
        provider = CUDA if CUDA in onnxruntime.get_available_providers() else CPU
        threads = min(THREADS_BESIDE_A_GPU, os.cpu_count() or 1)
        graphs = Graphs(path, PROSODY_GOALS, provider, threads)
    try:
        runtime, fit = _runtime(path, placement, cache_dir), moments.Fit.load()
    except SetupError as error:  # A quantized file, or a read-only cache. Its own graph still runs.
        log.warning("%s Kokoro runs on the CPU instead, as with --runtime onnx.", error)
        return _SharedModel(Graphs(path, ALL_GOALS), None, None)
    if store.digest(path) == fit.checkpoint:
        return _SharedModel(graphs, runtime, None if is_exact else fit)
    log.warning("%s is not the published checkpoint, so Kokoro cannot stream.", path)
    return _SharedModel(graphs, runtime, None)


def _runtime(path: Path, placement: Placement, cache_dir: Path) -> Runtime:
    if placement.runtime == "native":
        return NativeRuntime.of(path, cache_dir)

    from tts_service.engines.kokoro.network.convert import read_network
    from tts_service.engines.kokoro.runtimes.torch import TorchRuntime

    try:
        return TorchRuntime(read_network(path), placement.device)
    except ValueError as error:
        raise SetupError(f"Cannot prepare the model {path}: {error}.") from error


def _speakers_in(variant: str, location: str) -> list[str]:
    try:
        names = list(parse_blend(variant, local_files(location).speakers()))
    except ValueError as error:
        raise SetupError(f"Cannot choose Kokoro's speaker: {error}.") from error
    if len({_language_of(name).family for name in names}) > 1:
        raise SetupError(f"The speakers of the blend {variant!r} are not of one language.")
    return names


def _language_of(speaker: str) -> Language:
    if language := LANGUAGES.get(speaker[0]):
        return language
    offered = ", ".join(f"{letter} ({each.tag})" for letter, each in LANGUAGES.items())
    raise SetupError(
        f"Kokoro's voice {speaker!r} is in no language that Onset can read for it. "
        f"The name must start with one of: {offered}."
    )
