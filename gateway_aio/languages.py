"""Finds the voices for a language, for protocols whose clients may name one and no voice."""

from collections.abc import Sequence

from onset.v1 import tts_pb2 as pb


def voices_speaking(tag: str, loaded: Sequence[pb.Voice]) -> list[pb.Voice]:
    """Returns the best matches: for the whole tag, else its language, else for any language."""
    wanted = tag.lower().replace("_", "-")

    def matching(subtags: slice) -> list[pb.Voice]:
        start = wanted.split("-")[subtags]
        return [
            voice
            for voice in loaded
            if any(own.lower().split("-")[subtags] == start for own in voice.languages)
        ]

    return matching(slice(None)) or matching(slice(1)) or [v for v in loaded if not v.languages]
