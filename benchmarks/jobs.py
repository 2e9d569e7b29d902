"""Sixteen forest shadows on Adult: with one job, with two, and on a cluster of two workers.

python benchmarks/jobs.py

The clock covers the whole command. "Added" is the attack added to an audit whose forest is cached.
"""

import statistics
import tempfile
from collections import defaultdict

from distributed import LocalCluster
from processes import AUDIT, measure, result_in

FOREST = (*AUDIT, "run", "--model", "forest")


def main() -> None:
    seconds, measurements = defaultdict(list), []

    def run(start: str, kind: str, *options: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            if start == "added":
                measure(*FOREST, folder=folder)
            cost = measure(*FOREST, "--attack", "membership:shadows=16", *options, folder=folder)
            seconds[start, kind].append(cost.seconds)
            measurements.append(result_in(folder)["measurements"])

    for start in ("cold", "added") * 3:
        run(start, "one job", "--jobs", "1")
        run(start, "two jobs", "--jobs", "2")
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        run("cold", "cluster", "--cluster", cluster.scheduler_address)
    for (start, kind), own in seconds.items():
        median, alone = statistics.median(own), statistics.median(seconds[start, "one job"])
        spread = f"{min(own):.1f} to {max(own):.1f}"
        print(f"{start}, {kind}: {median:.1f} s ({spread}), {alone / median:.2f} times as fast")
    print("target: 1.6 times with two jobs")
    print(f"same measurements in {len(measurements)} runs: {all(m == measurements[0] for m in measurements)}")


if __name__ == "__main__":
    main()
