"""Who gets the positive decision, and who gets it when they should."""

from collections.abc import Iterator

from audit.core.measurement import Measurement
from audit.core.plugins import Context, DefendedSystem, Metric
from audit.stats.fairness import DEFINITIONS, compare_decisions


class Fairness(Metric):
    """Selection and error rates by private group, and the gaps between groups."""

    name = "fairness"
    definitions = DEFINITIONS

    def measure(self, system: DefendedSystem, context: Context) -> Iterator[Measurement]:
        data, rows = context.data, context.data.evaluation
        decision = data.decide(system.predict(rows.x, context.rng("fairness")))
        private = {name: (values, rows.private[name]) for name, values in data.private.items()}
        task = data.classes, data.positive
        return compare_decisions(
            rows.y, decision, *task, private, rows.unit, context.min_group_size, context.warn
        )
