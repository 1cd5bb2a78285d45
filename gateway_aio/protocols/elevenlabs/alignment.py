"""`Aligner`, which pairs a turn's audio with the times of its characters."""

from itertools import zip_longest

from gateway_aio.vendors.audio import base64_pieces
from gateway_aio.vendors.transcript import Timed, Transcript
from onset.v1 import tts_pb2 as pb

_PIECE_CHARACTERS = 1_000
"""A silent block of code may be long, and stock clients refuse a line over 128 KiB."""


class Aligner:
    """A segment's characters go with its first audio, or after its last if its end comes late."""

    def __init__(self) -> None:
        self.transcript = Transcript()
        self._unsent: list[Timed] = []

    def pieces(self, event: pb.StreamSynthesizeResponse) -> list[tuple[str, list[Timed]]]:
        """Returns audio in base64, each piece with its characters. One of the two may be empty."""
        if timed := self.transcript.timed_by(event):
            # Pipecat's clock advances to the end of the last character, so that covers the pause.
            timed[-1] = timed[-1]._replace(end_ms=self.transcript.timed_to_ms)
            self._unsent += timed
        if event.HasField("finished"):
            self._unsent += self.transcript.remainder()
        elif not (event.audio.data or event.HasField("segment_end")):
            return []
        unsent, self._unsent = self._unsent, []
        starts = range(0, len(unsent), _PIECE_CHARACTERS)
        characters = (unsent[start : start + _PIECE_CHARACTERS] for start in starts)
        pairs = zip_longest(base64_pieces(event.audio.data), characters)
        return [(audio or "", timed or []) for audio, timed in pairs]
