"""Cloak on all of MNIST: the task's accuracy at each suppression, and who can still read the digit.

AUDIT_DATA_DIR=FOLDER python benchmarks/mnist_cloak.py [SEED ...]
"""

import os
import sys
from pathlib import Path

import audit

TARGETS = {
    "none": 0.991,
    "cloak:suppress=0.8": 0.97,
    "cloak:suppress=0.9": 0.945,
    "cloak:suppress=0.95": 0.905,
}


def show(title: str, measurement: audit.Measurement, target: float | None = None) -> None:
    aim = f", target {target:.1%}" if target else ""
    print(
        f"  {title}: {measurement.value:.2%} ({measurement.low:.2%} to {measurement.high:.2%}){aim}",
        flush=True,
    )


def main(data: Path, seed: int) -> None:
    print(f"seed {seed}")
    options = {"data": data, "target": "above_five", "private": "digit", "references": False, "seed": seed}
    result = audit.run(defense=list(TARGETS), **options)
    for (defense, target), accuracy in zip(TARGETS.items(), result.select("utility.accuracy"), strict=True):
        show(f"task accuracy, {defense}", accuracy, target)
    result = audit.run(defense="cloak:suppress=0.95", attack="attribute", **options)
    for adversary, target in (("retrained", 0.94), ("frozen", None)):
        (accuracy,) = result.select("attribute.accuracy", observes="release", adversary=adversary)
        show(f"digit read at 0.95, {adversary}", accuracy, target)


if __name__ == "__main__":
    if "AUDIT_DATA_DIR" not in os.environ:
        sys.exit("Skipped: set AUDIT_DATA_DIR to a folder with mnist.npz, as docs/benchmarks.md describes.")
    for seed in sys.argv[1:] or ["0"]:
        main(Path(os.environ["AUDIT_DATA_DIR"], "mnist.npz"), int(seed))
