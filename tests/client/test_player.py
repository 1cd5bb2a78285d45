"""The player, on a recording device, fed by the real service over a bad network."""

import asyncio
import sys

import numpy as np
import pytest

import onset
from onset._jitter import FADE_MS
from tests.client import sounddevice
from tests.client.proxy import jittery_proxy
from tests.support.waiting import wait_until

TEXT = "The quick brown fox jumps over the lazy dog, and then it runs away."
OPTIONS = {"seed": 1, "sample_rate_hz": 16_000}


@pytest.fixture
def player(monkeypatch):
    monkeypatch.setitem(sys.modules, "sounddevice", sounddevice)
    sounddevice.streams.clear()
    with onset.Player() as player:
        yield player


@pytest.fixture
async def proxy(server):
    async with jittery_proxy(server.grpc) as proxy:
        yield proxy


@pytest.fixture(params=["sync", "async"])
async def start(request, player, proxy):
    """Starts to play some text, and gives the turn and a task that ends with the result."""

    def start(text, **options):
        turn = client.stream(text, **OPTIONS, **options)
        is_sync = request.param == "sync"
        playing = asyncio.to_thread(player.play, turn) if is_sync else player.play_async(turn)
        return turn, asyncio.create_task(playing)

    if request.param == "sync":
        with onset.Client(proxy.address, retries=10) as client:
            yield start
    else:
        async with onset.AsyncClient(proxy.address, retries=10) as client:
            yield start


@pytest.fixture(scope="module")
def speech(server):
    with onset.Client(server.grpc, retries=10) as client:
        return client.synthesize(TEXT, **OPTIONS)


def recording():
    return np.frombuffer(b"".join(sounddevice.streams[-1].blocks), "<i2")


def buffered_ms(player):
    return len(player._playing.buffer._pcm) // 32 if player._playing else 0


def assert_all_of(speech, played):
    """Every sound once and in order, with only the silence that the player reports."""
    heard, said = np.trim_zeros(recording()), np.trim_zeros(np.frombuffer(speech.audio, "<i2"))
    assert np.abs(heard.astype(int)).sum() == pytest.approx(np.abs(said.astype(int)).sum(), 1e-4)
    assert (len(heard) - len(said)) / 16 <= played.gap_ms + 1
    assert played.played_ms == pytest.approx(speech.audio_ms, abs=2)
    assert (played.text_heard, played.interrupted) == (TEXT, False)


async def test_everything_is_played_through_delay_and_jitter(start, speech):
    assert_all_of(speech, await start(TEXT, max_lead_ms=1500)[1])


async def test_a_stall_is_counted_as_a_gap_and_loses_nothing(start, player, proxy, speech):
    proxy.stall_after_bytes = len(speech.audio) // 3
    _, playing = start(TEXT)
    await wait_until(lambda: not proxy.flowing.is_set() and player.played_ms)
    blocks = sounddevice.streams[-1].blocks
    underrun_by = len(blocks) + speech.audio_ms // 3 // sounddevice.BLOCK_MS
    await wait_until(lambda: len(blocks) > underrun_by + 30)
    proxy.flowing.set()
    played = await playing
    assert played.gaps >= 1
    assert played.gap_ms >= 250
    assert_all_of(speech, played)


async def test_barge_in_fades_out_and_tells_what_was_heard(start, player, monkeypatch):
    monkeypatch.setattr(sounddevice, "is_held", True)
    turn, playing = start(TEXT * 10)
    await wait_until(lambda: buffered_ms(player) >= 1000)
    for _ in range(800 // sounddevice.BLOCK_MS):
        sounddevice.streams[-1].play_block()
    turn.cancel()
    sounddevice.is_held = False
    played = await playing
    player.close()
    assert (played.interrupted, played.played_ms) == (True, 800 + FADE_MS)
    assert played.text_heard.startswith("The quick")
    assert len(played.text_heard.split()) == len(turn.words_heard(played.played_ms)) < 10
    sound = np.abs(np.trim_zeros(recording()))
    assert sound[-3:].max() <= 32_768 * 4 / 320  # The end of a ramp of 320 samples.


async def test_playback_is_reported_to_the_server(start, monkeypatch):
    reports = []
    for kind in (onset.Turn, onset.AsyncTurn):
        monkeypatch.setattr(kind, "report_playback", lambda _, ms: reports.append(ms))
    played = await start("One moment, please.")[1]
    steps_ms = np.diff([0, *reports, played.played_ms])
    assert 250 <= min(steps_ms[:-1]) <= max(steps_ms) <= 250 + sounddevice.BLOCK_MS


async def test_the_device_stays_open_between_turns(start):
    for text in ("One.", "Two."):
        assert (await start(text)[1]).text_heard == text
    assert len(sounddevice.streams) == 1


async def test_a_device_that_goes_away_is_an_error(start, player, monkeypatch):
    monkeypatch.setattr(sounddevice, "is_held", True)
    turn, playing = start(TEXT * 3)
    await wait_until(lambda: buffered_ms(player))
    sounddevice.streams[-1].active = False
    with pytest.raises(onset.DeviceError, match="stopped"):
        await playing
    assert turn.cancelled


async def test_it_takes_only_pcm(start):
    with pytest.raises(ValueError, match="takes pcm_s16le, not mp3"):
        await start("Hi.", encoding="mp3")[1]


def test_a_missing_device_or_library_is_one_clear_line(player, monkeypatch, tmp_path):
    with pytest.raises(onset.DeviceError, match="no sound device matching 'usb'"):
        onset.Player("usb")
    monkeypatch.setitem(sys.modules, "sounddevice", None)
    with pytest.raises(onset.DeviceError, match="pip install sounddevice"):
        onset.Player()
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "sounddevice")
    with pytest.raises(onset.DeviceError, match="libportaudio2"):
        onset.Player()
