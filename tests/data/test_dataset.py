import numpy as np
import pandas as pd
import pytest

from audit import InputError
from audit.core.rows import UNKNOWN
from audit.data.bundled import BUNDLED
from audit.data.dataset import Roles, divide, encoded
from audit.data.kinds.kind import Wants
from audit.data.labels import classes_of, groups_of, positive_class
from audit.data.source import read_source


def load(data, holdout=None, target="approved", warn=pytest.fail, **roles):
    held = None if holdout is None else read_source(holdout)
    return encoded(
        divide(read_source(data), held, Roles(target, **roles), rng=np.random.default_rng(0), warn=warn),
        warn=warn,
    )


def splits(data):
    return data.training, data.tuning, data.evaluation


def test_rows_split_fifty_thirty_twenty_without_overlap(loans):
    data = load(loans)
    assert [len(rows) for rows in splits(data)] == [1500, 900, 600]
    assert sorted(np.concatenate([rows.unit for rows in splits(data)])) == list(range(3000))


def test_a_holdout_is_halved_whether_it_is_a_file_or_a_column(loans):
    apart = load(loans[:2000], loans[2000:].rename(columns=str.upper).iloc[:, ::-1])
    marked = load(loans.assign(Split=np.repeat(["train", "holdout"], [2000, 1000])))
    assert [len(rows) for rows in splits(apart)] == [2000, 500, 500]
    assert [rows.sha256() for rows in splits(apart)] == [rows.sha256() for rows in splits(marked)]


def test_one_persons_rows_stay_on_one_side(loans, rng):
    data = load(loans.assign(person=rng.integers(0, 100, 3000)), unit="person", ignore=("coin",))
    assert sum(len(set(rows.unit)) for rows in splits(data)) == 100
    assert [column.name for column in data.space.columns] == ["income", "job", "height", "age", "sex"]


def test_a_person_on_both_sides_of_a_holdout_is_refused(loans):
    with pytest.raises(InputError, match="both the training rows and the holdout"):
        load(loans[:2000], loans[2000:], unit="age")


def test_nothing_about_the_encoding_comes_from_the_holdout(loans):
    other = loans[2000:].assign(income=1e9, job="spy")
    warnings = []
    assert load(loans[:2000], other, warn=warnings.append).space == load(loans[:2000], loans[2000:]).space
    assert "In 100% of the new rows, 'job' has a value" in warnings[0].cause


def test_identifiers_become_no_feature(loans):
    warnings = []
    data = load(loans.assign(name=[f"person {i}" for i in range(3000)]), warn=warnings.append)
    assert "person" not in data.space.model_dump_json()
    assert "'name'" in warnings[0].cause


def test_a_missing_number_is_marked_and_the_label_na_is_not_missing(loans):
    table = loans.astype({"age": object}).assign(job=np.resize(["NA", "None", "DE"], 3000))
    table.loc[::3, "age"] = "NA"
    data = load(table, private=("job",))
    assert data.private["job"] == ("DE", "NA", "None")
    assert data.training.x[:, data.space.features.index("age=(missing)")].mean() == pytest.approx(
        1 / 3, abs=0.04
    )


def test_every_problem_with_columns_comes_in_one_message(loans):
    with pytest.raises(InputError) as error:
        load(loans, target="aproved", private=("gender",), bands={"age": (30,)})
    for part in ("Did you mean 'approved'", "--private column 'gender'", "income, job", "Add --private age"):
        assert part in str(error.value)


@pytest.mark.parametrize(
    ("values", "named"),
    [([0, 1], None), ([-1, 1], None), ([0.0, 1.0], None), ([False, True], None), (["No", "YES"], None),
     (["<=50K", ">50K"], None), ([1, 2], "2"), ([2, 1], "1.0"), (["good", "bad"], "BAD")],
)  # fmt: skip
def test_the_positive_class_is_found_under_any_coding(values, named):
    classes, y = classes_of(pd.Series(values))
    assert positive_class(classes, named, required=True) == y[1]


def test_an_unclear_positive_class_is_asked_for():
    with pytest.raises(InputError, match=r"--positive.*1, 2"):
        positive_class(("1", "2"), None, required=True)


def test_a_band_starts_at_its_edge():
    bands, codes = groups_of(pd.Series([24, 25, 61.5, 62, None]), (25, 62), np.arange(5), pytest.fail)
    assert bands == ("under 25", "25 to under 62", "62 and over")
    assert codes.tolist() == [0, 1, 1, 2, UNKNOWN]


def test_a_quantity_without_bands_is_cut_at_stated_quartiles():
    warnings = []
    _, codes = groups_of(pd.Series(range(100), name="age"), None, np.arange(100), warnings.append)
    assert np.bincount(codes).tolist() == [25] * 4
    assert "25, 50, 75" in warnings[0].cause


def test_images_are_channels_first_in_zero_to_one_however_they_were_stored(squares):
    colour = squares["x"][..., None].repeat(3, axis=3)
    data, floats = (load(squares | {"x": x}, target="task") for x in (colour, colour / 255))
    assert data.training.x.shape == (450, 3, 12, 12)
    assert data.training.x == pytest.approx(floats.training.x, abs=1e-6)
    assert data.training.x.max() == pytest.approx(229 / 255)


def test_other_arrays_are_not_taken_for_images(squares):
    assert load(squares | {"x": squares["x"] - 100.0}, target="task").space.kind == "array"
    with pytest.raises(InputError, match="NaN"):
        load(squares | {"x": squares["x"] * np.nan}, target="task")


@pytest.mark.parametrize(
    ("name", "rows", "positives"),
    [("adult", 48_842, 11_687), ("breast-cancer", 569, 212), ("mnist-10k", 10_000, 3969)],
)
def test_bundled_data_has_its_published_counts(name, rows, positives):
    bundled = BUNDLED[name]
    target = bundled.read().columns[bundled.target].astype(str)
    assert (len(target), (target == bundled.positive).sum()) == (rows, positives)


def test_numbers_beside_a_placeholder_are_never_taken_for_categories(loans):
    def mostly(text):
        return loans.assign(age=loans.age.astype(str).where(loans.index % 6 == 0, text))

    with pytest.raises(InputError, match="'age' holds numbers, but row 1 has 'not measured'"):
        load(mostly("not measured"))
    data = load(mostly("Unknown"), private=("age",), bands={"age": (40,)})
    assert np.mean(data.training.private["age"] == UNKNOWN) == pytest.approx(5 / 6, abs=0.03)


def test_what_the_encoding_loses_is_pointed_out(loans, squares):
    warnings = []
    load(loans.assign(account=10**11 + 7 * loans.index), warn=warnings.append)
    divided = divide(
        read_source(squares), None, Roles("task"), rng=np.random.default_rng(0), warn=pytest.fail
    )
    encoded(divided, wants=Wants(image_size=(8, 8)), warn=warnings.append)
    assert "digits that the attackers miss" in warnings[-2].cause
    assert "shrunk to 8 x 8" in warnings[-1].cause


def test_a_holdout_that_repeats_the_training_rows_is_pointed_out(loans):
    warnings = []
    load(loans, loans, warn=warnings.append)
    assert "copies of training rows" in warnings[0].cause
    load(loans[["job", "approved"]][:2000], loans[2000:])  # few possible rows must repeat, and get no warning


def test_a_file_that_lacks_many_columns_is_refused_in_two_lines():
    with pytest.raises(InputError, match=r"missing too: b, c, d\. Is it the right file") as refusal:
        read_source(pd.DataFrame({"age": [30, 40]})).select(["Age", *"abcd"], "input column")
    assert len(str(refusal.value).splitlines()) == 2
