"""A Pocket model and its presets or a profile's clips, as the scheduler sees them."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from tts_service.engines.common.profile import (
    DEFAULT_LANGUAGE,
    DEFAULT_MODEL,
    Clone,
    FieldError,
    Profile,
)
from tts_service.engines.pocket import job, styles
from tts_service.engines.pocket.checkpoint import (
    Checkpoint,
    find_checkpoint,
    preset_file,
    shared_model,
)
from tts_service.engines.pocket.job import PocketJob
from tts_service.engines.pocket.languages import (
    ENGLISH,
    LANGUAGES,
    language_of_model,
    language_of_tag,
)
from tts_service.engines.pocket.model import Model
from tts_service.engines.pocket.styles import Style
from tts_service.engines.pocket.upstream import PRESETS
from tts_service.engines.protocol import AudioChunk, SynthesisInput, VoiceInfo
from tts_service.engines.source import VoiceSource
from tts_service.errors import SetupError
from tts_service.kernels.library import MAX_THREADS
from tts_service.text.types import SpokenWord

MAX_BATCH = 16
SENTENCE_PAUSE_MS = 160
"""With the three frames that follow the model's end, this makes the usual gap."""

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class PocketVoice:
    info: VoiceInfo
    model: Model
    styles: Mapping[str, Style]
    """The default is under ""."""
    sample_input: SynthesisInput

    def start(self, synthesis_input: SynthesisInput) -> PocketJob:
        return PocketJob(self.model, self.styles[synthesis_input.variant], synthesis_input)

    def advance(self, jobs: Sequence[PocketJob], threads: int = 1) -> Sequence[AudioChunk]:
        if torch.get_num_threads() > 1:  # Each slot's thread has its own count, and one core.
            torch.set_num_threads(1)
        return self.model.run(job.advance, self.model, jobs, threads)


@dataclass(frozen=True, slots=True)
class _Speakers:
    """What a source comes to."""

    name: str
    model: Model
    prefixes: Mapping[str, Tensor | None]
    default: str
    language: str
    """A tag, or nothing if it is unknown."""


def open_voice(source: VoiceSource, profile: Profile | None) -> PocketVoice:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # A voice may be loaded while the slots have every core.
    try:
        speakers = _cloned(source, profile) if profile else _built_in(source)
        model, prefixes = speakers.model, speakers.prefixes
        sentence = (language_of_tag(speakers.language) or ENGLISH).sentence
        levelled = model.run(styles.levelled, model, [*prefixes.values()], sentence)
    except FloatingPointError as error:
        raise SetupError(f"Cannot use {source.location}: {error}.") from error
    finally:
        torch.set_num_threads(threads)
    made = dict(zip(prefixes, levelled, strict=True))
    info = VoiceInfo(
        name=source.name or speakers.name,
        engine="pocket",
        sample_rate=model.sample_rate,
        languages=(speakers.language,) if speakers.language else (),
        variants=tuple(filter(None, made)),
        is_autoregressive=True,
        is_cloned=profile is not None,
        sentence_pause_ms=SENTENCE_PAUSE_MS,
        device=model.device,
        max_batch=MAX_BATCH,
        max_threads=MAX_THREADS if model.is_native else 1,
        job_bytes=model.stream_bytes + job.OTHER_BYTES,
        model=model.name,
        is_reentrant=model.thread is None,
    )
    sample = SynthesisInput(tuple(map(SpokenWord, sentence.split())), seed=0)
    return PocketVoice(info, model, {**made, "": made[speakers.default]}, sample)


def _built_in(source: VoiceSource) -> _Speakers:
    checkpoint = find_checkpoint(source.location)
    name = checkpoint.path.stem
    if not (language := language_of_model(checkpoint.released_name)):
        if source.variant:
            raise SetupError(f"{name} has no presets: only the makers' own models do.")
        model = shared_model(checkpoint, source.placement, clones=False)
        log.warning("%s has no speaker, so it makes one up. A profile's clip gives it one.", name)
        return _Speakers(name, model, {"": None}, "", "")

    default = source.variant or language.preset
    if default not in PRESETS:
        raise SetupError(f"Pocket has no preset {default!r}. It has {', '.join(sorted(PRESETS))}.")
    model = shared_model(checkpoint, source.placement, clones=False)
    own_languages = {each.preset: each for each in LANGUAGES}
    others = [each for each in sorted(PRESETS) if own_languages.get(each, ENGLISH) is language]
    prefixes, missing = {}, {}
    for preset in dict.fromkeys([default, *others]):
        try:
            prefixes[preset] = model.run(
                styles.preset_prefix, model, preset_file(checkpoint, preset)
            )
        except SetupError as error:
            if preset == default:
                raise
            missing[preset] = str(error)
    if missing:
        reason = next(iter(missing.values()))
        log.warning("%s goes without %s. %s", name, ", ".join(missing), reason)
    name = "pocket" if name == ENGLISH.name else name
    return _Speakers(name, model, prefixes, default, language.tag)


def _cloned(source: VoiceSource, profile: Profile) -> _Speakers:
    name, default = source.name or profile.path.parent.name, source.variant
    if default not in profile.styles:
        known = ", ".join(filter(None, profile.styles)) or "none"
        raise SetupError(f"{name} has no style {default!r}. It has {known}.")
    clips = {style: each.clip for style, each in profile.styles.items() if isinstance(each, Clone)}
    if default not in clips:
        raise profile.error("design", "needs OmniVoice. Pocket takes a `clip`", default)
    if designs := [style for style in profile.styles if style and style not in clips]:
        log.warning("%s goes without %s: a design needs OmniVoice.", name, ", ".join(designs))

    checkpoint, language = _checkpoint_of(profile)
    try:
        model = shared_model(checkpoint, source.placement, clones=True)
    except SetupError as error:
        raise profile.error("model", f"cannot be used. {error}") from error
    prefixes = {}
    for style, clip in clips.items():
        try:
            prefixes[style] = model.run(styles.cloned_prefix, model, clip)
        except FieldError as error:
            raise profile.error(error.key, str(error), style) from error
    return _Speakers(name, model, prefixes, default, language)


def _checkpoint_of(profile: Profile) -> tuple[Checkpoint, str]:
    """Also gives the language. A profile that names either one need not name the other."""
    location, stated = profile.model, language_of_tag(profile.language)
    if location == DEFAULT_MODEL:
        if not stated:
            raise profile.error("language", f"is {profile.language}, which Pocket lacks")
        location = stated.name
    try:
        checkpoint = find_checkpoint(location, profile.path.parent)
    except SetupError as error:
        raise profile.error("model", f"cannot be used. {error}") from error
    spoken = language_of_model(checkpoint.released_name)
    if spoken is None or spoken is stated:
        return checkpoint, profile.language
    if profile.language != DEFAULT_LANGUAGE:
        raise profile.error("language", f"is {profile.language}, which {location} does not speak")
    return checkpoint, spoken.tag
