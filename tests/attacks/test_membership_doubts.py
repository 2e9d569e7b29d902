"""Mistakes that make a leaking model look tight. Each is named, and keeps a rule from passing."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

import audit
from audit.attacks.membership.candidates import Candidates
from audit.attacks.membership.controls import Controls
from audit.attacks.membership.doubts import check_direction, no_shadows
from audit.core.measurement import Estimate
from audit.core.rows import Rows
from audit.stats.best import best_scores
from audit.stats.classification import null_auc_deviation

FIRST, SECOND, THIRD = np.arange(1800).reshape(3, -1)
HALF_OF_FIRST = np.append(FIRST[:300], THIRD[:300])
FOREST = RandomForestClassifier(15, random_state=0)


@pytest.fixture(scope="module")
def rows():
    """A quarter of the labels are wrong, so a model that gets its training rows right has memorised them."""
    rng = np.random.default_rng(3)
    x = rng.normal(size=(1800, 12))
    return x, ((x[:, 0] > 0) ^ (rng.random(1800) < 0.25)).astype(int)


@pytest.fixture
def audited(rows):
    """Audits a model with `FIRST` given as its training rows, and `SECOND` as the holdout."""
    x, y = rows

    def run(model, trained_on=FIRST, shadows=4, as_function=False, **options):
        fitted = clone(model).fit(x[trained_on], y[trained_on])
        return audit.run(
            data={"x": x[FIRST], "y": y[FIRST]},
            holdout={"x": x[SECOND], "y": y[SECOND]},
            target="y",
            model=fitted.predict_proba if as_function else fitted,
            attack=f"membership:shadows={shadows}",
            **options,
        )

    return run


@pytest.fixture
def judged(tmp_path):
    """The rule that the membership AUC is at most 0.99, which every figure here meets."""

    def judge(result, accept=()):
        policy = tmp_path / "policy.toml"
        policy.write_text(
            f'schema = 1\n[[rule]]\nmeasurement = "membership.auc"\nmax = 0.99\naccept = {list(accept)}\n'
        )
        return audit.check(result, policy=policy).policy.rules[0]

    return judge


@pytest.fixture
def only_doubt(judged):
    """The attack's one doubt, which alone stands between the rule and a pass."""

    def check(result, name, *, beside=()):
        doubts = {n.name: n for n in result.doubts_on(result.select("membership.auc", method="best")[0])}
        assert doubts.keys() - set(beside) == {name}
        rule = judged(result)
        assert (rule.verdict, rule.blocks) == ("inconclusive", True)
        assert judged(result, accept=doubts).verdict == "pass"
        return doubts[name]

    return check


def booster():
    return pytest.importorskip("xgboost").XGBClassifier(n_estimators=30, n_jobs=1)


def trainer_of(model):
    return lambda x, y: clone(model).fit(x, y)


def test_a_model_given_with_its_own_rows_raises_no_doubt(audited, judged):
    result = audited(FOREST)
    assert (result.notices, judged(result).verdict) == ([], "pass")


def test_without_a_trainer_the_leak_of_a_booster_is_a_floor(audited, only_doubt):
    assert "--trainer" in only_doubt(audited(booster(), as_function=True), "no-shadows").remedy


def test_without_shadows_a_model_that_shows_no_leak_can_pass(audited, judged):
    result = audited(LogisticRegression(), shadows=0)
    assert [(notice.name, notice.figures) for notice in result.notices] == [("no-shadows", [])]
    assert judged(result).verdict == "pass"


@pytest.mark.parametrize("sign", ["auc", "tpr", "gap", None])
def test_any_one_sign_of_a_leak_makes_the_figure_a_floor(sign):
    def figure(name, chance):
        value = chance + 0.02 * (name == sign)
        return Estimate(value=value, low=value - 0.005, high=value + 0.005, n=10_000)

    found = [
        figure("auc", 0.5).named("membership.auc", method="best"),
        figure("tpr", 0.01).named("membership.tpr", method="best", fpr="0.01"),
    ]
    assert bool(no_shadows("", "", found, figure("gap", 0.5)).figures) == bool(sign)


@pytest.mark.parametrize(
    ("trained_on", "shadows", "words"),
    [
        (THIRD, 2, "does not seem to be what the model was trained on"),
        (HALF_OF_FIRST, 4, "only partly"),
        (np.append(FIRST, SECOND), 4, "seen --holdout too"),
    ],
)
def test_rows_that_are_not_the_forests_are_named(audited, only_doubt, trained_on, shadows, words):
    notice = only_doubt(audited(FOREST, trained_on, shadows), "not-training-rows")
    assert words in notice.cause
    assert "shadow" not in str(notice)


def test_rows_that_are_not_the_boosters_are_named(audited, only_doubt):
    result = audited(booster(), HALF_OF_FIRST, as_function=True, trainer=trainer_of(booster()))
    only_doubt(result, "not-training-rows")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_rows_that_are_not_the_networks_are_named(audited, only_doubt):
    network = MLPClassifier(32, learning_rate_init=0.02, max_iter=30, random_state=0)
    only_doubt(audited(network, THIRD), "not-training-rows")


@pytest.mark.parametrize("shadows", [0, 4])
def test_swapped_files_are_named_and_the_shadows_are_not_blamed(audited, only_doubt, shadows):
    notice = only_doubt(audited(FOREST, SECOND, shadows), "reversed-scores", beside=["swapped-rows"])
    assert "--data and --holdout are swapped" in notice.cause


@pytest.mark.parametrize(
    ("best", "base", "is_doubted"),
    [(0.48, 0.42, True), (0.55, 0.42, True), (0.8, 0.42, False), (0.5, 0.49, False)],
)
def test_any_method_that_is_reversed_beyond_the_best_is_a_doubt(best, base, is_doubted):
    found = [
        Estimate(value=auc, low=auc - 0.02, high=auc + 0.02, n=3000).named("membership.auc", method=method)
        for method, auc in {"best": best, "loss": 0.49, "base": base}.items()
    ]
    assert [own.name for own in check_direction(found, "loss")] == ["reversed-scores"] * is_doubted


@pytest.mark.parametrize(
    ("leaf", "shadows_leaf", "words"), [(5, 1, "of training rows"), (5, 60, "memorise less")]
)
def test_a_trainer_that_memorises_otherwise_is_named(audited, only_doubt, leaf, shadows_leaf, words):
    model, shadow = (clone(FOREST).set_params(min_samples_leaf=size) for size in (leaf, shadows_leaf))
    notice = only_doubt(audited(model, trainer=trainer_of(shadow)), "unlike-shadows")
    assert words in notice.cause


def test_twins_that_are_left_out_cast_no_doubt(rows, judged):
    x, y = rows
    data, holdout = ({"x": x[part], "y": y[part]} for part in (FIRST, np.append(SECOND[60:], FIRST[:60])))
    result = audit.run(data=data, holdout=holdout, target="y", model="linear", attack="membership:shadows=2")
    assert [(notice.name, notice.figures) for notice in result.notices] == [("twin-rows", [])]
    assert judged(result).verdict == "pass"


def shuffle_control(choose, seed):
    """The controls after an attack with six unrelated methods, of which only one sees the signal."""
    rng, unit = np.random.default_rng(seed), np.arange(400)
    rows = Rows(np.zeros((400, 1)), 0 * unit, {}, unit, unit)
    controls, own = Controls(Candidates(rows, unit % 2 == 0, rows[:0], 0)), rng.normal(size=(6, 400))
    controls.check_attack(
        lambda signal: {str(i): score for i, score in enumerate([signal, *own[1:]])}, choose, own[0], rng
    )
    return controls


def cross_fitted(scores, member):
    return best_scores(scores, member, np.arange(400), np.split(np.arange(400), 5))[0]


def test_the_error_that_choosing_a_method_adds_does_not_fail_the_shuffle_control():
    controls = shuffle_control(cross_fitted, 423)
    deviations = (controls.figures["permuted"].value - 0.5) / null_auc_deviation(np.arange(400) % 2, [1])
    assert abs(deviations) > 3.7  # too far for a score that was fixed beforehand
    assert controls.failures == []


def test_an_attack_that_peeks_at_the_memberships_fails_the_shuffle_control():
    controls = shuffle_control(lambda scores, member: cross_fitted(scores, member) + 0.2 * member, 0)
    assert ["shuffled memberships" in failure for failure in controls.failures] == [True]
