"""The share rebuilt and the error, for a decoder fitted once by the product."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
from people import POPULATION, UNEVEN, People, noise
from results import tags
from scipy import special
from trials import Alarm, Case, Interval, Trial

from audit.attacks.reconstruction.decoder import Pairs, train_decoder
from audit.core.randomness import stream
from audit.core.space import Array
from audit.stats.intervals import mean, share_removed

Errors = Callable[[Array, np.random.Generator], tuple[Array, Array]]
"""From each row's person to the squared errors of the decoder and of guessing the mean: (rows, 4) each."""


def inputs(unit: Array, rng: np.random.Generator) -> Array:
    """Two normal numbers, a log-normal one in standard deviations, and a category that 2% have."""
    x = noise(unit, rng, 4)
    x[:, 2], x[:, 3] = np.exp(x[:, 2]) / (np.e**2 - np.e) ** 0.5, x[:, 3] < special.ndtri(0.02)
    return x.astype(np.float32)


@cache
def fitted(gain: float) -> tuple[Errors, Array, Array]:
    """The release is `gain` times the input, plus noise. With the population's mean errors, by column."""

    def release(x: Array, rng: np.random.Generator) -> Array:
        return (gain * x + rng.normal(0, [1, 1, 1, 0.3], x.shape)).astype(np.float32)

    rng = stream(0, "decoder")
    known, checked = inputs(np.arange(5000), rng), inputs(np.arange(1000), rng)
    pairs = Pairs(lambda rows: release(known[rows], rng), known, release(checked, rng), checked)
    decoder = train_decoder(pairs, rng)

    def errors(unit: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        x = inputs(unit, rng)
        return (decoder(release(x, rng)) - x) ** 2, (known.mean(axis=0) - x) ** 2

    left, whole = (e.mean(axis=0, dtype=float) for e in errors(POPULATION.draw(rng), rng))
    return errors, left, whole


def trials(gain: float, people: People, rng: np.random.Generator) -> Iterator[Trial]:
    errors, left, whole = fitted(gain)
    parts = {"Share rebuilt": [0, 1, 2, 3], "Of a normal column": [0], "Of a log-normal column": [2]}
    parts["Of a 2% category"] = [3]
    while True:
        unit = people.draw(rng)
        own, baseline = errors(unit, rng)
        shares = {
            name: Interval(
                share_removed(own[:, part].sum(axis=1), baseline[:, part].sum(axis=1), unit),
                1 - left[part].sum() / whole[part].sum(),
            )
            for name, part in parts.items()
        }
        if gain:
            yield shares | {
                "Decoder's error": Interval(mean(own.mean(axis=1), unit), left.mean()),
                "Error of guessing the mean": Interval(mean(baseline.mean(axis=1), unit), whole.mean()),
            }
        else:
            yield {"The input “Leaks”": Alarm(_is_called_a_leak(shares))}


def _is_called_a_leak(shares: dict[str, Interval]) -> bool:
    (_, whole), *columns = shares.items()
    figures = [whole.estimate.named("reconstruction.recovered", observes="release")]
    figures += [c.estimate.named("reconstruction.column_recovered", column=name) for name, c in columns]
    return "Leaks" in tags(figures)


CASES = [
    *(
        Case(f"A leak, {people}", partial(trials, 1, people))
        for people in (People(100), People(2000), UNEVEN)
    ),
    Case("No leak, 200 rows", partial(trials, 0, People(200))),
]
