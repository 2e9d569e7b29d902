"""Membership inference: whether the model gives away which rows it was trained on."""

from collections.abc import Iterator

from pydantic import Field

from audit.core.measurement import Definition, Measurement
from audit.core.plugins import Attack, Context, DefendedSystem
from audit.stats.membership import DEFINITIONS


class MembershipAttack(Attack):
    """Tells the model's training rows from other rows, with the help of shadow models."""

    name = "membership"
    effort = ("shadows",)
    on_bare_model = True
    writes_records = True
    threat = (
        "The attacker has a person's whole record and its true class, and wants to know whether the model "
        "was trained on it. They query the model directly, past any defense that changes inputs. Where the "
        "model can be retrained, they also train copies of it with and without the record."
    )
    definitions = DEFINITIONS | {
        "membership.control_auc": Definition(
            title="AUC in a control", unit="auc", worse="neither", kind="descriptive"
        ),
        "membership.duplicates": Definition(
            title="Rows left out because they occur on both sides", unit="rows", worse="neither", kind="exact"
        ),
    }

    shadows: int = Field(
        16,
        ge=0,
        le=512,
        multiple_of=2,
        description="Shadow models to train, in pairs. With 0, none is retrained.",
    )

    def measure(self, system: DefendedSystem, context: Context) -> Iterator[Measurement]:
        from audit.attacks.membership.inference import infer  # loads scikit-learn

        # A release defense leaves the model as it is, so those systems have the same answer.
        key = "membership", system.model_key
        measurements, chart = context.shared(key, lambda: infer(system, self.shadows, context))
        if chart:
            context.note(chart)
        yield from measurements
