"""Mutual information by counts, neighbours and a classifier, and the Gaussian channel's bound."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from attribute_cases import HALVES, Leak, fitted
from people import EVEN, UNEVEN, People, noise, trait
from results import tags
from scipy import special, stats
from trials import Alarm, Case, Interval, Trial

from audit.core.measurement import Estimate
from audit.core.space import Array
from audit.information.channel import upper_bound
from audit.information.choice import TRUSTED_DIMENSIONS, Side, information, open_above
from audit.information.discrete import discrete_information
from audit.information.ksg import ksg_information
from audit.stats.classification import bits_revealed


def _judged(title: str, estimator: str, found: Estimate, truth: float) -> Trial:
    trial: Trial = {title: Interval(found, truth)}
    if not truth:
        figure = found.named("mi.estimate", estimator=estimator)
        trial["“Dependent”"] = Alarm("Dependent" in tags([figure]))
    return trial


def _bits(shares: Array, given: Array) -> float:
    """`given` holds the other side's distribution for each value."""
    return round(stats.entropy(shares @ given, base=2) - shares @ stats.entropy(given, base=2, axis=1), 12)


def counts(
    shares: tuple[float, ...], given: Array, people: People, rng: np.random.Generator
) -> Iterator[Trial]:
    """An attribute of each person, against a decision on each row."""
    truth = _bits(np.array(shares), given)
    while True:
        unit = people.draw(rng)
        attribute = trait(unit, shares, rng)
        decision = (special.ndtr(noise(unit, rng))[:, None] > given.cumsum(axis=1)[attribute]).sum(axis=1)
        found, null = discrete_information(decision, attribute, unit, rng)
        trial = _judged("Counts", "discrete", found, truth)
        yield trial if truth else trial | {"The null's range": Interval(null, found.value)}


def sparse_text(values: int, lean: float, rows: int, rng: np.random.Generator) -> Iterator[Trial]:
    """As `audit mi` chooses, for a text column whose values each make a coin lean one way or the other."""
    heads = 0.5 + lean * (-1) ** np.arange(values)
    truth = _bits(np.full(values, 1 / values), np.column_stack([heads, 1 - heads]))
    while True:
        text = rng.integers(values, size=rows)
        sides = (Side(1.0 * c[:, None], np.array([True])) for c in (rng.random(rows) < heads[text], text))
        found = information(*sides, rng, lambda _: None)[0]
        yield _judged("Counts or KSG", found.labels["estimator"], found, truth)


def _between(x: Array, z: Array, truth: float, rng: np.random.Generator) -> Trial:
    """As `audit mi` gives it. Past two columns a side, the classifier that it also trains is left out."""
    if x.shape[1] > TRUSTED_DIMENSIONS:
        rows = np.arange(len(x))
        found = open_above(ksg_information(x, z, rng).named("mi.estimate"), rows, rows)
    else:
        sides = (Side(1.0 * side, np.zeros(side.shape[1], bool)) for side in (x, z))
        found = information(*sides, rng, lambda _: None)[0]
    return _judged("KSG", "ksg", found, truth)


def neighbours(width: int, correlation: float, rows: int, rng: np.random.Generator) -> Iterator[Trial]:
    truth = -width / 2 * np.log2(1 - correlation**2)
    while True:
        x, own = rng.normal(size=(2, rows, width))
        yield _between(x, correlation * x + (1 - correlation**2) ** 0.5 * own, truth, rng)


def neighbours_of_a_class(shift: float, rows: int, rng: np.random.Generator) -> Iterator[Trial]:
    """A column of two values, all ties, against a number."""
    truth = _bits_of_a_shift(shift)
    while True:
        x = rng.integers(2, size=(rows, 1))
        yield _between(x, shift * x + rng.normal(size=x.shape), truth, rng)


def neighbours_in_stripes(width: int, rows: int, rng: np.random.Generator) -> Iterator[Trial]:
    """Against x, each column of z lies in three stripes that cover 40% of the square."""
    while True:
        x, own = rng.random((2, rows, width))
        yield _between(x, (3 * x + 0.4 * own) % 1, -width * np.log2(0.4), rng)


def _bits_of_a_shift(shift: float) -> float:
    """Between a fair coin and a normal number that it moves by `shift`."""
    return 1 - stats.norm.expect(lambda z: np.logaddexp(0, -shift * z - shift**2 / 2)) / np.log(2)


def classifier(shift: float, rows: int, rng: np.random.Generator) -> Iterator[Trial]:
    """Against the information itself, which it bounds from below."""
    leak = Leak(HALVES, shift)
    classify, truth = fitted(leak).classify, _bits_of_a_shift(shift * 2**0.5) if shift else 0
    while True:
        x, secret, unit = leak.sample(People(rows), rng)
        found = bits_revealed(classify(x), secret, unit)
        yield _judged("Classifier", "classifier", found, truth) | {
            "Classifier": Interval(found, truth, "low")
        }


def channel(width: int, is_mixed: bool, people: People, rng: np.random.Generator) -> Iterator[Trial]:
    """With normal inputs the bound is tight, which makes them its hardest case."""
    mixing, sigma = rng.normal(size=(width, width)) / width**0.5, rng.uniform(0.1, 0.5, width)
    mixing = mixing if is_mixed else np.eye(width)
    truth = np.linalg.slogdet(np.eye(width) + mixing.T @ mixing / np.outer(sigma, sigma))[1] / 2 / np.log(2)
    while True:
        unit = people.draw(rng)
        found = upper_bound(noise(unit, rng, width) @ mixing, sigma, unit)
        yield {"Gaussian channel": Interval(found, truth, "high")}


def _coins(*heads: float) -> Array:
    return np.column_stack([heads, 1 - np.array(heads)])


CASES = [
    *(
        Case(f"{title}, {people}", partial(counts, shares, given, people))
        for title, shares, given, layouts in (
            ("2 by 2, independent", HALVES, _coins(0.3, 0.3), (People(500), UNEVEN)),
            ("2 by 2, weak", HALVES, _coins(0.3, 0.45), (People(60), People(500), UNEVEN)),
            ("2 by 2, nearly equal", HALVES, _coins(0.02, 0.98), (People(60),)),
            ("2 by 2, a 5% value", (0.95, 0.05), _coins(0.1, 0.6), (People(200),)),
            ("6 by 6, independent", (1 / 6,) * 6, np.full((6, 6), 1 / 6), (EVEN,)),
            ("6 by 6", (1 / 6,) * 6, 0.1 + 0.4 * np.eye(6), (People(200), EVEN)),
        )
        for people in layouts
    ),
    Case("50 text values, independent, 150 rows", partial(sparse_text, 50, 0, 150)),
    Case("50 text values, 150 rows", partial(sparse_text, 50, 0.3, 150)),
    *(
        Case(f"{width} a side, correlation {r}, {rows:,} rows", partial(neighbours, width, r, rows))
        for width, r, rows in (
            (1, 0, 300),
            (1, 0.6, 60),
            (1, 0.999, 300),
            (2, 0.9, 300),
            (5, 0, 100),
            (5, 0.7, 100),
        )
    ),
    Case("Stripes, 1 a side, 500 rows", partial(neighbours_in_stripes, 1, 500)),
    Case("Stripes, 2 a side, 500 rows", partial(neighbours_in_stripes, 2, 500)),
    Case("A class and a number, 500 rows", partial(neighbours_of_a_class, 3, 500)),
    Case("Classifier, independent, 300 rows", partial(classifier, 0, 300)),
    Case("Classifier, nearly certain, 100 rows", partial(classifier, 3, 100)),
    *(
        Case(f"Width {width}, {people}", partial(channel, width, True, people))
        for width, people in ((1, People(50)), (10, People(2000)), (50, People(40)), (30, EVEN), (5, UNEVEN))
    ),
    Case("Width 100, unrelated features, 30 rows", partial(channel, 100, False, People(30))),
]
