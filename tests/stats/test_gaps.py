import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.stats.gaps import smallest_ratio, widest_gap
from audit.stats.intervals import Rate


def rates(hits, sizes):
    return [Rate(h / n, n, n) for h, n in zip(hits, sizes, strict=True)]


@pytest.mark.parametrize(
    ("truth", "sizes"),
    [([0.3] * 10, [100] * 10), ([0.1, 0.3], [40, 400]), ([0.05, 0.2, 0.22, 0.5], [30, 200, 50, 80])],
)
def test_intervals_cover_the_true_gap_even_when_it_is_zero(rng, truth, sizes):
    gaps = ratios = 0
    for _ in range(300):
        sample = rates(rng.binomial(sizes, truth), sizes)
        gap, ratio = widest_gap(sample), smallest_ratio(sample)
        gaps += gap.low <= np.ptp(truth) <= gap.high
        ratios += ratio.low <= min(truth) / max(truth) <= ratio.high
    assert min(gaps, ratios) >= 0.95 * 300


def test_a_real_gap_is_shown():
    sample = rates([200, 300], [1000, 1000])
    assert widest_gap(sample).low == pytest.approx(0.1 - 1.96 * (0.16e-3 + 0.21e-3) ** 0.5, abs=0.002)
    assert smallest_ratio(sample).high < 0.8


def test_exactly_four_fifths_is_not_rounded_under_it():
    assert (4 / 7) / (5 / 7) < 0.8
    assert smallest_ratio(rates([4, 5], [7, 7])).value == 0.8


def test_a_ratio_with_a_zero_denominator_is_undefined():
    assert smallest_ratio(rates([0, 0], [50, 50])).status == "undefined"


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(1, 50)), min_size=2, max_size=6))
def test_any_counts_give_intervals_within_zero_and_one(groups):
    sample = rates([round(share * n) for share, n in groups], [n for _, n in groups])
    for found in (widest_gap(sample), widest_gap(sample, sample[::-1]), smallest_ratio(sample)):
        assert found.status == "undefined" or 0 <= found.low < found.high <= 1
