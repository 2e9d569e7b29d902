"""Our membership attack beside SACRO-ML's LiRA and ART's black-box attack, on Adult. Linux only.

python -m venv build/peers && build/peers/bin/pip install -r benchmarks/membership/peers.txt
AUDIT_DATA_DIR=FOLDER python benchmarks/membership/run.py build/peers/bin/python
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd

import audit

SEEDS = range(3)
RUNS = [("ours", 16), ("ours", 2), ("sacroml", 16), ("art", 0)]


def gigabytes_in_session(session: int) -> float:
    """The resident memory of a process and all its workers."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, TypeError):  # it ended meanwhile
            if os.getsid(int(process.name)) == session:
                total += int(re.search(r"VmRSS:\s+(\d+)", (process / "status").read_text())[1])
    return total * 1024 / 1e9


def one_attack(python: str, *arguments: object) -> dict[str, float]:
    command = [python, str(Path(__file__).resolve().with_name("one_attack.py")), *map(str, arguments)]
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        process = subprocess.Popen(
            command, stdout=log, stderr=subprocess.DEVNULL, cwd=folder, start_new_session=True
        )
        peak = 0.0
        while process.poll() is None:
            peak = max(peak, gigabytes_in_session(process.pid))
            time.sleep(0.25)
        if process.returncode:
            sys.exit(f"Failed: {command}")
        log.seek(0)
        return json.loads(log.readlines()[-1]) | {"GB": peak}


def attribute_query(folder: Path, seed: int) -> dict[str, float]:
    options = {"data": folder / "members.csv", "holdout": folder / "nonmembers.csv", "target": "income"}
    result = audit.run(private="sex", model="forest", attack="attribute-query", seed=seed, **options)
    return {
        f"{m.labels['rows']}, {m.labels['adversary']}": m.value
        for m in result.select("attribute_query.accuracy")
    }


def main(folder: Path, peers: str) -> None:
    rows = []
    for target in ("forest", "mlp"):
        for seed in SEEDS:
            for tool, shadows in RUNS:
                figures = one_attack(
                    sys.executable if tool == "ours" else peers, folder, target, tool, shadows, seed
                )
                rows.append({"target": target, "tool": tool, "shadows": shadows} | figures)
                print(rows[-1], file=sys.stderr)
    means = pd.DataFrame(rows).groupby(["target", "tool", "shadows"], sort=False).mean(skipna=False)
    print(means.round(4).to_string())
    for target, seconds in means.seconds.unstack("target").items():
        ratio = seconds["sacroml", 16] / seconds["ours", 16]
        print(f"{target}: {ratio:.2f} times as fast as SACRO-ML (target 2)")
    print("attribute-query, accuracy for sex:")
    print(pd.DataFrame(attribute_query(folder, seed) for seed in SEEDS).mean().round(4).to_string())


if __name__ == "__main__":
    if "AUDIT_DATA_DIR" not in os.environ or len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(os.environ["AUDIT_DATA_DIR"], "adult_membership").resolve(), str(Path(sys.argv[1]).absolute()))
