"""How often a negative control calls a sound attack invalid. The canary's is among the epsilon cases."""

from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
from attribute_cases import RARE, Leak
from people import UNEVEN, People, noise
from reconstruction_cases import inputs
from scipy import special
from trials import Alarm, Case, Trial

from audit.attacks.attribute import controls as attribute_controls
from audit.attacks.attribute.game import Game, Side
from audit.attacks.attribute_query import inference as query
from audit.attacks.membership.best import best_scores
from audit.attacks.membership.candidates import Candidates
from audit.attacks.membership.controls import Controls
from audit.attacks.reconstruction import inference as reconstruction
from audit.attacks.reconstruction.decoder import Pairs
from audit.core.measurement import Estimate
from audit.core.plugins import FAMILY_LEVEL
from audit.core.rows import Rows, deal
from audit.core.space import Array
from audit.learners import classical
from audit.learners.strongest import strongest
from audit.stats.intervals import share_removed


def attribute(people: People, rng: np.random.Generator) -> Iterator[Trial]:
    """With the linear learner alone, for speed. Shuffling makes the level the same for any learner."""
    leak, quick = Leak(RARE, 2), partial(strongest, learners={"linear": classical.linear})

    def side(people: People) -> Side:
        x, secret, unit = leak.sample(people, rng)
        return Side(Rows(x, secret, {}, unit, unit), np.arange(len(unit)), secret)

    training, validation = side(People(200)), side(People(200))
    while True:
        game = Game(["0", "1"], [0, 1], training, validation, side(people), image=False)
        if game.evaluation.secret.sum() < 10:  # the attack would not be run
            continue
        with patch.object(attribute_controls, "strongest", quick):
            found = attribute_controls.run_controls(game, lambda side: side.x, noisy=False, tests=1, rng=rng)
        yield {"Attribute control fails": Alarm(found.failure is not None, FAMILY_LEVEL)}


def membership(people: People, rng: np.random.Generator) -> Iterator[Trial]:
    """The classifier that sees only the rows, and the best of three methods on shuffled memberships."""
    while True:
        unit = people.draw(rng)
        rows = Rows(noise(unit, rng, 3), 0 * unit, {}, unit, unit)
        controls = Controls(Candidates(rows, unit % 2 == 1, rows[:0], 0))
        controls.check_rows(rng)
        controls.check_attack(partial(_best_of_three, rows, rng), noise(unit, rng), rng)
        yield {"Membership control fails": Alarm(bool(controls.failures), FAMILY_LEVEL)}


def _best_of_three(rows: Rows, rng: np.random.Generator, signal: Array, member: Array) -> Array:
    folds = deal(rows.unit, [len(rows) * fold // 5 for fold in range(1, 5)], rng)
    methods = {str(method): signal + own for method, own in enumerate(rows.x.T)}
    return best_scores(methods, member, rows.unit, folds)[0]


def decoder(people: People, rng: np.random.Generator) -> Iterator[Trial]:
    known, checked = inputs(np.arange(300), rng), inputs(np.arange(100), rng)
    pairs = Pairs(known.__getitem__, known, checked, checked)
    while True:
        unit = people.draw(rng)
        x = inputs(unit, rng)
        found = reconstruction._controls(pairs, x, x, partial(_recovered, x, known.mean(axis=0), unit), rng)
        failure = reconstruction._failure(found["planted"], found["permuted"], 1)
        yield {"Reconstruction control fails": Alarm(failure is not None, FAMILY_LEVEL)}


def _recovered(x: Array, mean: Array, unit: Array, guess: Array) -> Estimate:
    return share_removed(((guess - x) ** 2).sum(axis=1), ((mean - x) ** 2).sum(axis=1), unit)


def queries(people: People, rng: np.random.Generator) -> Iterator[Trial]:
    """Shuffled answers change some guesses, at best as often for the better as for the worse."""
    while True:
        unit = people.draw(rng)
        own = noise(unit, rng)
        prior, shuffled = (1.0 * (own + 0.3 * noise(unit, rng) < special.ndtri(0.8)) for _ in range(2))
        failure = query._failure(np.ones(len(unit)), shuffled, prior, 1, unit, 1)
        yield {"Query control fails": Alarm(failure is not None, FAMILY_LEVEL)}


CASES = [
    Case(f"Attribute, a 5% value, {UNEVEN}", partial(attribute, UNEVEN)),
    Case(f"Membership, {UNEVEN}", partial(membership, UNEVEN)),
    Case("Reconstruction, 100 rows", partial(decoder, People(100))),
    Case(f"Queries, {UNEVEN}", partial(queries, UNEVEN)),
]
