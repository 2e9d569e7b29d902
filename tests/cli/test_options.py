import inspect
import json
import pydoc
import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

import audit
from audit.cli.main import app
from audit.commands.options import RunOptions
from audit.commands.run import Job
from audit.core.errors import needs_extra

COMMANDS = [
    "run",
    "sweep",
    "fairness",
    "membership",
    "mi",
    "epsilon",
    "check",
    "protect",
    "predict",
    "report",
]
WITHOUT_FLAGS = {"run": {"about", "progress"}, "sweep": {"about", "progress", "examples", "per_record"}}

# A value other than the default for every option of `run` that all three front ends take.
CHOSEN = {
    "text": ["note"],
    "encoder": "tfidf",
    "reference_model": "hf:a/b",
    **{name: f"/files/{name}" for name in ("data", "holdout", "labels", "attributes", "weights", "baseline")},
    **{name: f"my {name}" for name in ("split_column", "target", "positive", "score_of", "id", "unit")},
    **dict.fromkeys(("unseen", "whole_holdout", "save_defenses", "examples", "per_record"), True),
    **{name: ["a", "b"] for name in ("columns", "private", "ignore", "classes", "not_missing")},
    "sheet": "March",
    "image_size": "16x24",
    "max_rows": 60,
    "threshold": 0.25,
    "model": "linear",
    "task": "regression",
    "sample_weight": "my weight",
    "reference_group": ["a=1", "b=2"],
    "outputs": "logits",
    "normalize": "0.5+0.25",
    "trainer": "/files/train.py:train",
    "defense": ["drop", "gaussian:sigma=1 then cloak"],
    "attack": ["attribute"],
    "metric": ["mi"],
    "explain": True,
    "references": False,
    "min_group_size": 3,
    "seed": 0,
    "policy": ["/files/a.toml", "/files/b.toml"],
    "out": "/files/out",
    "jobs": 2,
    "rounds": 12,
    "cluster": "nowhere",
    "device": "cpu",
    "cache": False,
}


@pytest.fixture
def received(monkeypatch):
    """The options of each call of `run`, which then stops before it opens anything."""
    calls = []

    def keep(options):
        calls.append(json.loads(json.dumps(vars(options) | {"progress": None}, default=str)))
        raise audit.InputError("Stopped.")

    monkeypatch.setattr(Job, "of", keep)
    return calls


@pytest.mark.parametrize("name", COMMANDS)
def test_help_describes_every_argument(name):
    function = getattr(audit, name)
    text = pydoc.render_doc(function, renderer=pydoc.plaintext)
    described = re.findall(r"(?m)^ {8}(\w+): \S+ \S+ \S+", text.partition("Args:")[2])
    assert described == list(inspect.signature(function).parameters)
    assert len(described) >= 2
    assert "--" not in text


@pytest.mark.parametrize("name", COMMANDS)
def test_each_argument_has_a_described_flag_with_the_same_default(name):
    keywords = inspect.signature(getattr(audit, name)).parameters
    flags = {flag.name: flag for flag in get_command(app).commands[name].params if flag.name != "config"}
    assert flags.keys() == keywords.keys() - WITHOUT_FLAGS.get(name, set())
    for keyword, flag in flags.items():
        default = keywords[keyword].default
        assert flag.help
        if keywords[keyword].kind is inspect.Parameter.KEYWORD_ONLY:
            assert flag.opts == ["--" + "no-" * (default is True) + keyword.replace("_", "-")]
        if keyword != "out":  # the command line has a folder of its own
            assert flag.required == (default is inspect.Parameter.empty)
            unset = False if default is True else None if default == () else default
            assert flag.required or flag.default == unset


def test_python_flags_and_a_config_give_the_same_options(received, command):
    assert CHOSEN.keys() == RunOptions.declared.keys() - {"bands", "trust_model", "about", "progress"}
    words = ["--bands", "age=25+62"]
    for name, value in CHOSEN.items():
        flag = "--" + "no-" * (value is False) + name.replace("_", "-")
        items = value if isinstance(value, list) else [value]
        words += [flag] if isinstance(value, bool) else [word for item in items for word in (flag, item)]
    lines = [f"{name} = {json.dumps(value)}" for name, value in CHOSEN.items()]
    Path("audit.toml").write_text("\n".join(["schema = 1", "bands = { age = [25, 62] }", *lines]))
    with pytest.raises(audit.InputError, match="Stopped"):
        audit.run(**CHOSEN, bands={"age": [25, 62]})
    command("run", *words)
    command("run", "audit.toml")
    command("run")
    python, flags, config, defaults = received
    assert python == flags == config
    assert {name for name in python if python[name] == defaults[name]} == {"trust_model", "about", "progress"}


def test_an_unknown_or_missing_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="defence"):
        audit.sweep(defence="cloak")
    with pytest.raises(TypeError, match="delta"):
        audit.epsilon(noise=1)


def test_every_invalid_option_is_named_at_once():
    with pytest.raises(audit.InputError, match=r"(?s)image_size=4: .*8 to 1024.*seed=-1.*about.*jobs=0"):
        audit.run(image_size=4, seed=-1, about={"verison": "2"}, jobs=0)


def test_a_chain_is_recorded_as_a_list_and_repeated_as_one_flag():
    options = RunOptions(defense=[["drop", "gaussian:sigma=1"], "none"])
    assert options.record()["defense"] == [["drop", "gaussian:sigma=1"], "none"]
    words = shlex.split(options.command())
    assert words[4:8] == ["--defense", "drop then gaussian:sigma=1", "--defense", "none"]
    with_table = RunOptions(defense=[["drop", {"name": "gaussian", "sigma": 1}]])
    assert with_table.record()["defense"] == [["drop", {"name": "gaussian", "sigma": 1}]]
    assert "drop then gaussian:sigma=1" in shlex.split(with_table.command())


def test_a_config_finds_the_files_of_each_link_of_a_chain(tmp_path):
    (tmp_path / "saved").mkdir()
    (tmp_path / "audit.toml").write_text(
        'schema = 1\ndefense = ["saved then own.py:Own then dp-bcd:bounds=b.toml", '
        '["saved", { name = "dp-bcd", bounds = "b.toml" }]]'
    )
    assert audit.read_config(tmp_path / "audit.toml")["defense"] == [
        f"{tmp_path}/saved then {tmp_path}/own.py:Own then dp-bcd:bounds={tmp_path}/b.toml",
        [f"{tmp_path}/saved", {"name": "dp-bcd", "bounds": f"{tmp_path}/b.toml"}],
    ]


def test_a_missing_extra_is_installed_from_the_clone():
    with (
        pytest.raises(audit.InputError, match=r"pip install '\.\[onnx\]'"),
        needs_extra("onnx", "This model"),
    ):
        raise ImportError(name="onnx")
