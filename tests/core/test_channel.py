import numpy as np
import pytest
from scipy import stats

from audit import GaussianChannel
from audit.core.randomness import standard_normal


def test_a_release_has_the_stated_mean_and_noise(rng):
    channel = GaussianChannel(np.array([True, True, False]), np.array([2.0, 0, 9]), np.array([1.0, 0, 7]))
    x = np.tile(np.float32([10, 20, 30]), (20_000, 1))
    z = channel.release(x, rng)
    assert z.mean(axis=0) == pytest.approx([11, 20, 7], abs=0.05)
    assert z.std(axis=0) == pytest.approx([2, 0, 0], abs=0.05)
    assert not np.array_equal(z, channel.release(x, rng))


def test_no_bit_of_a_suppressed_feature_reaches_the_release(rng):
    channel = GaussianChannel(np.array([False, False]), np.ones(2), np.zeros(2))
    z = channel.release(rng.normal(size=(100, 2)).astype(np.float32), rng)
    assert z.tobytes() == bytes(z.nbytes)  # not even the sign of a zero


def test_a_mask_of_zeros_and_ones_is_a_mask(rng):
    channel = GaussianChannel(np.array([1, 0, 1]), np.zeros(3), np.zeros(3))
    assert channel.release(np.float32([[4, 5, 6]]), rng).tolist() == [[4, 0, 6]]


def test_the_noise_is_standard_normal_and_its_halves_are_independent(rng):
    noise = standard_normal((1_000_001,), rng)
    assert stats.kstest(noise, "norm").pvalue > 0.01
    assert np.mean(np.abs(noise) > 3.5) == pytest.approx(2 * stats.norm.sf(3.5), rel=0.15)
    assert abs(np.corrcoef(noise[:500_000] ** 2, noise[500_001:] ** 2)[0, 1]) < 0.005


def test_a_gain_multiplies_the_input_and_its_noise(rng):
    channel = GaussianChannel(
        np.array([1, 0, 1]), np.array([2.0, 0, 0]), np.array([1.0, 7, 0]), np.array([0.5, 9, 3])
    )
    z = channel.release(np.full((50_000, 3), 4, np.float32), rng)
    assert z.mean(axis=0) == pytest.approx([3, 7, 12], abs=0.02)
    assert z.std(axis=0) == pytest.approx([1, 0, 0], abs=0.02)
