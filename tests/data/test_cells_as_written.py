"""Numbers, missing values, codings and layouts as users' files have them."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import audit
from audit.core.rows import UNKNOWN
from audit.core.space import Column, Space
from audit.data import cells, labels
from audit.data.encoding import encode
from audit.data.source import Reading, read_source
from audit.engine.plan import make_plan
from audit.engine.request import Request

DATA = Path(os.environ.get("AUDIT_DATA_DIR", "missing"))
TASK = {"target": "approved", "private": "sex"}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv", **options):
        text = content if isinstance(content, str) else content.to_csv(index=False, **options)
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.fixture(scope="module")
def table(loans):
    return loans[:400]


def planned(**options):
    notices = []
    return make_plan(Request(**{**TASK, "model": "linear", **options}), notices.append), notices


def groups(values, edges=None, kept=()):
    notices = []
    found = labels.groups_of(pd.Series(values, name="c"), edges, np.arange(len(values)), notices.append, kept)
    return *found, [notice.name for notice in notices]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["$39,000", "$950", "-$5", "$-6", "($1,200.50)", "0"], [39_000, 950, -5, -6, -1200.5, 0]),
        (["$39,000", "$41,500", "NA"], [39_000, 41_500, np.nan]),
        (["32.5%", "7 %", "0", "\u22121.125%"], [32.5, 7, 0, -1.125]),
        (["32,5%", "1,125%"], [32.5, 1.125]),
        (["\u22123.5", "2", "4-"], [-3.5, 2, -4]),
        (["1.234,50 €", "76.600 €", "0,05 €"], [1234.5, 76_600, 0.05]),
        (["1,234,567", "1,234", "12,34,567"], [1_234_567, 1234, 1_234_567]),
        (["1\u202f234,5", "12 000", "1,5e-3"], [1234.5, 12_000, 0.0015]),
        (["1'234.5", "1.250"], [1234.5, 1.25]),
    ],
)
def test_formatted_numbers_are_numbers(written, meant):
    assert cells.holds_numbers(pd.Series(written))
    np.testing.assert_array_equal(cells.numbers(pd.Series(written)), meant)


@pytest.mark.parametrize(
    ("written", "named"),
    [
        (["$5", "€6"], "€6"),
        (["30%", "40%", "0.5"], "0.5"),
        (["1.234", "2.345", "1,5"], "1,5"),
        (["1,234", "2,345"], "1,234"),
    ],
)
def test_a_number_that_reads_two_ways_is_refused(written, named):
    with pytest.raises(audit.InputError, match=f"has '{named}'"):
        cells.numbers(pd.Series(written))


@pytest.mark.parametrize(
    ("text", "meant", "notices"),
    [
        ("pay;rate\n76.600;0,05\n950;0,1\n", [76_600, 950], []),
        ("pay;rate\n76.600;0,05\n950,5;0,1\n", [76_600, 950.5], []),
        ("pay\trate\n76.600 €\t5,5%\n1.200 €\t7%\n", [76_600, 1200], []),
        ("pay;rate\n76,600;0,05\n1,250;0,1\n", [76.6, 1.25], []),
        ("pay;rate\n76.600;0.05\n1.250;0.1\n", [76.6, 1.25], []),
        ('pay,rate\n"76,600",0.05\n950,0.1\n', [76_600, 950], []),
        ("pay,n\n76.600,1\n1.250,2\n", [76.6, 1.25], []),
        ("pay;n\n76.600;1\n1.250;2\n", [76.6, 1.25], ["ambiguous-numbers"]),
    ],
)
def test_the_whole_file_says_which_mark_is_the_decimal_one(saved, text, meant, notices):
    found = []
    assert cells.numbers(read_source(saved(text), Reading(warn=found.append)).columns.pay).tolist() == meant
    assert [notice.name for notice in found if notice.figures] == notices


def test_a_workbooks_text_is_settled_and_its_numbers_are_not(tmp_path):
    cells_of = {"pay": ["76.600", "950"], "rate": ["0,05", "0,1"], "index": [1.234, 2.345]}
    pd.DataFrame(cells_of).to_excel(tmp_path / "t.xlsx", index=False)
    found = read_source(tmp_path / "t.xlsx").columns
    assert [cells.numbers(found[name]).tolist() for name in ("pay", "index")] == [
        [76_600, 950],
        [1.234, 2.345],
    ]


@pytest.mark.parametrize(
    ("column", "center", "cell", "feature"),
    [
        (Column(name="pay"), 70.0, "76.600", 76.6),
        (Column(name="pay"), 70_000.0, "76.600", 76_600),
        *((Column(name="pay", categories=(cell,)), 0.5, cell, 1) for cell in ("76.600", "$39,000", "NA")),
    ],
)
def test_a_saved_layout_keeps_its_reading(saved, column, center, cell, feature):
    space = Space(kind="table", shape=(1,), center=(center,), scale=(1.0,), columns=(column,))
    source = read_source(saved(f"pay;rate\n{cell};0,05\n"), Reading(saved=[space]))
    assert encode(source, space)[0, 0] == pytest.approx(feature)


def amounts(column):
    return column.apply(lambda own: own.str.replace("[$,]", "", regex=True).astype(float)) / 10_000


@pytest.mark.parametrize("income_step", [StandardScaler(), FunctionTransformer(amounts)])
def test_a_fitted_model_gets_each_column_in_the_form_that_it_was_trained_on(table, saved, income_step):
    is_approved = table.approved == "yes"
    written = table.assign(
        income=table.income.map("${:,.0f}".format),
        job=table.job.map({"clerk": "32.5%", "nurse": "40%", "pilot": "55%"}),
        age=(table.age // 20).astype(str).mask(is_approved & (table.index % 3 == 0), "?"),
    )
    trained_on = written.assign(income=table.income) if isinstance(income_step, StandardScaler) else written
    steps = (income_step, ["income"]), (OneHotEncoder(handle_unknown="ignore"), ["job", "age"])
    inputs = trained_on[["income", "job", "age"]]
    model = make_pipeline(make_column_transformer(*steps), LogisticRegression()).fit(inputs, table.approved)
    plan, _ = planned(data=saved(written), model=model, unseen=True)
    rows = plan.data.evaluation
    scores = np.exp(plan.obtain_model(None).predict(rows.x))
    assert scores == pytest.approx(model.predict_proba(inputs.iloc[rows.origin]), abs=1e-5)


def test_a_booster_that_only_counts_its_text_columns_gets_the_right_ones(table, saved):
    lightgbm = pytest.importorskip("lightgbm")
    inputs = table[["income"]].assign(rate=table.job.map({"clerk": "5%", "nurse": "7%", "pilot": "9%"}))
    inputs = inputs.astype({"rate": "category"})
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1).fit(inputs, table.approved)
    written = table.assign(income=table.income.map("${:,.0f}".format), rate=inputs.rate)
    plan, _ = planned(data=saved(written), model=model, unseen=True)
    assert [column.categories is None for column in plan.data.space.columns] == [True, False]


@pytest.mark.parametrize(
    "births",
    [
        ["1950-03-14", "2001-12-01"],
        ["14.03.1950", "01.12.2001"],
        pd.to_datetime(["1950-03-14", "2001-12-01"]),
        [1950, 2001],
        [19_500_314, 20_011_201],
        [-624_931_200, 1_007_164_800],
    ],
)
def test_birth_dates_are_not_cut_at_ages(births):
    with pytest.raises(audit.InputError, match=r"dates.*column of ages"):
        groups(births, (25, 62))
    with pytest.raises(audit.InputError, match="column of ages"):
        labels.groups_like(pd.Series(births), ("a", "b", "c"), (25, 62))


def test_birth_years_can_be_cut_at_years():
    assert groups([1950, 2001], (1980,))[1].tolist() == [0, 1]


def test_words_for_no_value_are_no_groups_unless_kept():
    values = ["F", "M", "NA", "?", "NULL", "n/a", "."]
    names, codes, notices = groups(values)
    assert (names, codes.tolist(), notices[0]) == (("F", "M"), [0, 1, *[UNKNOWN] * 5], "missing-group")
    assert groups(values, kept=["na"])[0] == ("F", "M", "NA")
    assert groups(["F", "M", "-", "#VALUE!"])[0] == ("F", "M")
    assert set(groups(["+", "-"])[0]) == {"+", "-"}
    assert groups(["0", "1", "NA"], kept=["NA"])[0] == ("0", "1", "NA")


@pytest.mark.parametrize(
    ("others", "stays"), [(["EU", "US"], True), (["EMEA", "APAC"], True), (["YES", "NO"], False)]
)
def test_na_among_codes_for_places_is_a_place(others, stays):
    assert ("NA" in groups([*others, "NA"])[0]) == stays


@pytest.mark.parametrize("word", ["NA", ""])
def test_rows_without_a_target_are_left_out(table, saved, word):
    path = saved(table.assign(approved=table.approved.mask(table.index % 50 == 0, word)))
    plan, (notice,) = planned(data=path)
    clean, _ = planned(data=table[table.index % 50 > 0])
    assert plan.data.training.sha256() == clean.data.training.sha256()
    assert (notice.name, notice.figures) == ("missing-target", [])
    assert "8 of 400 rows, first at line 2" in notice.cause
    assert plan.records.row.tolist() == [row for row in range(400) if row % 50]


def test_na_stays_a_class_if_the_user_or_the_model_says_so(table, saved):
    marked = table.assign(approved=table.approved.mask(table.index % 10 == 0, "NA"))
    model = LogisticRegression().fit(marked[["age"]], marked.approved)
    for options in ({"not_missing": "NA"}, {"model": model, "unseen": True}):
        assert planned(data=saved(marked), **options)[0].data.classes == ("NA", "no", "yes")


def test_outcomes_that_are_missing_for_one_group_are_a_doubt(table):
    decided = table.assign(sex=table.sex.mask(table.index < 30, "other"), decision=table.approved[::-1].array)
    decided.loc[:11, "approved"] = "NULL"
    result = audit.fairness(decided, prediction="decision", **TASK)
    assert result.data.classes == ["no", "yes"]
    assert "missing-target" in {own.name for own in result.doubts_on(result.measurements[0])}


@pytest.mark.parametrize(
    "words", [("Y", "N"), ("train", "test"), ("Member", "Non-member"), ("in", "out"), ("TRUE", "FALSE")]
)
def test_members_may_be_marked_in_words(words):
    scores = pd.DataFrame({"member": np.repeat(words, 40), "score": np.tile([9, 8, 1, 1, 1, 1, 1, 1], 10)})
    scores.loc[40:, "score"] = 1
    assert audit.membership(scores, member="member", score="score").select("membership.auc")[0].value == 0.625


def test_true_is_one_in_predictions_and_in_a_models_classes(table, saved):
    truth, decision = table.approved == "yes", table.income > 42_000
    found = [
        audit.fairness(table.assign(approved=a, decision=d), prediction="decision", positive=1, **TASK)
        for a, d in ((truth, decision * 1), (truth * 1, decision), (truth * 1, decision * 1))
    ]
    assert len({tuple(m.value for m in result.measurements) for result in found}) == 1
    model = LogisticRegression().fit(table[["income"]] / 1, truth * 1)
    plan, _ = planned(data=saved(table.assign(approved=truth)), model=model, unseen=True)
    rows = plan.data.evaluation
    decided = plan.obtain_model(None).predict(rows.x).argmax(axis=1)
    assert decided.tolist() == model.predict(table[["income"]].iloc[rows.origin]).tolist()
    assert labels.classes_of(pd.Series(["True", "0", "False", "1"]))[1].tolist() == [1, 0, 0, 1]


def test_a_sheet_is_named_by_an_option_or_after_its_file(table, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        table[:60].to_excel(book, sheet_name="Train", index=False)
        table[60:90].to_excel(book, sheet_name="New rows", index=False)
    with pytest.raises(audit.InputError, match=r"Train, New rows.*--sheet"):
        read_source(path)
    with pytest.raises(audit.InputError, match="Did you mean 'Train'"):
        read_source(path, Reading(sheet="Trian"))
    plan, _ = planned(data=path, sheet="train", holdout=f"{path}#New rows")
    assert plan.records.source.value_counts().to_dict() == {"data": 60, "holdout": 30}
    assert audit.mi(path, x="job", z="sex", sheet="Train").data.splits["evaluation"].rows == 60


@pytest.mark.parametrize("separator", [",", " ", "\t"])
@pytest.mark.parametrize("names", [range(1, 41), range(79, 0, -2), [f"p{n}" for n in range(40)]])
def test_rs_row_names_are_left_out(table, saved, separator, names):
    text = table[:40].set_axis(names).to_csv(sep=separator, index_label=False)
    found, clean = (read_source(path).columns for path in (saved(text), saved(table[:40], "clean.csv")))
    assert found.to_dict("list") == clean.to_dict("list")


@pytest.mark.parametrize(
    "text", ["id,age,sex\n1,30,f,yes\n2,30,m,no\n", "pay,sex,ok\n39,000,f,y\n39,500,m,n\n"]
)
def test_another_short_header_is_not_taken_for_rs(saved, text):
    with pytest.raises(audit.InputError, match="has 3 fields, but line 2"):
        read_source(saved(text))


def test_a_target_of_many_numbers_suggests_regression(table):
    _, notices = planned(data=table.assign(approved=table.index % 33 + 1))
    (notice,) = notices
    assert (notice.name, notice.figures, "--task regression" in notice.remedy) == (
        *("quantity-as-classes", [], True),
    )
    assert not labels.looks_like_quantity([str(digit) for digit in range(10)])


def test_each_rows_risk_carries_its_id(table, saved, tmp_path):
    keyed = table.assign(person=["=1+1", *(f"{n:04}" for n in range(1, 400))])
    keyed.loc[1, "approved"] = "NA"
    files = {"data": saved(keyed[:200]), "holdout": saved(keyed[200:], "holdout.csv")}
    options = {"model": "linear", "attack": "membership:shadows=0", "id": "person", "per_record": True}
    result = audit.run(**files, **options, **TASK, out=tmp_path / "out")
    records = pd.read_csv(tmp_path / "out/per-record.csv", dtype={"person": str})
    assert records.person.tolist() == ["'=1+1", *keyed.person[2:]]
    assert records.row.tolist() == [0, *range(2, 200), *range(200)]
    assert records.member.tolist() == [1] * 199 + [0] * 200
    assert "unread-column" not in {notice.name for notice in result.notices}
    scores = records.dropna()
    assert audit.membership(scores, member="member", score="score", id="person").select("membership.auc")


@pytest.mark.skipif(not DATA.is_dir(), reason="AUDIT_DATA_DIR is not set")
def test_untidy_public_tables_are_audited_as_they_are():
    boston = audit.run(data=DATA / "tables/boston_hmda.csv", target="deny", private="afam", model="linear")
    assert (boston.warnings, boston.select("utility.accuracy")[0].value > 0.88) == ([], True)
    loans = DATA / "tables/lendingclub_loans.csv"
    plan, notices = planned(data=loans, target="grade", private="homeownership", max_rows=3000)
    assert (len(plan.records), plan.data.classes) == (3000, tuple("ABCDEFG"))
    assert {"emp_title", "sub_grade"} <= {word for notice in notices for word in notice.cause.split("'")}


@pytest.mark.parametrize(
    "ids",
    [
        [10, 9, -3, 100, 2**62],
        np.array([10, 9, 2**63 + 1], np.uint64),
        np.array([10, 9, 100], np.int8),
        ["b", " é", "B", "a10", "a9", "😀", "\uff21", None],
        [10, "9", 1.5],
    ],
)
def test_rows_are_ordered_by_their_text_as_stored_baselines_were(ids):
    texts = ["" if own is None else str(own).strip() for own in ids]
    assert cells.text(pd.Series(ids)).tolist() == texts
    assert cells.order_as_text(pd.Series(ids)).tolist() == sorted(range(len(ids)), key=texts.__getitem__)
    assert cells.order_as_text(pd.Series([*texts, f"{texts[0]} "])) is None
