"""Sixteen forest shadows on Adult: with one job, with two, and on a cluster of two workers.

python benchmarks/jobs.py
"""

import statistics
import tempfile

from distributed import LocalCluster
from processes import AUDIT, measure, result_in

JOB = (*AUDIT, *["run", "--model", "forest", "--attack", "membership:shadows=16", "--no-cache"])


def main() -> None:
    seconds, measurements = {"one job": [], "two jobs": [], "cluster": []}, []
    with tempfile.TemporaryDirectory() as folder:

        def run(kind: str, *options: str) -> None:
            seconds[kind].append(measure(*JOB, *options, folder=folder).seconds)
            measurements.append(result_in(folder)["measurements"])

        for _ in range(3):
            run("one job", "--jobs", "1")
            run("two jobs", "--jobs", "2")
        with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
            run("cluster", "--cluster", cluster.scheduler_address)
    alone = statistics.median(seconds["one job"])
    for kind, own in seconds.items():
        print(f"{kind}: {statistics.median(own):.1f} s, {alone / statistics.median(own):.2f} times as fast")
    print("target: 1.6 times with two jobs")
    print(f"same measurements in {len(measurements)} runs: {all(m == measurements[0] for m in measurements)}")


if __name__ == "__main__":
    main()
