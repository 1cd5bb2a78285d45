from types import SimpleNamespace

import pytest

from tts_service.engines.protocol import VoiceInfo
from tts_service.errors import Reason, TurnError
from tts_service.rpc.keys import Key
from tts_service.rpc.voices import find_voice


def voice(name, *variants, takes_blends=True):
    info = VoiceInfo(name, "any", 24_000, (), variants, takes_blends=takes_blends)
    return SimpleNamespace(info=info)


LOADED = [
    voice("piper", "p1", "p2", takes_blends=False),
    voice("kokoro", "af_bella", "af_sky", "bf_emma"),
    voice("uk", "bf_emma"),
    voice("es", "ef_dora", "ef_my voice (2)"),
]


def find(requested, *allowed):
    key = Key("someone", b"", voices=allowed)
    found, variant = find_voice(requested, key.usable({v.info.name: v for v in LOADED}), key)
    return f"{found.info.name}#{variant}"


@pytest.mark.parametrize(
    ("requested", "found"),
    [
        ("kokoro#af_bella(2)+af_sky(1)", "kokoro#af_bella(0.666667)+af_sky(0.333333)"),
        ("kokoro#af_bella(.5) + af_sky(0.25)", "kokoro#af_bella(0.666667)+af_sky(0.333333)"),
        ("af_bella+af_sky+af_bella", "kokoro#af_bella(0.666667)+af_sky(0.333333)"),
        ("af_sky af_bella", "kokoro#af_sky(0.500000)+af_bella(0.500000)"),
        ("af_sky(999999999)+af_bella", "kokoro#af_sky(1.000000)+af_bella(0.000001)"),
        ("af_sky(3)", "kokoro#af_sky"),
        ("ef_dora", "es#ef_dora"),
        ("ef_my voice (2)", "es#ef_my voice (2)"),
        ("bf_emma+af_sky", "kokoro#bf_emma(0.500000)+af_sky(0.500000)"),
        ("kokoro#1", "kokoro#af_sky"),
    ],
)
def test_a_speaker_or_a_blend_finds_its_voice(requested, found):
    assert find(requested) == found


@pytest.mark.parametrize(
    ("requested", "cause"),
    [
        *(
            (f"af_sky({weight})+af_bella", "not a number above zero")
            for weight in ("0", "-1", "nan", "", "1e999")
        ),
        *(
            (blend, "neither a speaker nor a blend")
            for blend in ("af_sky+", "af_sky(2", "kokoro#+af_sky")
        ),
        ("af_sky+af_skye", "kokoro has no variant 'af_skye'; its variants are af_bella,"),
        ("af_skye+af_sky", "kokoro has no variant 'af_skye'"),
        ("kokoro#af_sky+ef_dora", "kokoro has no variant 'ef_dora'"),
        ("bf_emma", "kokoro, uk all have 'bf_emma'; name one, as in kokoro#bf_emma"),
        ("piper#p1+p2", "piper has no variant 'p1+p2'"),
        ("p1", "voice 'p1' is not loaded"),
    ],
)
def test_a_bad_blend_is_explained(requested, cause):
    with pytest.raises(TurnError) as caught:
        find(requested)
    assert caught.value.reason is Reason.UNKNOWN_VOICE
    assert cause in str(caught.value)


def test_a_bare_speaker_is_sought_only_among_the_keys_voices():
    assert find("bf_emma", "uk") == "uk#bf_emma"
    with pytest.raises(TurnError) as caught:
        find("af_sky", "uk")
    assert caught.value.reason is Reason.VOICE_FORBIDDEN
    assert "kokoro" not in str(caught.value)
