"""Stand-ins: the loaded voice that speaks when a client names one of a vendor's own."""

import hashlib
import re
from collections.abc import Sequence

from gateway_aio.errors import quote
from gateway_aio.languages import voices_speaking
from gateway_aio.session import GatewaySession
from onset.errors import OnsetError
from onset.transport.reasons import Reason
from onset.v1 import tts_pb2 as pb

_VENDOR_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-z]{20}", re.IGNORECASE)
"""Cartesia's form, or ElevenLabs'. Any other name must be loaded, so that a typo is an error."""
_AFTER_A_SPEAKER = re.compile(r"[(+ ]")
_CLIENTS_DEFAULT_LANGUAGE = "en"


async def resolve_voice(session: GatewaySession, config: pb.SynthesisConfig) -> None:
    """Replaces a vendor's voice id by its stand-in, and drops a language that the voice lacks."""
    if not _VENDOR_ID.fullmatch(config.voice) and config.language in (
        "",
        _CLIENTS_DEFAULT_LANGUAGE,
    ):
        config.language = ""  # The usual case needs no list, which would delay the first sound.
        return
    loaded = await session.recent_voices()
    try:
        voice = find_voice(config.voice, config.language, loaded)
    except OnsetError:
        return  # The service says whether it is unknown or forbidden.
    if not config.voice or _VENDOR_ID.fullmatch(config.voice):
        config.voice = voice.name
    if not voices_speaking(config.language, [voice]):
        config.language = ""


def find_voice(name: str, language: str, loaded: Sequence[pb.Voice]) -> pb.Voice:
    """Returns the named voice, a vendor's id's stand-in or, with no name, the language's first."""
    if not name and language not in ("", _CLIENTS_DEFAULT_LANGUAGE):
        loaded = voices_speaking(language, loaded) or loaded
    for voice in loaded:
        if name.partition("#")[0] in (voice.name, ""):
            return voice
    for voice in loaded:
        if _AFTER_A_SPEAKER.split(name)[0] in voice.variants:  # The service reads the rest.
            return voice
    if loaded and _VENDOR_ID.fullmatch(name):
        return _stand_in(name, language, loaded)
    names = ", ".join(voice.name for voice in loaded)
    raise OnsetError.of(Reason.UNKNOWN_VOICE, f"there is no voice {quote(name)}; loaded: {names}")


def voice_ids(loaded: Sequence[pb.Voice]) -> list[tuple[str, pb.Voice]]:
    """Lists each voice, and each of its speakers, by the id that selects it."""
    return [
        (name, voice)
        for voice in loaded
        for name in (voice.name, *(f"{voice.name}#{variant}" for variant in voice.variants))
    ]


def primary_language(voice: pb.Voice) -> str:
    return voice.languages[0].partition("-")[0] if voice.languages else _CLIENTS_DEFAULT_LANGUAGE


def fit_to_stand_in(voices: Sequence[pb.Voice]) -> Sequence[pb.Voice]:
    """A voice on demand stands in only if no other can, or each vendor's id would download one."""
    return [voice for voice in voices if not voice.on_demand] or voices[:1]


def _stand_in(vendor_id: str, language: str, loaded: Sequence[pb.Voice]) -> pb.Voice:
    """Chooses by rendezvous hashing, so that loading another voice moves few ids."""
    # A voice that is loaded under an id is meant for that id alone.
    shared = [voice for voice in loaded if not _VENDOR_ID.fullmatch(voice.name)] or loaded
    alike = voices_speaking(language, shared) if language else []
    alike = alike or voices_speaking(primary_language(shared[0]), shared)
    return max(
        fit_to_stand_in(alike),
        key=lambda voice: hashlib.sha256(f"{vendor_id} {voice.name}".encode()).digest(),
    )
