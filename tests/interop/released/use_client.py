"""A program that uses the `onset` client as a caller would, and fails if an answer is wrong.

Usage: use_client.py TARGET CREDENTIAL. It prints the file of the package that it imported.
"""

import asyncio
import io
import sys
import threading
import uuid
import wave

import grpc

import onset

TOKENS = ["It co", "sts $1", "2.50. Any", "thing else?"]
TEXT = "".join(TOKENS)


def of_kind(kind, events):
    return [event for event in events if isinstance(event, kind)]


def check_segments(segments):
    assert [segment.text.strip() for segment in segments] == ["It costs $12.50.", "Anything else?"]
    assert "twelve dollars" in segments[0].spoken_text
    words = [word for segment in segments for word in segment.words]
    assert len(words) == 5
    for word in words:
        assert TEXT[word.text_start : word.text_end] == word.text
        assert word.start_ms < word.end_ms <= segments[-1].end_ms


def check_turn(events):
    started, *_, finished = events
    assert (started.voice, started.encoding) == ("linda", "pcm_s16le")
    check_segments(of_kind(onset.Segment, events))
    audio = b"".join(chunk.data for chunk in of_kind(onset.Audio, events))
    assert any(audio)
    assert abs(len(audio) / 2 / started.sample_rate_hz * 1000 - finished.audio_ms) <= 1


def check_refusal(code, reason, attempt):
    refusal = None
    try:
        attempt()
    except onset.OnsetError as error:
        refusal = error.code, error.reason, error.retryable
    assert refusal == (grpc.StatusCode[code], reason, False), (refusal, reason)


def voices(client):
    linda, john = client.voices()
    assert (linda.name, john.name) == ("linda", "john")
    assert (john.engine, john.languages, john.sample_rate_hz) == ("piper", ("en-US",), 22_050)
    assert (john.has_word_timing, john.takes_ipa, john.max_steps) == (True, True, 0)


def unary(client):
    speech = client.synthesize(TEXT, voice="john", encoding="wav", sample_rate_hz=16_000)
    assert (speech.voice, speech.encoding, speech.sample_rate_hz) == ("john", "wav", 16_000)
    check_segments(speech.segments)
    with wave.open(io.BytesIO(speech.audio)) as file:
        frames = len(file.readframes(len(speech.audio))) / 2  # The gateway's header has no length.
        assert abs(frames / file.getframerate() * 1000 - speech.audio_ms) <= 1


def streamed_tokens(client):
    check_turn(list(client.stream(iter(TOKENS), idle_flush_ms=0)))


def options(client):
    turn = client.stream(
        "<speak>SQL</speak>",
        language="en-US",
        encoding="mulaw",
        speed=1.5,
        seed=1,
        variation=0.5,
        text_format="ssml",
        priority="batch",
        max_lead_ms=60_000,
        ordering=onset.Ordering(uuid.uuid4().hex, 0),
        idle_flush_ms=0,
        sentence_pause_ms=100,
        pronunciations=[onset.Pronunciation("SQL", "sequel"), onset.Pronunciation("a", ipa="eɪ")],
        start_delay_ms=100,
    )
    started, segment, *_, finished = turn
    assert (started.encoding, started.sample_rate_hz) == ("mulaw", 8_000)
    assert "sequel" in segment.spoken_text
    assert isinstance(finished, onset.Finished)


def flush(client):
    """The text goes on only after the flush is answered, so nothing else can have caused that."""
    answered = threading.Event()

    def tokens():
        yield from ("One moment", onset.FLUSH)
        answered.wait()
        yield " Done."

    turn, events = client.stream(tokens(), idle_flush_ms=0), []
    for event in turn:
        events.append(event)
        if isinstance(event, onset.Flushed):
            assert event.text_end == len("One moment")
            assert turn.text_heard(event.audio_ms) == "One moment"
            turn.report_playback(event.audio_ms)
            answered.set()
    assert isinstance(events[-1], onset.Finished)
    assert turn.text_heard(events[-1].audio_ms) == "One moment Done."


def cancel(client):
    turn = client.stream(TEXT * 20, max_lead_ms=500)
    for event in turn:
        if isinstance(event, onset.Audio):
            turn.cancel()
    assert turn.cancelled


def errors(client):
    for code, reason, text, config in [
        ("NOT_FOUND", "UNKNOWN_VOICE", "Hi.", {"voice": "nobody"}),
        ("INVALID_ARGUMENT", "BAD_FIELD", "Hi.", {"speed": 9}),
        ("INVALID_ARGUMENT", "UNSUPPORTED_OPTION", "Hi.", {"steps": 8}),
        ("INVALID_ARGUMENT", "BAD_SSML", "<speak></p>", {"text_format": "ssml"}),
        ("INVALID_ARGUMENT", "OVER_LIMIT", "a " * 50_001, {}),
    ]:
        check_refusal(code, reason, lambda t=text, c=config: client.synthesize(t, **c))
        check_refusal(code, reason, lambda t=text, c=config: list(client.stream(t, **c)))
    first = onset.Ordering(uuid.uuid4().hex, 0)
    client.synthesize("Hi.", ordering=first)
    check_refusal(
        "ALREADY_EXISTS", "INDEX_REPEATED", lambda: client.synthesize("Hi.", ordering=first)
    )


async def with_asyncio(target, credential):
    async def tokens():
        for token in (*TOKENS, onset.FLUSH):
            yield token

    async with onset.AsyncClient(target, api_key=credential) as client:
        assert [voice.name for voice in await client.voices()] == ["linda", "john"]
        check_segments((await client.synthesize(TEXT)).segments)
        events = [event async for event in client.stream(tokens(), idle_flush_ms=0)]
        check_turn(events)
        assert [flushed.text_end for flushed in of_kind(onset.Flushed, events)] == [len(TEXT)]
        [error] = await asyncio.gather(client.synthesize("Hi.", speed=9), return_exceptions=True)
        assert error.reason == "BAD_FIELD"


def main(target, credential):
    with onset.Client(target, api_key=credential) as client:
        for use in (voices, unary, streamed_tokens, options, flush, cancel, errors):
            use(client)
    for wrong in (None, "a-secret-that-is-not-known"):
        with onset.Client(target, api_key=wrong) as stranger:
            check_refusal("UNAUTHENTICATED", "BAD_KEY", stranger.voices)
            check_refusal("UNAUTHENTICATED", "BAD_KEY", lambda c=stranger: list(c.stream("Hi.")))
    asyncio.run(with_asyncio(target, credential))
    print(onset.__file__)


if __name__ == "__main__":
    main(*sys.argv[1:])
