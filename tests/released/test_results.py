"""Results that commit 7eb9e44 wrote. Each holds the policy that it passed; only `sound` deserved to."""

import json
from pathlib import Path

import pytest

import audit

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    ("name", "doubt"),
    [
        ("loss-as-score", "reversed-scores"),
        ("threshold-in-percent", "one-decision"),
        ("min-for-max", "backwards-limit"),
    ],
)
def test_a_false_pass_no_longer_passes(name, doubt, tmp_path):
    assert json.loads((HERE / f"{name}.json").read_text())["verdict"] == "pass"
    result = audit.check(HERE / f"{name}.json")
    assert (result.verdict, result.policy.rules[0].figures[0].doubts) == ("inconclusive", [doubt])
    audit.report(HERE / f"{name}.json", out=tmp_path / "report.html")
    assert 'id="verdict" class="inconclusive"' in (tmp_path / "report.html").read_text()


def test_a_right_pass_keeps_its_verdict_and_its_warning():
    stored, result = json.loads((HERE / "sound.json").read_text()), audit.check(HERE / "sound.json")
    assert (result.verdict, result.blocks, len(stored["warnings"])) == ("pass", False, 1)
    written = json.loads(result.as_json())
    assert [written[part] for part in ("warnings", "measurements")] == [
        stored["warnings"],
        stored["measurements"],
    ]


def test_it_serves_as_a_baseline_unpaired():
    earlier = audit.Result.load(HERE / "sound.json")
    comparison = audit.check(
        earlier.model_copy(update={"created": "later", "policy": None}), baseline=earlier
    ).baseline
    assert (comparison.verdict, comparison.paired) == ("pass", False)
    assert "from an earlier release" in comparison.notes[0]


def membership_aucs(by_method, **system):
    stored = json.loads((HERE / "loss-as-score.json").read_text())
    first = next(m for m in stored["measurements"] if m["name"] == "membership.auc")
    labels = first["labels"] | system
    return [
        first | {"labels": labels | {"method": name}, "value": v, "low": v - 0.005, "high": v + 0.005}
        for name, v in by_method.items()
    ]


@pytest.mark.parametrize("has_notices", [False, True])
@pytest.mark.parametrize(
    ("method", "best", "verdict"),
    [("base", 0.5, "inconclusive"), ("base", 0.59, "pass"), ("mix", 0.5, "pass")],
)
def test_a_stored_swap_that_only_one_method_shows_does_not_pass(method, best, verdict, has_notices, tmp_path):
    stored = json.loads((HERE / "loss-as-score.json").read_text())
    stored |= {"warnings": [], "measurements": membership_aucs({"best": best, method: 0.42})}
    (tmp_path / "result.json").write_text(json.dumps(stored | ({"notices": []} if has_notices else {})))
    result = audit.check(tmp_path)
    assert result.verdict == verdict
    result.save(tmp_path / "again.json")
    again = audit.Result.load(tmp_path / "again.json")
    assert len(again.notices) == (verdict != "pass")
    assert again.warnings == [str(notice) for notice in again.notices]


@pytest.mark.parametrize(("base", "outcome"), [(0.42, "unconfirmed"), (0.5, "confirmed")])
def test_a_stored_sweep_is_not_confirmed_by_reversed_scores(base, outcome, tmp_path):
    stored = json.loads((HERE / "project" / "sweep.json").read_text())
    stored["definitions"] |= json.loads((HERE / "loss-as-score.json").read_text())["definitions"]
    best = stored["sweep"]["best"]
    stored["measurements"] += membership_aucs({"best": 0.5, "base": 0.5}, **best)
    stored["sweep"]["confirmation"] += membership_aucs({"best": 0.5, "base": base}, **best)
    stored["sweep"] |= {"leakage": "membership.auc", "leakage_labels": {"method": "best"}}
    (tmp_path / "result.json").write_text(json.dumps(stored))
    assert audit.check(tmp_path).sweep.outcome == outcome
