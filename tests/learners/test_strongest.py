import numpy as np
import pytest
from scipy import special, stats

from audit.data.kinds.kind import FLAT_ATTACKERS
from audit.learners.problem import Problem, Scaler
from audit.learners.strongest import calibrated, learners_for, strongest
from audit.stats.classification import auc, bits_revealed


def problem_of(x, labels, attackers=FLAT_ATTACKERS):
    """Half of the rows to learn from and a quarter to validate on; the rest come back for scoring."""
    a, b, x = len(x) // 2, len(x) * 3 // 4, x.astype(np.float32)
    return (
        Problem(lambda index: x[index], labels[:a], x[a:b], labels[a:b], 2, False, attackers),
        x[b:],
        labels[b:],
    )


@pytest.mark.parametrize("name", ["linear", "boosting", "mlp", "cnn"])
def test_each_learner_finds_a_planted_leak_by_itself(rng, name):
    labels, x = rng.integers(0, 2, 1200), rng.normal(size=(1200, 1, 8, 8))
    x[:, 0, 2:4, 2:4] += 2 * labels[:, None, None]
    problem, rest, truth = problem_of(x, labels, attackers=("linear", "mlp", "cnn"))
    assert auc(learners_for(problem)[name](problem, rng)(rest), truth, [0, 1]).value > 0.97


@pytest.mark.parametrize("columns", [2, 300])
@pytest.mark.parametrize("binary", [True, False])
def test_an_xor_is_found_among_many_columns(rng, columns, binary):
    x = rng.normal(size=(2000, columns))
    problem, rest, truth = problem_of(x > 0 if binary else x, ((x[:, 0] > 0) ^ (x[:, -1] > 0)).astype(int))
    assert auc(strongest(problem, rng).classify(rest), truth, [0, 1]).value > 0.97


def test_one_revealing_column_among_511_of_noise_is_found_at_any_scale(rng):
    labels, x = rng.integers(0, 2, 2400), rng.normal(size=(2400, 512))
    x[:, 77] = 1e-6 * (x[:, 77] + 2 * labels)
    problem, rest, truth = problem_of(x, labels)
    found = auc(strongest(problem, rng).classify(rest), truth, [0, 1]).value
    assert found == pytest.approx(stats.norm.cdf(2 / 2**0.5), abs=0.03)


def test_calibration_recovers_the_bits_of_an_overconfident_classifier(rng):
    labels = rng.integers(0, 2, 20_000)
    problem, rest, truth = problem_of((labels ^ (rng.random(20_000) < 0.1))[:, None], labels)

    def boastful(x):
        return special.log_softmax(30 * np.hstack([1 - x, x]), axis=1)

    bits = bits_revealed(calibrated("", boastful, problem).classify(rest), truth, np.arange(len(rest)))
    assert bits.low < 1 - stats.entropy([0.1, 0.9], base=2) < bits.high


def test_a_better_rival_wins(rng):
    x = rng.random((1200, 1))

    def oracle(seen):
        return np.log(np.where(np.arange(2) == (seen * 1000).astype(int) % 2, 0.9, 0.1))

    problem, *_ = problem_of(x, oracle(x.astype(np.float32)).argmax(axis=1))
    assert strongest(problem, rng, rivals={"oracle": oracle}).learner == "oracle"


def test_the_scaler_standardises_what_varies_however_far_it_lies_from_zero(rng):
    x = (rng.normal(size=(30_000, 5)) * [1, 0, 1e-6, 1, 3] + [0, 7, 0, 1e5, 0]).astype(np.float32)
    scaler = Scaler(x, ignored=(4,))
    assert scaler.varying.tolist() == [0, 2, 3]
    assert scaler.deviation == pytest.approx(x.std(axis=0, dtype=float) * [1, 0, 1, 1, 0], rel=1e-6)
