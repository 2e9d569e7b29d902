import os
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import audit


def printed_and_loaded(*words):
    command = [sys.executable, "-X", "importtime", "-m", "audit", *words]
    trace = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Traceback" not in trace.stderr
    return trace.stdout, {line.rpartition("|")[2].strip().split(".")[0] for line in trace.stderr.splitlines()}


def test_help_loads_no_heavy_library():
    printed, loaded = printed_and_loaded("--help")
    assert "protect" in printed
    assert "typer" in loaded
    assert not loaded & {"numpy", "pandas", "pydantic", "torch", "sklearn", "matplotlib"}


def test_a_file_that_a_users_code_leaves_open_is_flushed(loans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loans[:200].to_csv("loans.csv", index=False)
    Path("mine.py").write_text(
        "from audit.defenses.none import NoDefense\n"
        "LOG = open('log.txt', 'w')\nLOG.write('loaded')\n"
        "class Mine(NoDefense):\n    name = 'mine'\n    def log(self):\n        return LOG\n"
    )
    line = "run --data loans.csv --target approved --model linear --defense mine.py:Mine --no-references"
    printed_and_loaded(*line.split())
    assert Path("log.txt").read_text() == "loaded"


def test_saved_decisions_are_compared_checked_and_reported_without_a_learner(loans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    decision = loans.approved.where(loans.age > 25, "no")
    loans.assign(decision=decision).to_csv("decisions.csv", index=False)
    Path("policy.toml").write_text(
        'schema = 1\nrule = [{ measurement = "fairness.impact_ratio", min = 0.5 }]'
    )
    for line in (
        "fairness decisions.csv --target approved --prediction decision --private sex --out out",
        "check out --policy policy.toml",
        "report out",
    ):
        loaded = printed_and_loaded(*line.split())[1]
        assert "pandas" in loaded
        assert not loaded & {"torch", "sklearn", "fairlearn"}, line


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--defense clok", ["Did you mean 'cloak'", "drop, erase, gaussian"]),
        ("--attack atribute --metric f1", ["Valid choices: attribute", "fairness, mi, utility"]),
        ("--defense cloak:supress=0.9", ["Did you mean 'suppress'", "accuracy_loss", "auc_loss"]),
        ("--defense cloak:scheme=blur", ["'learned', 'zero' or 'noise'"]),
        ("--defense cloak:suppress=90", ["cloak:suppress=90", "less than or equal to 1"]),
        ("--defense cloak:suppress", ["key=value"]),
        ("--defense drop:columns=sex+gender", ["'gender'", "age, workclass"]),
        ("--defense out/missing", ["not a saved defense"]),
        ("--model densenet", ["forest, lenet, linear, mlp"]),
        ("--data adlut", ["Did you mean 'adult'"]),
        ("--data missing.csv --target y", ["missing.csv", "No such file"]),
        ("--private gender --ignore zip", ["'gender'", "'zip'", "race, sex"]),
        ("--positive rich", ["<=50K, >50K"]),
        ("--bands age", ["age=25+62"]),
        ("--out /dev/null/x", ["not a folder"]),
        ("--defence cloak", ["--defense"]),
    ],
)
def test_bad_input_exits_with_2_and_the_choices_before_any_work(command, arguments, expected):
    code, out, error = command("run", *arguments.split())
    assert (code, out) == (2, "")
    assert [part for part in expected if part not in error] == []
    assert "Training" not in error
    assert list(Path().iterdir()) == []


def test_the_recorded_command_repeats_the_audit(command, loans):
    loans.rename(columns={"age": "age in years"}).to_csv("my loans.csv", index=False)
    options = ["--data", "my loans.csv", "--target", "approved", "--private", "age in years", "--seed", "3"]
    options += ["--model", "mlp:steps=60"]
    code, out, error = command("run", *options, "--bands", "age in years=25+62", "--defense", "drop")
    first = audit.Result.load("audit-out")
    assert code == 0
    assert "Training the model" in error
    assert "Dropping columns costs" in out
    command(*shlex.split(first.command)[1:], "--out", "again")
    assert audit.Result.load("again").measurements == first.measurements


def test_protect_and_report(command, cloaked):
    folder = cloaked[0]
    assert command("protect", folder / "defenses" / "cloak", folder / "loans.csv", "--out", "z.csv")[0] == 0
    assert len(pd.read_csv("z.csv")) == 3000
    assert command("report", folder / "result.json", "--out", "again")[0] == 0
    assert Path("again/report.html").read_text() == (folder / "report.html").read_text()
    assert command("report", folder / "loans.csv")[0] == 2
    assert command("report", folder, "--out", folder / "result.json")[0] == 2


def test_list_shows_each_plugin_with_its_options(command):
    code, out, _ = command("list")
    assert code == 0
    for word in ("cloak", "suppress", "learned, zero, noise", "attribute", "fairness", "lenet", "mnist-10k"):
        assert word in out


def test_a_terminal_that_only_knows_ascii_still_gets_the_summary(tmp_path):
    pd.DataFrame({"m": [0, 1] * 20, "s": range(40)}).to_csv(tmp_path / "größe.csv", index=False)
    arguments = [sys.executable, "-m", "audit", "membership", "größe.csv", "--member", "m", "--score", "s"]
    done = subprocess.run(
        arguments, capture_output=True, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (done.returncode, b"gr??e.csv" in done.stdout) == (0, True)
