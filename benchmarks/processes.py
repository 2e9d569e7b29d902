"""Runs a command for a benchmark, and counts the memory of its workers too. Linux only."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

AUDIT = (sys.executable, "-m", "audit")


@dataclass(frozen=True)
class Cost:
    """`gigabytes` is the peak of the resident memory, over the process and its children.

    The libraries that they share count once.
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
    began, peak, looks = time.perf_counter(), 0, count()
    process = start(*command, folder=folder, stdout=stdout)
    parent, children = psutil.Process(process.pid), []
    while process.poll() is None:
        with suppress(psutil.Error):  # one of them has just ended
            if next(looks) % 20 == 0:  # to list them each time would take a twentieth of a core
                children = parent.children(recursive=True)
            held = [own.memory_info() for own in [parent, *children]]
            peak = max(peak, sum(own.rss - own.shared for own in held) + max(own.shared for own in held))
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.05)
    if process.returncode:
        sys.exit(f"Exit code {process.returncode}: {command}")
    return Cost(time.perf_counter() - began, peak / 1e9)


def result_in(folder: str | Path, out: str = "audit-out") -> dict:
    return json.loads(Path(folder, out, "result.json").read_text())
