"""Shows how text would be said: a turn's own checks and front end, with no voice behind them."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, BinaryIO

from gateway_aio import GatewayLimits, json_codec
from gateway_aio.errors import error_json
from onset.errors import OnsetError
from onset.v1 import tts_pb2 as pb
from tts_service.engines.protocol import VoiceInfo
from tts_service.errors import Reason, TurnError
from tts_service.limits import Limits
from tts_service.pipeline.events import Segment, TimedPhoneme, TimedWord
from tts_service.pipeline.text_buffer import TextBuffer
from tts_service.rpc import requests, responses
from tts_service.rpc.keys import ANYONE
from tts_service.text.language import subtags
from tts_service.text.lexicon import PronunciationIndex
from tts_service.text.types import TextFormat, TextSegment

if TYPE_CHECKING:
    from tts_service.engines.common.phonemes.transcribers import Transcriber

_ANY_VOICE = VoiceInfo(
    "any", "none", 24_000, (), takes_ipa=True, has_phoneme_timing=True, max_steps=64
)
"""Takes every option that some voice does."""
_PIPER_LANGUAGE = re.compile(r"[a-z]{2,3}_[A-Z]{2}(?=-)")


@dataclass(frozen=True, slots=True)
class Preview:
    limits: Limits
    gateway_limits: GatewayLimits
    pronunciations: PronunciationIndex
    defaults: pb.SynthesisConfig
    """For the fields that a request leaves out."""

    def of_text(self, text: str) -> Iterator[pb.Segment]:
        """The segments of a streamed turn. Raises TurnError."""
        return self._segments(text, self.defaults)

    def of_lines(self, lines: BinaryIO) -> Iterator[str]:
        """One line of JSON for each line, which is a `SynthesizeRequest`."""
        most = self.gateway_limits.body_bytes
        while line := lines.readline(most + 1):
            try:
                if len(line.removesuffix(b"\n")) > most:
                    while line and not line.endswith(b"\n"):
                        line = lines.readline(most)
                    raise TurnError(Reason.OVER_LIMIT, f"the line is longer than {most:,} bytes")
                answer = {"segments": list(map(json_codec.to_json, self._of_json(line)))}
            except TurnError as error:
                answer = error_json(OnsetError.of(error.reason, str(error)))
            except OnsetError as error:
                answer = error_json(error)
            yield json.dumps(answer)

    def _of_json(self, line: bytes) -> Iterator[pb.Segment]:
        fields = json_codec.parse_object(line)
        request = json_codec.to_message(fields, pb.SynthesizeRequest, self.gateway_limits)
        requests.check_unary(request, self.limits)
        message = pb.SynthesisConfig()
        message.MergeFrom(self.defaults)
        message.MergeFrom(request.config)
        return self._segments(request.text, message)

    def _segments(self, text: str, message: pb.SynthesisConfig) -> Iterator[pb.Segment]:
        config = requests.read_options(
            message, _ANY_VOICE, "", ANYONE, self.limits, self.pronunciations
        )
        if not config.language and (named := _PIPER_LANGUAGE.match(message.voice)):
            config = replace(config, language=named[0].replace("_", "-"))
        transcriber = _transcriber(config.language or "en-US") if config.phonemes else None
        buffer = TextBuffer(config, self.limits, by_clause=False, now=0.0)
        buffer.write(text, now=0.0)
        buffer.end()
        index = 0
        while not buffer.is_drained:
            if isinstance(item := buffer.read(now=0.0, ahead_s=math.inf), TextSegment):
                phonemes = _phonemes(item, transcriber) if transcriber else [()] * len(item.words)
                words = zip(item.words, phonemes, strict=True)
                timed = tuple(TimedWord(word, 0, 0, own) for word, own in words)
                yield responses.segment_message(Segment(index, item, 0, 0, 0, timed))
                index += 1


def default_config(language: str, text_format: TextFormat, phonemes: bool) -> pb.SynthesisConfig:
    value = pb.TextFormat.Value(f"TEXT_FORMAT_{text_format.name}")
    return pb.SynthesisConfig(language=language, text_format=value, phonemes=phonemes)


@lru_cache(maxsize=16)
def _transcriber(language: str) -> "Transcriber":
    # Slow to import.
    from tts_service.engines.common.phonemes import espeak
    from tts_service.engines.common.phonemes.transcribers import EspeakTranscriber

    parts = subtags(language)
    for voice in ("-".join(parts[:2]), parts[0]):
        if espeak.has_voice(voice):
            return EspeakTranscriber(voice)
    raise TurnError(Reason.UNSUPPORTED_OPTION, f"espeak has no phonemes for {language!r}")


def _phonemes(
    segment: TextSegment, transcriber: "Transcriber"
) -> Sequence[tuple[TimedPhoneme, ...]]:
    """Each word's phonemes, as a voice that reads espeak's would be given them."""
    from tts_service.engines.common.phonemes.timing import split_phonemes

    transcript = transcriber.transcribe([word.spoken_word for word in segment.words])
    return [
        tuple(TimedPhoneme(ipa, 0, 0) for ipa in split_phonemes(transcript.symbols[start:end]))
        for start, end in transcript.spans
    ]
