"""How well the model does its job behind a defense, and what that gave up."""

from collections.abc import Iterator

import numpy as np

from audit.core.channel import GaussianChannel
from audit.core.measurement import Definition, Estimate, Measurement
from audit.core.plugins import Context, DefendedSystem, Metric
from audit.core.rows import Rows
from audit.core.space import Array, Space
from audit.stats.classification import Statistic, auc
from audit.stats.intervals import difference, mean_influence, proportion
from audit.stats.repeats import releases_to_average


class Utility(Metric):
    """The task's accuracy and AUC, and their loss against the undefended model on the same rows."""

    name = "utility"
    definitions = {
        "utility.accuracy": Definition(title="Task accuracy", unit="fraction", worse="lower"),
        "utility.accuracy_loss": Definition(title="Accuracy given up", unit="fraction", worse="higher"),
        "utility.auc": Definition(title="Task AUC", unit="auc", worse="lower"),
        "utility.auc_loss": Definition(title="AUC given up", unit="auc", worse="higher"),
        "utility.majority_rate": Definition(
            title="Accuracy of always giving the commonest class",
            unit="fraction",
            worse="neither",
            kind="descriptive",
        ),
        "release.suppression": Definition(
            title="Share of the input suppressed", unit="fraction", worse="neither", kind="exact"
        ),
    }

    def measure(self, system: DefendedSystem, context: Context) -> Iterator[Measurement]:
        rows, rng = context.data.evaluation, context.rng("utility")
        clean = system.predict_released(rows.x)
        unchanged = np.array_equal(system.release(rows.x, context.rng("utility", "probe")), rows.x)
        draws = range(releases_to_average(rows.x))
        outputs = [clean] if unchanged else [system.predict(rows.x, rng) for _ in draws]

        hits = np.mean([output.argmax(axis=1) == rows.y for output in outputs], axis=0)
        lost = (clean.argmax(axis=1) == rows.y) - hits
        loss = difference(float(lost.mean()), mean_influence(lost), rows.unit)
        task_auc, auc_loss = _auc_and_loss(clean, outputs, rows)
        if not system.gives_scores:
            task_auc = auc_loss = Estimate.undefined("The model gives no scores.", n=len(rows))
        if unchanged:
            loss = Estimate.exact(0, n=len(rows))
            auc_loss = loss if auc_loss.status == "ok" else auc_loss
        yield proportion(hits, rows.unit).estimate().named("utility.accuracy")
        yield loss.named("utility.accuracy_loss")
        yield task_auc.named("utility.auc")
        yield auc_loss.named("utility.auc_loss")
        commonest = np.bincount(context.data.training.y).argmax()
        yield proportion(rows.y == commonest, rows.unit).estimate().named("utility.majority_rate")
        if system.gaussian_channel is not None:
            yield _suppression(system.gaussian_channel, context.data.space).named("release.suppression")


def _auc_and_loss(clean: Array, outputs: list[Array], rows: Rows) -> tuple[Estimate, Estimate]:
    classes = np.flatnonzero(np.bincount(rows.y) > 1).tolist()
    if len(classes) < 2:
        missing = Estimate.undefined("Fewer than two classes recur in the evaluation rows.", n=len(rows))
        return missing, missing
    before = auc(clean, rows.y, classes)
    after = Statistic.mean([auc(output, rows.y, classes) for output in outputs])
    loss = difference(before.value - after.value, before.influence - after.influence, rows.unit)
    return after.estimate(rows.y, rows.unit, classes), loss


def _suppression(channel: GaussianChannel, space: Space) -> Estimate:
    """The share of a table's columns, or else of the features. n counts those."""
    parts = len(np.unique(space.parts))
    return Estimate.exact((parts - len(np.unique(space.parts[channel.keep]))) / parts, n=parts)
