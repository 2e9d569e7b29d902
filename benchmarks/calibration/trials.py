"""What a case is, and how its trials are counted."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np
from scipy import stats

from audit.core.measurement import Estimate
from audit.core.randomness import stream

LEAST_COVERAGE = 0.93


@dataclass(frozen=True)
class Interval:
    """A bound is judged only at the end that it `claims`."""

    estimate: Estimate
    truth: float
    claims: Literal["both", "low", "high"] = "both"


@dataclass(frozen=True)
class Alarm:
    """A verdict that the truth does not bear out. `level` is how often the product allows it."""

    raised: bool
    level: float = 0.05


Trial = dict[str, Interval | Alarm]


@dataclass(frozen=True)
class Case:
    """`trials` sets up a population, and then yields the figures of one sample after another."""

    regime: str
    trials: Callable[[np.random.Generator], Iterator[Trial]]


@dataclass(frozen=True)
class Coverage:
    """Over the trials in which the figure had a value. `above` is the share with the truth above `high`."""

    trials: int
    truth: float
    below: float
    above: float
    width: float
    claims: str

    @classmethod
    def of(cls, intervals: list[Interval]) -> "Coverage | None":
        given = [(i.estimate.low, i.truth, i.estimate.high) for i in intervals if i.estimate.status == "ok"]
        if not given:
            return None
        (low, truth, high), claims = np.array(given).T, intervals[0].claims
        below = np.mean(truth < low - 1e-12) * (claims != "high")
        above = np.mean(truth > high + 1e-12) * (claims != "low")
        width = {"both": high - low, "low": truth - low, "high": high - truth}[claims]
        return cls(len(given), truth.mean(), below, above, width.mean(), claims)

    @property
    def covered(self) -> float:
        return 1 - self.below - self.above

    @property
    def meets_target(self) -> bool:
        return round(self.covered, 9) >= LEAST_COVERAGE


@dataclass(frozen=True)
class FalseAlarms:
    trials: int
    raised: int
    level: float

    @property
    def meets_target(self) -> bool:
        """Whether an exact one-sided test at 5% leaves the level standing."""
        return stats.binom.sf(self.raised - 1, self.trials, self.level) > 0.05


def tally(topic: str, case: Case, trials: int, seed: int) -> dict[str, Coverage | FalseAlarms]:
    """Each case has its own random stream, so alone it gives the rows that it has in the whole table."""
    outcomes = defaultdict(list)
    for trial in islice(case.trials(stream(seed, topic, case.regime)), trials):
        for figure, outcome in trial.items():
            outcomes[figure].append(outcome)
    counted = {
        figure: Coverage.of(own)
        if isinstance(own[0], Interval)
        else FalseAlarms(len(own), sum(bool(alarm.raised) for alarm in own), own[0].level)
        for figure, own in outcomes.items()
    }
    return {figure: count for figure, count in counted.items() if count}
