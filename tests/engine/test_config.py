import pytest

import audit

CONFIG = """
schema = 1
data = "rows/loans.csv"
target = "approved"
private = "sex"
model = "linear"
seed = 3
out = "reports"
references = false
defense = [{ name = "drop", columns = ["height + shoes, cm"] }]
bands = {}
[about]
system = "<b>Loans</b>"
version = 2
"""


@pytest.fixture
def config(loans, tmp_path):
    (tmp_path / "team/rows").mkdir(parents=True)
    loans.rename(columns={"height": "height + shoes, cm"}).to_csv(
        tmp_path / "team/rows/loans.csv", index=False
    )
    (tmp_path / "team/audit.toml").write_text(CONFIG)
    return tmp_path / "team/audit.toml"


def test_paths_are_relative_to_the_file_and_flags_override_it(config, command):
    assert command("run", "team/audit.toml")[0] == 0
    result = audit.Result.load("team/reports")
    assert (result.seed, result.about.version, [d.name for d in result.defenses]) == (3, "2", ["drop"])
    assert "&lt;b&gt;Loans" in (config.parent / "reports/report.html").read_text()
    assert audit.run(**audit.read_config(config)).measurements == result.measurements
    assert command("run", config, "--seed", 0, "--defense", "none", "--out", "audit-out")[0] == 0
    result = audit.Result.load("audit-out")
    assert (result.seed, result.defenses[0].name) == (0, "none")


@pytest.mark.parametrize(
    ("key", "name"), [("encoder", "tfidf"), ("encoder", "hf:a/b"), ("reference_model", "hf:a/b")]
)
def test_a_name_is_not_taken_for_a_path(key, name, config):
    for value, expected in ((name, name), ("folder", str(config.parent / "folder"))):
        config.write_text(f'schema = 1\n{key} = "{value}"')
        assert audit.read_config(config) == {key: expected}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("schema = 1", "", "schema = 1"),
        ("schema = 1", "schema = 2", "Upgrade"),
        ("target", "traget", "Did you mean 'target'"),
        ('"reports"', "3", "out must be text"),
        ("seed = 3", "seed = [", "not a TOML file"),
        ("seed = 3", "trust_model = true", "cannot vouch"),
        ("version", "verison", "about"),
    ],
)
def test_a_bad_config_is_refused(old, new, message, config, command):
    config.write_text(CONFIG.replace(old, new))
    code, _, err = command("run", config)
    assert (code, message in err) == (2, True)
