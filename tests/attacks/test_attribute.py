import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn.metrics import roc_auc_score

import audit
from audit.attacks.attribute import AttributeAttack, controls, inference
from audit.learners.strongest import LEARNERS

RETRAINED = {"observes": "release", "adversary": "retrained", "role": "subject"}


def attack(data, private, target="approved", model="linear", **options):
    return audit.run(data=data, target=target, private=private, model=model, attack="attribute", **options)


def one(result, name="attribute.auc", **labels):
    (found,) = result.select(name, **(RETRAINED | labels))
    return found


def test_an_independent_attribute_gives_an_interval_around_chance(loans):
    result = attack(loans, "coin", ignore="coin")
    assert one(result).low < 0.5 < one(result).high
    assert one(result, "attribute.bits").low == 0


def test_a_dropped_attribute_is_read_from_its_proxy_as_well_as_bayes_rule_can(loans, evaluation_rows):
    result, rows = attack(loans, "sex", defense="drop", references=False), loans.iloc[evaluation_rows]
    assert one(result).value == pytest.approx(roc_auc_score(rows.sex, rows.height), abs=0.005)
    best = np.mean((rows.height > 171) == (rows.sex == "male"))
    assert one(result, "attribute.accuracy").value == pytest.approx(best, abs=0.015)


def test_an_attribute_hidden_as_the_xor_of_two_columns_is_found(loans):
    table = loans.assign(secret=(loans.coin == "heads") ^ (loans.sex == "male"))
    assert one(attack(table, "secret", ignore="secret")).low > 0.98


def test_the_retrained_adversary_sees_what_a_frozen_one_misses(loans):
    class Shift(audit.Defense):
        name = "shift"

        def fit(self, model, space, rows, rng):
            offset = 50.0 * (np.array(space.features) == "height")
            return audit.GaussianChannel(np.ones(space.size, bool), np.zeros(space.size), offset)

    result = attack(loans, "sex", ignore="sex", defense=Shift(), references=False)
    assert one(result, "attribute.accuracy", adversary="frozen").high < 0.6
    assert one(result, "attribute.accuracy").low > 0.78


def test_the_label_reference_matches_its_closed_form(loans, rng):
    table = loans.assign(echo=(loans.approved == "yes") ^ (rng.random(3000) < 0.2))
    label = one(attack(table, "echo", ignore="echo"), observes="label", role="reference")
    assert label.low < 0.8 < label.high


def test_bands_and_the_most_exposed_value(loans):
    table = loans.assign(pension=loans.age >= 62)
    result = attack(table, "age", ignore="age", bands={"age": [40, 62]})
    (exposed,) = result.select("attribute.exposed_auc")
    assert exposed.labels["group"] == "62 and over"
    assert exposed.value > 0.99 > one(result).high > one(result).low > 0.75


def test_unknown_rows_are_left_out_and_rare_values_are_named(loans):
    table = loans.assign(sex=loans.sex.mask(loans.index % 2 == 0, None).mask(loans.index < 8, "other"))
    result = attack(table, "sex")
    assert 250 < one(result).n < 350
    assert any("not tested: other" in warning for warning in result.warnings)


def test_values_that_the_adversary_never_met_are_undefined_not_chance(loans):
    result = attack(loans.assign(person=loans.index % 20), "person", unit="person")
    assert (one(result).status, one(result).value) == ("undefined", None)


def test_with_unit_an_attribute_cannot_be_read_by_recognising_the_person(rng):
    person = np.arange(120).repeat(15)
    table = pd.DataFrame(rng.normal(size=(120, 6))[person]).add_prefix("trait")
    table = table.assign(person=person, secret=person % 2, approved=rng.integers(0, 2, len(person)))
    assert one(attack(table, "secret", ignore=["secret", "person"])).low > 0.9
    apart = one(attack(table, "secret", ignore="secret", unit="person"))
    assert apart.low < 0.5 < apart.high
    assert apart.high - apart.low > 0.3


def test_images_leak_through_noise(squares):
    result = attack(
        squares, "secret", "task", model="mlp:steps=60", defense="gaussian:sigma=1", references=False
    )
    assert one(result).low < stats.norm.cdf(4 * 150 / 255 / 2**0.5) < one(result).high


def test_a_constant_release_carries_nothing_and_that_is_no_failed_control(loans):
    result = attack(loans, "sex", defense="cloak:suppress=1,steps=20", references=False)
    assert (one(result).status, one(result).value) == ("ok", 0.5)
    assert one(result, "attribute.bits").value == 0


def test_learners_that_learn_nothing_make_the_attack_invalid_not_reassuring(loans, monkeypatch, command):
    def idle(problem, rng):
        return lambda seen: special.log_softmax(rng.normal(size=(len(seen), problem.classes)), axis=1)

    for name in LEARNERS:
        monkeypatch.setitem(LEARNERS, name, idle)
    loans.to_csv("loans.csv", index=False)
    task = "--target", "approved", "--private", "sex", "--model", "linear"
    code, out, _ = command("run", "--data", "loans.csv", *task, "--attack", "attribute")
    found = one(audit.Result.load("audit-out"))
    assert (code, found.status, found.value) == (4, "invalid", None)
    assert "missed a planted leak" in out


def test_an_attack_that_peeks_at_the_answers_fails_the_negative_control(loans, monkeypatch):
    monkeypatch.setattr(
        controls, "auc", lambda _, truth, c, real=controls.auc: real(np.eye(2)[truth], truth, c)
    )
    found = one(attack(loans, "sex"))
    assert found.status == "invalid"
    assert "shuffled labels" in found.reason


def test_a_task_for_each_attribute_gives_the_figures_of_a_subclass_that_measures_all_at_once(loans):
    class Whole(AttributeAttack):
        def measure(self, system, context):
            return list(super().measure(system, context))

    rows = loans[:800].rename(columns={"coin": ""})  # even a column without a name has its task
    options = {"data": rows, "target": "approved", "private": ["sex", ""], "model": "linear"}
    split, whole = (audit.run(**options, attack=own, cache=False) for own in ("attribute", Whole()))
    assert (split.measurements, split.charts) == (whole.measurements, whole.charts)
    assert split.tasks.computed == whole.tasks.computed + 1


def test_a_failure_at_one_attribute_leaves_no_figure_of_the_attack_standing(loans, monkeypatch):
    infer = inference.infer
    monkeypatch.setattr(
        inference, "infer", lambda name, *rest: infer(name, *rest) if name == "sex" else 1 / 0
    )
    result = attack(loans[:800], ["sex", "coin"], cache=False)
    assert result.broke
    assert {m.status for m in result.select("attribute.auc")} == {"invalid"}
