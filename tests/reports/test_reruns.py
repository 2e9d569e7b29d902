"""The commands in which advice ends."""

import shlex

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

import audit
from audit.commands.run import Job
from audit.engine.chains import Chain
from audit.reports import reruns
from audit.reports.advice import commands
from audit.reports.formats.html import render
from audit.reports.formats.markdown import markdown_summary
from audit.reports.formats.terminal import summary

SEX = "it's `sex` $HOME"


@pytest.fixture(scope="module")
def failed(loans, policy, tmp_path_factory):
    """An audit of a file, with names that a shell would mangle. It leaks, has a gap, and fails a rule."""
    file = tmp_path_factory.mktemp("reruns") / "my loans.csv"
    table = loans[:600].assign(approved=(loans.income > 46_000) | (loans.height > 172))
    table.rename(columns={"sex": SEX}).to_csv(file, index=False)
    return audit.run(
        data=file,
        target="approved",
        private=SEX,
        model="linear",
        defense="drop:columns=coin",
        attack="attribute",
        references=False,
        policy=policy('measurement = "fairness.impact_ratio"\nmin = 0.8'),
    )


@pytest.fixture
def parsed(command, monkeypatch):
    """The options that the command line makes of a text, split as a shell splits it."""
    calls = []

    def keep(options):
        calls.append(options)
        raise audit.InputError("Stopped.")

    def parse(text):
        calls.clear()
        assert "Stopped." in command(*shlex.split(text)[1:])[2]
        return calls[0]

    monkeypatch.setattr(Job, "of", keep)
    return parse


def test_each_finding_ends_in_a_command_that_parses_to_the_same_audit(failed, parsed):
    page = BeautifulSoup(render(failed), "html.parser")
    alerts = page.select("#findings li:has(.tag.alert)")
    texts = [alert.select_one(".paste").text for alert in alerts]
    found = [parsed(text) for text in (*texts, reruns.explained(failed), reruns.swept(failed))]
    assert [own.defense for own in found[:2]] == [("generalize",), ("drop:columns=coin then parity",)]
    assert [own.explain for own in found] == [False, False, True, False]
    for own in found:
        assert (own.data, own.private) == (failed.options["data"], (SEX,))
        assert list(map(str, own.policy)) == [failed.policy.file]
        assert all(map(Chain.named, own.defense))


def test_a_failed_policy_is_sent_to_fix_once_and_without_its_defense(failed):
    words = shlex.split(commands(failed)[0].command)
    expected = shlex.split(failed.command.replace(" --defense drop:columns=coin", ""))
    assert words == ["audit", "fix", *expected[2:]]
    assert not reruns.fixed(failed.model_copy(update={"command": shlex.join(words)}))
    assert not reruns.fixed(failed.model_copy(update={"policy": None}))


def test_the_terminal_and_markdown_keep_each_command_as_it_is(failed):
    texts = [step.command for step in commands(failed)]
    blocks = [own for own in MarkdownIt().parse(markdown_summary(failed)) if own.type == "code_block"]
    assert [block.content.strip() for block in blocks] == texts
    assert {line.strip() for line in summary(failed).plain.splitlines()} >= set(texts)
    assert len(texts) > 2


def test_python_objects_get_arguments_in_place_of_a_command(failed):
    called = failed.model_copy(update={"command": None})
    assert reruns.explained(called) == "audit.run(..., explain=True)"
    assert reruns.defended(called, "generalize") == "audit.run(..., defense='generalize')"
    assert reruns.fixed(called).startswith(f"audit.fix(..., policy={failed.policy.file!r})")
    assert not reruns.defended(called, "drop")


def test_options_that_the_new_command_would_refuse_are_left_out(failed):
    sweep = "audit sweep --data adult --whole-holdout --defense cloak --max-leakage 0.6 --at-loss 0.01"
    advised = reruns.defended(failed.model_copy(update={"command": sweep}), "parity", place="last")
    assert advised == "audit run --data adult --defense parity"


@pytest.mark.parametrize(
    ("columns", "typed"),
    [(["job", "age"], "drop:columns=job+age"), (["job"], "drop:columns=job"), (["a+b"], None)],
)
def test_a_configs_table_is_written_as_a_command_where_text_can_hold_it(columns, typed, loans, tmp_path):
    loans[:300].rename(columns={"coin": "a+b"}).to_csv(file := tmp_path / "loans.csv", index=False)
    defense = [{"name": "drop", "columns": columns}]
    result = audit.run(data=file, target="approved", model="linear", defense=defense, references=False)
    assert typed in shlex.split(result.command) if typed else result.command is None
    assert not typed or f"{typed} then parity" in shlex.split(reruns.defended(result, "parity", place="last"))


def test_no_advice_trades_private_training_for_another_defense(failed):
    private = failed.model_copy(update={"defenses": [failed.defenses[0].model_copy(update={"trains": True})]})
    assert reruns.defended(failed, "parity", place="last")
    assert not reruns.defended(private, "parity", place="last")
