"""The product as users get it: installed elsewhere, and run among files that share its folders' names."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from audit import Result

ROOT = Path(__file__).parents[1]
SOURCES = ("audit", "attacks", "defenses", "metrics", "reports")
FILES = ("pyproject.toml", "README.md", "LICENSE", "NOTICE", ".gitignore")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def as_wheel(project):
    run(sys.executable, "-m", "build", "--no-isolation", project)  # through an sdist
    return next(project.glob("dist/*.whl"))


def as_git_url(project):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "test"]):
        run("git", *arguments, cwd=project)
    return f"git+{project.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_the_main_job_runs_outside_the_checkout(tmp_path, package):
    project, site, work = tmp_path / "project", tmp_path / "site", tmp_path / "work"
    for name in SOURCES:
        shutil.copytree(ROOT / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in FILES:
        shutil.copy(ROOT / name, project)
    offline = ("--no-deps", "--no-index", "--no-build-isolation")
    run(sys.executable, "-m", "pip", "install", *offline, "--target", site, package(project))
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"audit", "bin", "privacy_audit"}

    work.mkdir()
    for name in SOURCES[1:]:
        (work / f"{name}.py").write_text("raise SystemExit('the wrong module was imported')")
    # -S skips the hook of the editable install, so nothing can come from the checkout.
    path = os.pathsep.join(map(str, [work, site, sysconfig.get_path("purelib")]))
    job = ("run", "--defense", "cloak", "--attack", "attribute")
    out = run(
        sys.executable, "-S", site / "bin" / "audit", *job, cwd=work, env=os.environ | {"PYTHONPATH": path}
    )

    result = Result.load(work / "audit-out")
    labels = {"attribute": "sex", "observes": "release", "adversary": "retrained"}
    leak = {m.labels["defense"]: m for m in result.select("attribute.auc", **labels)}
    assert leak["none"].value == 1
    assert leak["cloak"].low > 0.7
    assert result.select("utility.accuracy", defense="none")[0].value > 0.845
    assert result.select("utility.accuracy_loss", defense="cloak")[0].value == pytest.approx(0.01, abs=0.01)
    assert "Cloak does not hide sex" in out
    assert "Cloak does not hide sex" in (work / "audit-out" / "report.html").read_text()
