import numpy as np
import pytest
from scipy import special, stats
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from audit.stats.classification import auc, balanced_accuracy, bits_revealed, null_auc_deviation


def two_classes(score):
    return special.log_softmax(np.column_stack([np.zeros(len(score)), score]), axis=1)


def test_auc_with_ties_matches_scikit_learn(rng):
    truth = rng.integers(0, 2, 500)
    score = (rng.normal(size=500) + truth).round()
    assert auc(two_classes(score), truth, [0, 1]).value == pytest.approx(roc_auc_score(truth, score))


def test_several_classes_match_scikit_learn(rng):
    truth = rng.choice(4, 600, p=[0.6, 0.2, 0.15, 0.05])
    output = special.log_softmax(rng.normal(size=(600, 4)) + np.eye(4)[truth], axis=1)
    expected = roc_auc_score(truth, np.exp(output), multi_class="ovr")
    assert auc(output, truth, range(4)).value == pytest.approx(expected)
    guess = output.argmax(axis=1)
    assert balanced_accuracy(guess, truth, range(4)).value == pytest.approx(
        balanced_accuracy_score(truth, guess)
    )


def test_confident_scores_keep_their_order():
    assert auc(two_classes([40.0, 50, 60, 70]), np.array([0, 0, 1, 1]), [0, 1]).value == 1


@pytest.mark.parametrize(("shift", "rare"), [(0, 100), (1, 15), (3, 30)])
def test_the_auc_interval_covers_the_binormal_truth(rng, shift, rare):
    truth, covered = np.repeat([0, 1], [200, rare]), 0
    for _ in range(300):
        output = two_classes(rng.normal(size=len(truth)) + shift * truth)
        found = auc(output, truth, [0, 1]).estimate(truth, np.arange(len(truth)), [0, 1])
        covered += found.low <= stats.norm.cdf(shift / 2**0.5) <= found.high
    assert covered >= 0.93 * 300


@pytest.mark.parametrize("people_per_class", [1, 2, 5])
def test_the_auc_interval_covers_the_truth_with_few_people_in_each_class(rng, people_per_class):
    unit = np.arange(8 * people_per_class).repeat(10)
    truth, estimates = unit % 8, []
    for _ in range(150):
        logits = (
            rng.normal(size=(unit.max() + 1, 8))[unit] + rng.normal(0, 0.3, (len(unit), 8)) + np.eye(8)[truth]
        )
        estimates.append(
            auc(special.log_softmax(logits, axis=1), truth, range(8)).estimate(truth, unit, range(8))
        )
    expected = np.mean([found.value for found in estimates])
    assert np.mean([found.low <= expected <= found.high for found in estimates]) >= 0.93


def test_a_flawless_small_sample_is_not_certainty():
    truth = np.repeat([0, 1], 10)
    found = auc(two_classes(truth), truth, [0, 1]).estimate(truth, np.arange(20), [0, 1])
    assert found.value == 1
    assert found.low < 0.8


def test_the_null_deviation_matches_shuffling(rng):
    truth, output = np.repeat([0, 1], [80, 20]), two_classes(rng.normal(size=100))
    shuffled = [auc(output, rng.permutation(truth), [0, 1]).value for _ in range(1000)]
    assert null_auc_deviation(truth, [0, 1]) == pytest.approx(np.std(shuffled), rel=0.08)


def test_bits_match_the_binary_symmetric_channel_and_never_go_negative(rng):
    truth, unit = rng.integers(0, 2, 20_000), np.arange(20_000)
    odds = np.log(9) * (2 * (truth ^ (rng.random(20_000) < 0.1)) - 1)
    found = bits_revealed(two_classes(odds), truth, unit)
    assert found.low < 1 - stats.entropy([0.1, 0.9], base=2) < found.high
    assert bits_revealed(two_classes(-odds), truth, unit).value == 0
