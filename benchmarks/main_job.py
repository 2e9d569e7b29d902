"""Time and memory of the main job and of `audit --help`, each beside a peer in the same run.

The job's peer is the least that one could script by hand: scikit-learn's MLP for the task and its
gradient boosting for each attribute, with no defense, references, controls or report.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from processes import AUDIT, compile_checkout, measure, result_in

JOB = (*AUDIT, "run", "--defense", "cloak", "--attack", "attribute")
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


def start_up(*command: str | Path) -> float:
    seconds = []
    for _ in range(7):
        began = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def main() -> None:
    compile_checkout()
    helps = start_up(Path(sys.executable).with_name("audit"), "--help")
    typer = start_up(sys.executable, "-c", "import typer")
    print(f"audit --help: {helps:.2f} s (target 0.5), {helps / typer:.1f} times importing Typer")

    costs, measurements = {"cold": [], "from the cache": [], "one job": [], "peer": []}, []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            for kind, options in (
                ("cold", ()),
                ("from the cache", ()),
                ("one job", ("--jobs=1", "--no-cache")),
            ):
                costs[kind].append(measure(*JOB, *options, folder=folder))
                measurements.append(result_in(folder)["measurements"])
            costs["peer"].append(measure(sys.executable, "-c", PEER, folder=folder))
    seconds = {kind: statistics.median(cost.seconds for cost in own) for kind, own in costs.items()}
    for kind, own in costs.items():
        peak = max(cost.gigabytes for cost in own)
        ratio = seconds[kind] / seconds["peer"]
        print(f"{kind}: {seconds[kind]:.1f} s, {ratio:.2f} times the peer, {peak:.2f} GB")
    print("targets: 1.2 times the peer, 0.15 from the cache, 1.5 GB")
    print(f"same measurements in {len(measurements)} runs: {all(m == measurements[0] for m in measurements)}")


if __name__ == "__main__":
    main()
