"""Runs a command for a benchmark, and counts the memory of its workers too. Linux only."""

import compileall
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

AUDIT = (sys.executable, "-m", "audit")


def compile_checkout() -> None:
    """As pip does for the peers. Under PYTHONDONTWRITEBYTECODE, each run would otherwise compile it anew."""
    for package in ("audit", "attacks", "defenses", "metrics", "reports"):
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=2)


@dataclass(frozen=True)
class Cost:
    """`gigabytes` is the peak of the resident memory, over the process and its children.

    What they share counts once.
    """

    seconds: float
    gigabytes: float


def start(*command: object, folder: str | Path, stdout: object = subprocess.DEVNULL) -> subprocess.Popen:
    """It works in `folder` and keeps its cache there."""
    return subprocess.Popen(
        list(map(str, command)),
        cwd=folder,
        env=os.environ | {"XDG_CACHE_HOME": str(Path(folder, "cache").resolve())},
        stdout=stdout,
        stderr=subprocess.DEVNULL,
    )


def measure(*command: object, folder: str | Path, stdout: object = subprocess.DEVNULL) -> Cost:
    began, peak, next_look = time.perf_counter(), 0, 0.0
    process = start(*command, folder=folder, stdout=stdout)
    parent = psutil.Process(process.pid)
    while process.poll() is None:
        with suppress(psutil.Error):  # one of them has just ended
            peak = max(peak, parent.memory_info().rss)
            # Counting shared pages is slow, so it gets a fiftieth of a core.
            if time.perf_counter() > next_look:
                now = time.thread_time()
                held = sum(own.memory_full_info().pss for own in [parent, *parent.children(recursive=True)])
                peak, next_look = max(peak, held), time.perf_counter() + 50 * (time.thread_time() - now)
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.05)
    if process.returncode:
        sys.exit(f"Exit code {process.returncode}: {command}")
    return Cost(time.perf_counter() - began, peak / 1e9)


def result_in(folder: str | Path, out: str = "audit-out") -> dict:
    return json.loads(Path(folder, out, "result.json").read_text())
