import pytest


def test_the_loss_is_the_drop_in_accuracy_and_pairing_narrows_it(cloaked):
    _, result = cloaked
    (before,), (after,) = (result.select("utility.accuracy", defense=name) for name in ("none", "cloak"))
    (loss,) = result.select("utility.accuracy_loss", defense="cloak")
    assert loss.value == pytest.approx(before.value - after.value)
    assert 0 < loss.high - loss.low < after.high - after.low


def test_no_defense_costs_exactly_nothing(cloaked):
    (loss,) = cloaked[1].select("utility.accuracy_loss", defense="none")
    assert (loss.low, loss.high) == (0, 0)


def test_suppression_counts_a_tables_columns(cloaked):
    (chart,) = (c for c in cloaked[1].charts if c["kind"] == "columns" and c["defense"] == "cloak")
    (share,) = cloaked[1].select("release.suppression", defense="cloak")
    assert share.n == 6
    assert share.value == sum(column["noise"] is None for column in chart["columns"]) / 6 > 0
