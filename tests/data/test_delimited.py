import csv

import numpy as np
import pytest

from audit import InputError
from audit.data.dataset import Roles, divide, encoded
from audit.data.source import read_source

ROLES = Roles("approved", private=("sex",))


def load(path):
    return encoded(
        divide(read_source(path), None, ROLES, rng=np.random.default_rng(0), warn=pytest.fail),
        warn=pytest.fail,
    )


SAVED_AS = {
    "semicolons and decimal commas": lambda t: t.to_csv(index=False, sep=";", decimal=","),
    "tabs": lambda t: t.to_csv(index=False, sep="\t"),
    "BOM and CRLF": lambda t: "\ufeff" + t.to_csv(index=False, lineterminator="\r\n"),
    "quoted": lambda t: t.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "spaces": lambda t: t.to_csv(index=False).replace(",", " , "),
    "row numbers": lambda t: t.to_csv(),
    "title": lambda t: "Loans, 2024\n\n" + t.to_csv(index=False),
    "padded title": lambda t: "Loans,,,,,,\n" + t.to_csv(index=False),
    "empty rows": lambda t: t.to_csv(index=False).replace("\n", "\n,,,,,,\n\n", 5),
    "trailing separators": lambda t: t.to_csv(index=False).replace("\n", ",,\n"),
    "full stops": lambda t: t.to_csv(index=False).replace("yes\n", "yes.\n", 9),
    "upper-case header": lambda t: t.rename(columns=str.upper).to_csv(index=False),
    "mixed-case labels": lambda t: (
        t.to_csv(index=False).replace("female", "FEMALE", 9).replace("yes", "Yes", 9)
    ),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_as_people_save_it_reads_like_a_clean_one(loans, tmp_path, form):
    loans[:200].to_csv(tmp_path / "clean.csv", index=False)
    (tmp_path / "saved.csv").write_bytes(SAVED_AS[form](loans[:200]).encode())
    clean, saved = load(tmp_path / "clean.csv"), load(tmp_path / "saved.csv")
    assert saved.training.sha256() == clean.training.sha256()
    assert saved.private.popitem()[1] == ("female", "male")


@pytest.mark.parametrize("spelling", ["%d.%m.%Y", "%m/%d/%Y", "%d %b %Y"])
def test_the_spelling_of_a_date_changes_nothing(loans, tmp_path, spelling):
    table = loans[:200].assign(opened=np.resize(np.arange("2020-01-25", 9, dtype="M8[D]"), 200))
    table.to_csv(tmp_path / "clean.csv", index=False)
    table.to_csv(tmp_path / "saved.csv", index=False, date_format=spelling)
    assert load(tmp_path / "saved.csv").training.sha256() == load(tmp_path / "clean.csv").training.sha256()


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("12 kg", "'income' holds numbers, but line 5 of .* has '12 kg'"),
        ('"1,234"', "line 5 of .* has '1,234'"),
        ("inf", "line 5 of .* has 'inf'"),
        ("1,2", "has 7 fields, but line 5 of .* has 8"),
    ],
)
def test_a_doubtful_cell_is_named(loans, tmp_path, cell, message):
    lines = loans[:200].to_csv(index=False).splitlines()
    lines[4] = cell + lines[4][lines[4].index(",") :]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    with pytest.raises(InputError, match=message):
        load(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "no rows"),
        ("t.csv", b"a,b\n", "no rows"),
        ("t.csv", b"a,A\n1,2\n", "more than one column named"),
        ("t.csv", b"a,b\n1,2\na,b\n3,4\n", "header is repeated on line 3"),
        ("t.csv", "a,b\n1,2\n".encode("utf-16-le"), "without its mark"),
        ("t.csv", b'a,b\n1,2\n3,"see\n5,6\n', "quotation marks from line 3"),
        ("t.csv", b"a,,c\n1,2,3\n4,5,6\n", "Column 2 .* no name"),
        ("t.npz", b"not a zip", "not an .npz"),
        ("t.xls", b"", "or end in"),
    ],
)
def test_an_unreadable_file_says_why(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_source(tmp_path / name)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": np.zeros((3, 2))}, "no array named 'x'.*images"),
        ({"x": np.zeros((3, 2)), "y": np.zeros(4)}, "'y' has shape"),
        ({"x": np.zeros((1, 2)), "y": np.array([{}], dtype=object)}, "plain number and text arrays"),
    ],
)
def test_a_bad_npz_says_why_and_nothing_is_unpickled(tmp_path, arrays, message):
    np.savez(tmp_path / "t.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read_source(tmp_path / "t.npz")
