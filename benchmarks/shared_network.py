"""What the attribute attacker would miss if one MLP had a head for each attribute.

python benchmarks/shared_network.py

One attribute is plain to see. The other lies mostly in the product of three columns, under fresh noise.
The case is built to be hard for sharing. The shared network's seconds cover both attributes.
"""

import copy
import time
from itertools import islice

import numpy as np
import torch
from torch import nn

from audit.learners import classical, neural
from audit.learners.problem import Classifier, Problem
from audit.learners.strongest import strongest
from audit.models.adam import Adam
from audit.models.training import batches, seeded
from audit.stats.classification import auc

ROWS, VALIDATION_ROWS, SCORED_ROWS, COLUMNS, NOISE, BATCH = 20_000, 3000, 9000, 20, 0.9, 256


def with_heads(problems: list[Problem], rng: np.random.Generator) -> Classifier:
    """The attacker's MLP and schedule, on the same rows for every head. It gives the first, at its best."""
    first, heads = problems[0], len(problems)
    with seeded(rng):
        network = nn.Sequential(
            *(nn.Linear(COLUMNS, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU()),
            *(nn.Linear(128, 2 * heads), nn.Unflatten(1, (2, heads))),
        )
    labels = torch.from_numpy(np.column_stack([own.labels for own in problems]))
    truth = torch.from_numpy(np.column_stack([own.validation_labels for own in problems]))

    def losses(seen: np.ndarray, labels: torch.Tensor) -> torch.Tensor:
        logits = network(torch.from_numpy(first.scaler(seen)))
        return nn.functional.cross_entropy(logits, labels, reduction="none").mean(dim=0)

    optimizer, stream = Adam(network.parameters(), 3e-3, weight_decay=0.05), batches(ROWS, BATCH, rng)
    lowest, best, slowdowns = torch.full((heads,), torch.inf), network, 0
    for round_number in range(1, neural.MOST_ROUNDS + 1):
        for batch in islice(stream, ROWS // BATCH):
            optimizer.zero_grad()
            losses(first.observe(batch), labels[batch]).sum().backward()
            optimizer.step()
        now = losses(first.validation, truth).detach()
        best = copy.deepcopy(network) if now[0] < lowest[0] else best
        if (now > lowest * (1 - neural.SMALLEST_GAIN)).all() and round_number >= neural.FEWEST_ROUNDS:
            slowdowns, optimizer.rate = slowdowns + 1, optimizer.rate * 0.3
        lowest = lowest.minimum(now)
        if slowdowns > neural.SLOWDOWNS:
            break
    return lambda seen: best(torch.from_numpy(first.scaler(seen)))[..., 0].detach().log_softmax(1).numpy()


def trial(rng: np.random.Generator) -> dict[str, tuple[float, float]]:
    """For each kind of MLP, the whole attacker's AUC for the hard attribute, and the MLP's seconds."""
    x = rng.normal(size=(ROWS + VALIDATION_ROWS + SCORED_ROWS, COLUMNS))
    hard = np.sign(x[:, :3].prod(axis=1)) + 0.3 * x[:, 3] + 0.5 * rng.normal(size=len(x)) > 0

    def release(index: np.ndarray) -> np.ndarray:
        return (x[index] + NOISE * rng.normal(size=(len(index), COLUMNS))).astype(np.float32)

    checked, scored = np.split(np.arange(ROWS, len(x)), [VALIDATION_ROWS])
    validation, seen = release(checked), release(scored)
    problem, easy = (
        Problem(release, own[:ROWS], validation, own[checked], 2, noisy=True)
        for own in (hard.astype(int), (x[:, 4] > 0).astype(int))
    )
    others = {"linear": classical.linear(problem, rng), "boosting": classical.boosting(problem, rng)}
    networks = {
        "the attacker's own": lambda: neural.mlp(problem, rng),
        "this script's, with one head": lambda: with_heads([problem], rng),
        "shared with the easy attribute": lambda: with_heads([problem, easy], rng),
    }
    found = {}
    for name, train in networks.items():
        start = time.process_time()
        fitted = others | {"mlp": train()}
        seconds = time.process_time() - start
        best = strongest(problem, rng, learners={key: lambda *_, f=f: f for key, f in fitted.items()})
        found[name] = auc(best.classify(seen), hard[scored].astype(int), [0, 1]).value, seconds
    return found


def main() -> None:
    torch.set_num_threads(1)  # as in a task
    trials = [trial(np.random.default_rng(seed)) for seed in range(10)]
    for name in trials[0]:
        aucs, seconds = np.array([own[name] for own in trials]).T
        print(f"{name}: AUC {aucs.mean():.3f} ({aucs.min():.3f} to {aucs.max():.3f}), {seconds.mean():.1f} s")


if __name__ == "__main__":
    main()
