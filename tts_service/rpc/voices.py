"""Finds the voice and the variant that a request names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from tts_service.engines.blends import parse_blend, write_blend
from tts_service.engines.protocol import Voice, VoiceInfo
from tts_service.errors import Reason, TurnError
from tts_service.rpc.keys import Key

_MOST_NAMES_LISTED = 20


class Offer(Protocol):
    """A voice that a request may name. It need not be loaded yet."""

    @property
    def info(self) -> VoiceInfo:
        """As the catalogue has it, until it has been loaded."""

    @property
    def is_on_demand(self) -> bool: ...

    def hold(self) -> None:
        """Keeps the voice from being unloaded, until `release`."""

    def release(self) -> None: ...

    async def loaded(self) -> Voice[Any]:
        """The voice, for a caller that holds it. Raises TurnError if it cannot be loaded."""


def find_voice(requested: str, voices: Mapping[str, Offer], caller: Key) -> tuple[Offer, str]:
    """`requested` is NAME, NAME#VARIANT, or only the variant if that is one voice's blend."""
    name, _, variant = requested.partition("#")
    name = name or next(iter(voices or caller.voices))
    if name == requested and name not in voices and (owner := _owner(name, voices.values())):
        name, variant = owner, requested
    # Before the look-up, so that the answer does not tell which other voices are loaded.
    if caller.voices and name not in caller.voices:
        message = f"this key may not use voice {name!r}; it may use {listed(caller.voices)}"
        raise TurnError(Reason.VOICE_FORBIDDEN, message)
    voice = voices.get(name)
    if voice is None:
        known = f"the loaded ones are {listed(list(voices))}" if voices else "nor is any of yours"
        raise TurnError(Reason.UNKNOWN_VOICE, f"voice {name!r} is not loaded; {known}")
    return voice, _variant(variant, voice.info)


def listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMES_LISTED
    return ", ".join(names[:_MOST_NAMES_LISTED]) + (f" and {more} more" if more > 0 else "")


def _owner(blend: str, voices: Iterable[Offer]) -> str:
    """The voice that has the most of these speakers, if any. What is wrong is found later."""
    speakers, infos = {blend, *re.split(r"[\s+()]", blend)}, (voice.info for voice in voices)
    counts = {i.name: len(speakers.intersection(i.variants)) for i in infos if i.takes_blends}
    owners = [name for name, count in counts.items() if count == max(1, *counts.values())]
    if len(owners) > 1:
        message = f"{listed(owners)} all have {blend!r}; name one, as in {owners[0]}#{blend}"
        raise TurnError(Reason.UNKNOWN_VOICE, message)
    return owners[0] if owners else ""


def _variant(variant: str, info: VoiceInfo) -> str:
    variants = info.variants
    if not variant or variant in variants:
        return variant
    # Speaker names can look like numbers, so a number is a position only if it is no name.
    if variant.isdecimal() and int(variant) < len(variants):
        return variants[int(variant)]
    try:
        shares = parse_blend(variant) if info.takes_blends else {variant: 1.0}
    except ValueError as error:
        raise TurnError(Reason.UNKNOWN_VOICE, str(error)) from error
    if unknown := next((speaker for speaker in shares if speaker not in variants), ""):
        known = f"its variants are {listed(variants)}" if variants else "it has none"
        raise TurnError(Reason.UNKNOWN_VOICE, f"{info.name} has no variant {unknown!r}; {known}")
    return write_blend(shares)
