"""An OmniVoice profile, as the scheduler sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakValueDictionary

from tts_service.engines.common.profile import Clone, FieldError, Profile
from tts_service.engines.omnivoice import job
from tts_service.engines.omnivoice.job import OmniVoiceJob
from tts_service.engines.omnivoice.model import Model
from tts_service.engines.omnivoice.prompt import LANGUAGES
from tts_service.engines.omnivoice.styles import Style, cloned, designed
from tts_service.engines.protocol import AudioChunk, SynthesisInput, VoiceInfo
from tts_service.errors import SetupError
from tts_service.text.language import primary_subtag
from tts_service.text.types import SpokenWord

MAX_STEPS = 64
MAX_BATCH = 8
SENTENCE_PAUSE_MS = 300
WARM_UP_STEPS = 4

_models: WeakValueDictionary[tuple[Path, str], Model] = WeakValueDictionary()
"""By checkpoint and device. A model is freed with the last of its voices."""


@dataclass(frozen=True, slots=True)
class ProfileVoice:
    info: VoiceInfo
    model: Model
    styles: Mapping[str, Style]
    """The default is under ""."""

    @property
    def sample_input(self) -> SynthesisInput:
        spoken_words = tuple(map(SpokenWord, self.styles[""].prompt.text.split()))
        return SynthesisInput(spoken_words, language=self.info.languages[0], steps=WARM_UP_STEPS)

    def start(self, synthesis_input: SynthesisInput) -> OmniVoiceJob:
        return OmniVoiceJob(self.model, self.styles[synthesis_input.variant], synthesis_input)

    def advance(self, jobs: Sequence[OmniVoiceJob], threads: int = 1) -> Sequence[AudioChunk]:
        return job.advance(self.model, jobs)


def open_voice(
    name: str, profile: Profile, default_style: str, checkpoint: Path, device: str
) -> ProfileVoice:
    own_language = primary_subtag(profile.language)
    if own_language not in LANGUAGES:
        raise profile.error("language", f"is {profile.language}, which OmniVoice lacks")
    model = _shared_model(checkpoint, device)
    made = {style: _make_style(model, profile, style) for style in profile.styles}
    info = VoiceInfo(
        name=name,
        engine="omnivoice",
        sample_rate=model.sample_rate,
        languages=(profile.language, *(tag for tag in LANGUAGES if tag != own_language)),
        variants=tuple(filter(None, made)),
        reads_any_script=True,
        max_steps=MAX_STEPS,
        takes_clauses=True,
        renders_whole=True,
        is_cloned=any(isinstance(style, Clone) for style in profile.styles.values()),
        sentence_pause_ms=SENTENCE_PAUSE_MS,
        device=device,
        max_batch=MAX_BATCH,
        model=model.name,
    )
    return ProfileVoice(info, model, {**made, "": made[default_style]})


def _shared_model(checkpoint: Path, device: str) -> Model:
    try:
        model = _models.get((checkpoint, device)) or Model(checkpoint, device)
    except Exception as error:  # Each library has errors of its own for a damaged file.
        reason = " ".join(str(error).split()).rstrip(".")
        raise SetupError(f"Cannot load the model in {checkpoint}: {reason}.") from error
    return _models.setdefault((checkpoint, device), model)


def _make_style(model: Model, profile: Profile, name: str) -> Style:
    style = profile.styles[name]
    try:
        if isinstance(style, Clone):
            return cloned(model, style)
        return designed(model, style, profile.language)
    except FieldError as error:
        raise profile.error(error.key, str(error), name) from error
