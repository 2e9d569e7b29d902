"""Time and memory of the main job and of `audit --help`, each beside a peer in the same run.

The job's peer is the least that one could script by hand: scikit-learn's MLP for the task and its
gradient boosting for each attribute, with no defense, references, controls or report.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

AUDIT = str(Path(sys.executable).with_name("audit"))
PEER = """
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from audit.data.bundled import FOLDER

rows = pd.read_csv(FOLDER / "adult.csv.gz")
x = scale(pd.get_dummies(rows.drop(columns=["income", "sex", "race"])).astype(float))
MLPClassifier((128, 64), early_stopping=True, random_state=0).fit(x[:24421], rows.income[:24421] == ">50K")
for attribute in ("sex", "race"):
    HistGradientBoostingClassifier(random_state=0).fit(x[:39074], rows[attribute][:39074])
"""


def measure(*command: str) -> tuple[float, float]:
    """Seconds, and peak memory in GB as Linux counts it."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def main() -> None:
    helps = statistics.median(measure(AUDIT, "--help")[0] for _ in range(7))
    typer = statistics.median(measure(sys.executable, "-c", "import typer")[0] for _ in range(7))
    print(f"audit --help: {helps:.2f} s (target 0.5), {helps / typer:.1f} times importing Typer")

    runs, measurements = [], []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as out:
            runs.append(measure(AUDIT, "run", "--defense", "cloak", "--attack", "attribute", "--out", out))
            measurements.append(json.loads(Path(out, "result.json").read_text())["measurements"])
    seconds, peer = statistics.median(run[0] for run in runs), measure(sys.executable, "-c", PEER)[0]
    print(f"main job: {seconds:.0f} s (target 60), {seconds / peer:.1f} times the peer's {peer:.0f} s")
    print(f"peak memory: {max(run[1] for run in runs):.2f} GB (target 1.5)")
    print(f"same measurements in 3 runs: {all(m == measurements[0] for m in measurements)}")


if __name__ == "__main__":
    main()
