import io
import wave

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.audio.decoding import HEADERLESS, decode, strict_snr_db
from tts_service.audio.encoder import Encoder
from tts_service.audio.headers import seal_file
from tts_service.audio.rates import resolve_sample_rate
from tts_service.audio.types import Encoding
from tts_service.errors import Reason, TurnError

NATIVE = 22_050
LEAST_SNR_DB = {
    Encoding.PCM_S16LE: 60,
    Encoding.WAV: 60,
    Encoding.FLAC: 60,
    Encoding.MULAW: 33,
    Encoding.ALAW: 33,
    Encoding.MP3: 20,
    Encoding.AAC: 20,
    Encoding.OGG_OPUS: 15,
}
every_encoding = pytest.mark.parametrize("encoding", list(Encoding))
every_rate = pytest.mark.parametrize("rate", [8_000, 16_000, 24_000, 48_000])


def vowel(rate, seconds=1.0):
    """A sound that is known exactly at any rate, and never repeats, so that a shift shows."""
    time = np.arange(round(rate * seconds)) / rate
    phase = 2 * np.pi * (140 * time + 30 * time**2)
    envelope = np.clip(np.minimum(time, seconds - time) / 0.02, 0, 1)
    return (envelope * sum(0.25 / k * np.sin(k * phase) for k in range(1, 7))).astype(np.float32)


def encode_all(encoding, rate, chunks):
    encoder = Encoder(encoding, NATIVE, rate)
    return b"".join(map(encoder.encode, chunks)) + encoder.finish()


@every_encoding
@every_rate
def test_a_stream_decodes_to_the_whole_sound(encoding, rate):
    stream = encode_all(encoding, rate, np.array_split(vowel(NATIVE), 13))
    heard = decode(encoding, stream, rate)
    assert rate <= len(heard) <= rate + 2_304
    assert strict_snr_db(vowel(rate), heard) > LEAST_SNR_DB[encoding]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    # Each Ogg stream has a random serial number.
    encoding=st.sampled_from([each for each in Encoding if each is not Encoding.OGG_OPUS]),
    rate=st.sampled_from([8_000, NATIVE, 44_100]),
    cuts=st.lists(st.integers(0, 5_000), max_size=8).map(sorted),
)
def test_chunking_changes_no_byte(encoding, rate, cuts):
    loud = 3 * vowel(NATIVE, 0.25)
    assert encode_all(encoding, rate, np.split(loud, cuts)) == encode_all(encoding, rate, [loud])


@every_encoding
@every_rate
def test_playable_ms_is_what_the_bytes_so_far_decode_to(encoding, rate):
    encoder = Encoder(encoding, NATIVE, rate)
    stream = b""
    for chunk in np.array_split(vowel(NATIVE), 2):
        stream += encoder.encode(chunk)
        decoded_ms = len(decode(encoding, stream, rate)) * 1000 / rate
        assert encoder.playable_ms == pytest.approx(decoded_ms, abs=1.2)


@every_encoding
@every_rate
def test_little_is_held_back(encoding, rate):
    # MP3 and AAC look ahead by a fixed count of samples, which lasts longer at a low rate.
    look_ahead = {Encoding.MP3: 2_304, Encoding.AAC: 3_072}.get(encoding, 0)
    encoder = Encoder(encoding, NATIVE, rate)
    for chunk in np.array_split(vowel(NATIVE), 200):
        encoder.encode(chunk)
        assert encoder.written_ms - encoder.playable_ms <= max(100, look_ahead * 1000 / rate + 3)


@every_encoding
@every_rate
def test_a_flush_pushes_out_all_speech_and_the_stream_goes_on(encoding, rate):
    encoder = Encoder(encoding, NATIVE, rate)
    stream = encoder.encode(vowel(NATIVE, 0.5)) + encoder.flush()
    assert encoder.playable_ms >= 500
    assert strict_snr_db(vowel(rate, 0.5), decode(encoding, stream, rate)) > LEAST_SNR_DB[encoding]

    flushed_at = encoder.written_ms
    assert (encoder.flush(), encoder.written_ms) == (b"", flushed_at)

    stream += encoder.encode(vowel(NATIVE, 0.5)) + encoder.finish()
    assert encoder.playable_ms == encoder.written_ms == flushed_at + 500
    assert len(decode(encoding, stream, rate)) >= encoder.written_ms * rate // 1000


@every_encoding
def test_the_first_bytes_can_be_heard(encoding):
    encoder = Encoder(encoding, NATIVE, 24_000)
    first = next(filter(None, map(encoder.encode, np.array_split(vowel(NATIVE), 500))))
    assert encoder.playable_ms > 0
    assert len(decode(encoding, first, 24_000)) > 0


def seal(encoding, stream):
    seal_file(encoding, file := io.BytesIO(stream))
    return file.getvalue()


@every_encoding
@pytest.mark.parametrize("samples", [0, 1, 40])
def test_a_turn_with_next_to_no_audio_is_a_valid_stream(encoding, samples):
    encoder = Encoder(encoding, NATIVE, 24_000)
    assert encoder.flush() == b""
    stream = encoder.encode(np.zeros(samples, np.float32)) + encoder.finish()
    if encoding in HEADERLESS:
        assert len(stream) <= 3 * samples
    else:
        assert len(decode(encoding, seal(encoding, stream), 24_000)) < 2_400


def test_the_limiter_is_linear_below_the_knee_and_never_wraps():
    ramp = np.linspace(-4, 4, 8_001, dtype=np.float32)
    pcm = np.frombuffer(encode_all(Encoding.PCM_S16LE, NATIVE, [ramp]), "<i2").astype(int)
    quiet = np.abs(ramp) <= 0.9
    assert np.array_equal(pcm[quiet], np.rint(ramp[quiet] * 32_767))
    assert np.all(np.diff(pcm) >= 0)
    assert np.all(np.diff(pcm[np.abs(ramp) <= 1.1]) > 0)


def test_samples_that_are_not_numbers_are_silent():
    samples = np.array([np.nan, np.inf, -np.inf], np.float32)
    pcm = np.frombuffer(encode_all(Encoding.PCM_S16LE, NATIVE, [samples]), "<i2")
    assert pcm.tolist() == [0, 32_767, -32_767]


def test_a_sealed_wav_has_exact_sizes(tmp_path):
    stream = encode_all(Encoding.WAV, 16_000, [vowel(NATIVE)])
    sealed = seal(Encoding.WAV, stream)
    with wave.open(io.BytesIO(sealed)) as wav:
        assert (wav.getnframes(), wav.getframerate()) == (16_000, 16_000)
    assert int.from_bytes(sealed[4:8], "little") == len(sealed) - 8

    with (tmp_path / "turn.wav").open("w+b") as file:
        file.write(stream)
        seal_file(Encoding.WAV, file)
    assert (tmp_path / "turn.wav").read_bytes() == sealed


@settings(derandomize=True, deadline=None, max_examples=60)
@given(samples=st.integers(1, 120_000), level=st.sampled_from([0, 0.001, 0.3]))
def test_a_sealed_flac_knows_its_length(samples, level):
    noise = np.random.default_rng(samples).normal(0, level, samples).astype(np.float32)
    sealed = seal(Encoding.FLAC, encode_all(Encoding.FLAC, NATIVE, [noise]))
    with av.open(io.BytesIO(sealed)) as container:
        assert container.streams.audio[0].duration == samples


@pytest.mark.parametrize(
    ("encoding", "requested", "native", "rate"),
    [
        (Encoding.PCM_S16LE, 0, 22_050, 22_050),
        (Encoding.PCM_S16LE, 0, 96_000, 48_000),
        (Encoding.FLAC, 12_345, 22_050, 12_345),
        (Encoding.MULAW, 0, 22_050, 8_000),
        (Encoding.ALAW, 16_000, 22_050, 16_000),
        (Encoding.OGG_OPUS, 0, 22_050, 24_000),
        (Encoding.MP3, 0, 22_050, 22_050),
    ],
)
def test_sample_rates(encoding, requested, native, rate):
    assert resolve_sample_rate(encoding, requested, native) == rate


@pytest.mark.parametrize(
    ("encoding", "requested", "reason", "allowed"),
    [
        (Encoding.WAV, 7_999, Reason.BAD_FIELD, "8000 to 48000"),
        (Encoding.MP3, 96_000, Reason.BAD_FIELD, "8000 to 48000"),
        (Encoding.OGG_OPUS, 22_050, Reason.UNSUPPORTED_OPTION, "8000, 12000, 16000, 24000, 48000"),
    ],
)
def test_a_refused_rate_names_those_allowed(encoding, requested, reason, allowed):
    with pytest.raises(TurnError, match=allowed) as refusal:
        resolve_sample_rate(encoding, requested, NATIVE)
    assert refusal.value.reason is reason
