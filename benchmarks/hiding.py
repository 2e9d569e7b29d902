"""What `cloak:hide` leaks, beside plain Cloak.

AUDIT_DATA_DIR=FOLDER python benchmarks/hiding.py (adult | utkface | activity) [SEED ...]
"""

import os
import sys
from pathlib import Path

import audit

FOLDER = Path(os.environ.get("AUDIT_DATA_DIR", "."))
SWEEPS = {
    "adult": {"private": "sex", "defense": "cloak:hide=sex,accuracy_loss=0.025+0.035"},
    "utkface": {"data": FOLDER / "utkface.npz", "target": "gender", "positive": "male", "model": "lenet"}
    | {
        "private": "race",
        "defense": [f"cloak:{hide}accuracy_loss=0.015+0.05" for hide in ("hide=race,", "")],
    },
    "activity": {
        "data": FOLDER / "activity.npz",
        "target": "activity",
        "unit": "recording",
        "private": "subject",
    }
    | {"defense": [f"cloak:{hide}accuracy_loss=0.02+0.1" for hide in ("hide=subject,", "")]},
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in SWEEPS:
        sys.exit(f"Name the data: {', '.join(SWEEPS)}.")
    for seed in map(int, sys.argv[2:] or ["0"]):
        result = audit.sweep(**SWEEPS[sys.argv[1]], references=False, seed=seed)
        for loss in result.select("utility.accuracy_loss"):
            (leak,) = result.select("attribute.auc", observes="release", adversary="retrained", **loss.labels)
            print(f"seed {seed}, {loss.labels['setting']}: loss {loss.value:.2%}, AUC {leak.value:.3f}")
        for m in result.select("sweep.leakage_difference"):
            found = m.reason or f"{m.value:+.3f} ({m.low:+.3f} to {m.high:+.3f})"
            print(f"  hiding less plain at a loss of {m.labels['accuracy_loss']}: {found}")
        sys.stdout.flush()
