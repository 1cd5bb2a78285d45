import numpy as np
import pytest

from tts_service.engines.vits.segment import pooled_noise, seeded_noise


@pytest.mark.parametrize("channels", [2, 192])
def test_pooled_noise_is_standard_normal_and_uncorrelated(channels):
    noise = pooled_noise(2**20 // channels, channels)
    assert (noise.dtype, noise.shape[1]) == (np.float32, channels)
    assert noise.mean() == pytest.approx(0, abs=0.03)
    assert noise.std() == pytest.approx(1, abs=0.03)
    assert (noise**4).mean() == pytest.approx(3, abs=0.3)
    assert (noise[1:] * noise[:-1]).mean() == pytest.approx(0, abs=0.03)
    assert (noise[:, 1:] * noise[:, :-1]).mean() == pytest.approx(0, abs=0.03)


def test_pooled_noise_can_be_changed_in_place():
    pooled_noise(1, 2**16)[:] = 0
    assert pooled_noise(100, 192).any()


def test_a_seed_gives_the_noise_that_it_gave_in_earlier_releases():
    released = np.random.default_rng([7, 2**100]).standard_normal((5, 3), np.float32)
    draw = seeded_noise(7, 2**100)
    assert np.array_equal(np.concatenate([draw(2, 3), draw(3, 3)]), released)
