"""Reruns each command of docs/benchmarks.md that needs no second environment. `make bench` calls it.

AUDIT_DATA_DIR=FOLDER python benchmarks/everything.py [SCRIPT ...]

It takes hours. Each command's output is shown, and kept in build/bench/.
"""

import os
import subprocess
import sys
from pathlib import Path

HERE, OUT = Path(__file__).parent, Path("build/bench")
COMMANDS = {
    "main_job": [""],
    "explain": [""],
    "shared_network": [""],
    "jobs": [""],
    "resuming": [""],
    "scale": [""],
    "adult_cloak": [""],
    "regression": ["wages", "loans", "applications", "membership"],
    "mnist_cloak": ["0 1 2"],
    "hiding": ["adult 0 1 2 3 4", "utkface", "activity 0 1 2"],
    "reproductions": ["budget 0 1 2 3 4", "black-box 0 1 2", "schemes", "forest 0 1 2"],
    "celeba": ["black-box"],
    "generalize": ["adult", "populations"],
    "parity": [""],
    "fix": ["forest", "adult", "wages", "loans", "bank"],
    "release_speed": [""],
    "saved_predictions": [""],
    "membership": [""],
    "stacked_shadows": [""],
    "boosters": [""],
    "text": ["attacker", "frontier"],
    "language_model": [f"{part} {OUT}/tuned" for part in ("membership", "controls", "secrets", "speed")],
    "tables": ["strength", "null", "scale"],
    "private_training": [""],
    "canary": ["0 1 2"],
    "private_regression": [""],
}


def succeeds(script: str, arguments: str) -> bool:
    print(f"\n== {script}.py {arguments}", flush=True)
    command = [sys.executable, "-u", HERE / f"{script}.py", *arguments.split()]
    log = OUT / f"{'-'.join([script, *arguments.split()[:1]])}.txt"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process, log.open("w") as file:
        for line in process.stdout:
            print(line, end="", flush=True)
            file.write(line)
    return process.returncode == 0


def main(scripts: list[str]) -> None:
    if unknown := set(scripts) - COMMANDS.keys():
        sys.exit(f"There is no benchmark {min(unknown)}. Choose from: {', '.join(COMMANDS)}.")
    if not scripts and "AUDIT_DATA_DIR" not in os.environ:
        sys.exit("Set AUDIT_DATA_DIR, as docs/benchmarks.md describes.")
    OUT.mkdir(parents=True, exist_ok=True)
    runs = [(script, arguments) for script in scripts or COMMANDS for arguments in COMMANDS[script]]
    if failed := [" ".join(run).strip() for run in runs if not succeeds(*run)]:
        sys.exit(f"Skipped or failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main(sys.argv[1:])
