"""Loads Kokoro from the hub or a folder."""

import logging
from functools import cache
from pathlib import Path

import onnxruntime

from tts_service.engines.common.loudness import SENTENCE_GAP_S
from tts_service.engines.kokoro.files import find_files
from tts_service.engines.kokoro.gains import GAINS, USUAL_GAIN
from tts_service.engines.kokoro.graphs import CPU, CUDA, SAMPLE_RATE, Graphs
from tts_service.engines.kokoro.job import CLAUSE_PAUSE_S, Speaker
from tts_service.engines.kokoro.languages import LANGUAGES, Language
from tts_service.engines.kokoro.tokenizer import KokoroTokenizer
from tts_service.engines.kokoro.voice import KokoroVoice
from tts_service.engines.protocol import VoiceInfo
from tts_service.engines.source import VoiceSource
from tts_service.errors import SetupError

DEFAULT_SPEAKER = "af_heart"

log = logging.getLogger(__name__)


def load(source: VoiceSource, cache_dir: Path) -> KokoroVoice:
    """The variants are the speakers of the default one's language, in which text is normalized."""
    default = source.variant or DEFAULT_SPEAKER
    own = _language_of(default)
    languages = {key: each for key, each in LANGUAGES.items() if each.family == own.family}
    try:
        files = find_files(source.location, default)
        vocabulary = files.read_vocabulary()
        tokenizers = {key: KokoroTokenizer(vocabulary, each) for key, each in languages.items()}
        speakers = {
            name: Speaker(tokenizers[name[0]], files.read_styles(name), GAINS.get(name, USUAL_GAIN))
            for name in files.speakers()
            if name[0] in languages
        }
        graphs = _shared_graphs(files.model.resolve(), source.placement.device)
    except OSError as error:
        raise SetupError(f"Cannot read {error.filename}: {error.strerror}.") from error
    info = VoiceInfo(
        name=source.name or "kokoro",
        engine="kokoro",
        sample_rate=SAMPLE_RATE,
        languages=tuple(dict.fromkeys(languages[name[0]].tag for name in (default, *speakers))),
        variants=tuple(speakers),
        has_word_timing=True,
        has_phoneme_timing=True,
        takes_ipa=True,
        has_phonemes_of=lambda ipa: all(each.has_phonemes_of(ipa) for each in tokenizers.values()),
        # The graph draws no random numbers: every seed is honoured, and there is nothing to scale.
        takes_variation=False,
        streams_by_clause=True,
        sentence_pause_ms=round(1000 * (SENTENCE_GAP_S - CLAUSE_PAUSE_S)),
        device=graphs.device,
    )
    return KokoroVoice(info, graphs, {**speakers, "": speakers[default]})


@cache
def _shared_graphs(model: Path, device: str) -> Graphs:
    """Voices in several languages hold the model's 300 MB once."""
    if device == "cpu":
        return Graphs(model, CPU)
    is_installed = CUDA in onnxruntime.get_available_providers()
    if is_installed and (graphs := Graphs(model, CUDA)).device == device:
        return graphs
    log.warning("Kokoro runs on the CPU: on a GPU it needs a working onnxruntime-gpu.")
    return _shared_graphs(model, "cpu")


def _language_of(speaker: str) -> Language:
    if language := LANGUAGES.get(speaker[0]):
        return language
    offered = ", ".join(f"{letter} ({each.tag})" for letter, each in LANGUAGES.items())
    raise SetupError(
        f"Kokoro's voice {speaker!r} is in no language that Onset can read for it. "
        f"The name must start with one of: {offered}."
    )
