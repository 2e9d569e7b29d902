"""Kills an audit at random moments and runs it again, and lets two audits share one cache.

python benchmarks/resuming.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from processes import AUDIT, measure, result_in, start

JOB = (
    *AUDIT,
    *["run", "--max-rows", "12000", "--seed", "0", "--defense", "cloak", "--defense", "dp-bcd"],
    *["--attack", "attribute", "--attack", "membership:shadows=4"],
)
KILLS = 10


def killed_and_resumed(after: float, earlier: bytes, expected: list) -> None:
    with tempfile.TemporaryDirectory() as folder:
        stored = Path(folder, "audit-out", "result.json")
        stored.parent.mkdir()
        stored.write_bytes(earlier)
        process = start(*JOB, folder=folder)
        time.sleep(after)
        process.kill()
        process.wait()
        is_whole = result_in(folder)["measurements"] == expected
        entries = sum(path.suffix != ".tmp" for path in Path(folder).glob("cache/*/tasks/*"))
        measure(*JOB, folder=folder)
        result = result_in(folder)
        print(
            f"killed at {after:4.1f} s with {entries:2} cache entries: {result['tasks']}, "
            f"same measurements: {result['measurements'] == expected}, stored result whole: {is_whole}",
            flush=True,
        )


def sharing(expected: list) -> None:
    with tempfile.TemporaryDirectory() as folder:
        audits = {out: start(*JOB, "--out", out, folder=folder) for out in ("first", "second")}
        for out, process in audits.items():
            code, result = process.wait(), result_in(folder, out)
            is_same = result["measurements"] == expected
            print(f"sharing a cache: exit code {code}, {result['tasks']}, same measurements: {is_same}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        seconds, whole = measure(*JOB, folder=folder).seconds, result_in(folder)
        earlier = Path(folder, "audit-out", "result.json").read_bytes()
    print(f"uninterrupted: {seconds:.1f} s, {whole['tasks']}", flush=True)
    for after in np.sort(np.random.default_rng(0).uniform(0, seconds, KILLS)):
        killed_and_resumed(after, earlier, whole["measurements"])
    sharing(whole["measurements"])


if __name__ == "__main__":
    main()
