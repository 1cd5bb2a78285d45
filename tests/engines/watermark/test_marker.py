"""The filter, against Perth's own embedder and detector."""

import numpy as np
import pytest
import torch

from benchmarks import perth_judge
from tests.engines.watermark.recordings import RATE, marked, resampled
from tts_service.engines.watermark import perth
from tts_service.engines.watermark.marker import Marker, _gains, mark_filter


def test_the_embedders_gains_on_real_speech_stay_near_the_one_curve(speech):
    network = perth_judge.watermarker().perth_net
    levels, _ = network.ap.signal_to_magphase(resampled(speech, perth.SAMPLE_RATE))
    added = (network.encoder(levels[None])[0][0] - levels)[: perth.BINS, 15:-15].numpy().T
    curve_db = 20 * np.log10(_gains())
    assert curve_db.std() > 1.5
    assert np.sqrt(np.mean((added * perth.RANGE_DB - curve_db) ** 2)) < 0.1


def test_it_changes_the_spectrum_as_perths_embedder_does(speech):
    def power(samples):
        window = torch.hann_window(8192)
        spectra = torch.stft(torch.tensor(samples), 8192, window=window, return_complex=True)
        return spectra.abs().square().mean(1).numpy()[20:2000]  # From 80 Hz to 8 kHz.

    plain = resampled(speech, perth.SAMPLE_RATE)
    theirs = power(perth_judge.watermarker().apply_watermark(plain, perth.SAMPLE_RATE))
    ours = power(marked(plain, perth.SAMPLE_RATE))
    assert np.std(10 * np.log10(theirs / power(plain))) > 0.5
    assert np.std(10 * np.log10(theirs / ours)) < 0.1


@pytest.mark.parametrize("rate", [8_000, 11_025, 16_000, 24_000, 44_100, 48_000])
def test_perth_finds_it_at_any_rate(speech, rate):
    plain = resampled(speech[: 2 * RATE], rate)
    assert perth_judge.score(marked(plain, rate), rate) > 0.9
    assert perth_judge.score(plain, rate) < 0.3


def test_chunks_leave_whole_and_join_to_one_pass(speech):
    cuts = np.sort([0, 0, 1, 2, 700, *np.random.default_rng(0).integers(len(speech), size=40)])
    chunks, marker = np.split(speech, cuts), Marker(mark_filter(RATE))
    pushed = list(map(marker.push, chunks))
    assert [(len(each), each.dtype) for each in pushed] == [(len(c), np.float32) for c in chunks]
    assert np.abs(np.concatenate(pushed) - marked(speech)).max() < 1e-6


def test_no_sample_moves_and_silence_stays_silent():
    click = np.zeros(RATE, np.float32)
    click[5_000] = 1
    heard = marked(click)
    assert heard[5_000] == pytest.approx(1, abs=0.02)
    assert np.abs(heard[:5_000]).max() < 1e-6
    assert not marked(0 * click).any()
