"""The canary audits, against a mechanism whose epsilon is exactly what it proves."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special
from trials import Alarm, Case, Interval, Trial

from audit.attacks.canary.design import Stage
from audit.attacks.canary.many_runs import many_runs
from audit.attacks.canary.one_run import one_run
from audit.core.domain import Domain
from audit.core.measurement import Estimate
from audit.core.plugins import FAMILY_LEVEL
from audit.core.space import Array, Space
from audit.stats.epsilon import epsilon_from_errors
from audit.stats.intervals import ALPHA

FEATURES, ROWS, RUNS = 16, 10, 50
DELTA = 1e-9


@dataclass(frozen=True)
class RandomisedResponse:
    """Says of an input and each class whether it was trained on them, and lies just often enough."""

    epsilon: float
    rng: np.random.Generator
    seen: frozenset[tuple[bytes, int]]

    def predict(self, x: Array) -> Array:
        keys = [row.tobytes() for row in x.astype(float)]
        is_seen = np.array([[(key, label) in self.seen for label in (0, 1)] for key in keys])
        return 1.0 * (is_seen ^ (self.rng.random(is_seen.shape) < special.expit(-self.epsilon)))

    def state(self) -> dict[str, Array]:
        return {}


def audits(epsilon: float, names: tuple[str, ...], rng: np.random.Generator) -> Iterator[Trial]:
    """The audits share their levels, and the larger epsilon is reported."""
    space = Space(kind="array", shape=(FEATURES,), center=(0,) * FEATURES, scale=(1,) * FEATURES)
    domain = Domain(space=space, low=(0,) * FEATURES, high=(1,) * FEATURES, classes=("0", "1"), rows=ROWS)
    x, y = rng.random((ROWS + 100, FEATURES), np.float32), np.arange(ROWS + 100) % 2
    stage, levels = Stage(x[:ROWS], y[:ROWS], x[ROWS:], y[ROWS:], domain), np.array([ALPHA, FAMILY_LEVEL])

    def train(x: Array, y: Array, _: Domain) -> RandomisedResponse:
        return RandomisedResponse(
            epsilon, rng, frozenset(zip(map(bytes, x.astype(float)), y.tolist(), strict=True))
        )

    audit = {"one-run": partial(one_run, train, stage), "many-runs": partial(many_runs, train, [stage], RUNS)}
    while True:
        outcomes = [audit[name](DELTA, *levels / len(names), rng) for name in names]
        measured = max(outcome.epsilon for outcome in outcomes)
        yield {
            "Measured epsilon": Interval(Estimate.exact(measured, n=outcomes[0].n), epsilon, "low"),
            "Measured above the true epsilon": Alarm(measured > epsilon),
            "Canary control fails": Alarm(any(outcome.shuffled > 0 for outcome in outcomes), FAMILY_LEVEL),
        }


def errors(epsilon: float, runs: int, rng: np.random.Generator) -> Iterator[Trial]:
    """The last step of the many-run audit, at a size too large to repeat whole."""
    while True:
        measured = float(epsilon_from_errors(*rng.binomial(runs, special.expit(-epsilon), 2), runs, DELTA))
        yield {"Measured epsilon": Interval(Estimate.exact(measured, n=2 * runs), epsilon, "low")}


CASES = [
    Case("One run, epsilon 0", partial(audits, 0, ("one-run",))),
    Case("One run, epsilon 2", partial(audits, 2, ("one-run",))),
    Case(f"One run and {RUNS} runs, epsilon 2", partial(audits, 2, ("one-run", "many-runs"))),
    Case("1,000 runs, epsilon 1", partial(errors, 1, 1000)),
]
