"""The key under which a voice's costs and cached audio are kept."""

from collections.abc import Hashable
from typing import Any

from tts_service.engines.protocol import Voice


def identity_of(voice: Voice[Any]) -> Hashable:
    """Its name is not enough: after a reload, the old voice of that name finishes its turns.

    What is kept under this key must be dropped before the voice is.
    """
    return voice.info.name, id(voice.info)
