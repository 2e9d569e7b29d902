"""Attribute inference: what a private attribute's value can be read from."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

from pydantic import Field

from audit.core.errors import InputError
from audit.core.measurement import Definition, Measurement, sharing
from audit.core.notices import Notice
from audit.core.plugins import Attack, Context, DefendedSystem
from audit.core.rows import Dataset
from audit.text import hub

USUAL_ENCODER, MOST_TEXTS_EMBEDDED = "hf:sentence-transformers/all-MiniLM-L6-v2", 20_000


@dataclass(frozen=True)
class Learning:
    """The step in which the frozen adversaries of some attributes learn."""

    attributes: tuple[str, ...]
    encoder: hub.Pretrained | None = None

    def __str__(self) -> str:
        return ", ".join(self.attributes)


class AttributeAttack(Attack):
    """Trains adversaries to read each private attribute from the release."""

    name = "attribute"
    effort = ("repeats",)
    _by_attribute: ClassVar[bool] = True
    threat = (
        "The attacker receives a release of a person's input, and reads a private attribute from it. "
        "They know the defense and the model, and hold other people's records with the attribute attached. "
        "The retrained attacker passes those records through the defense and learns from the releases. "
        "The frozen attacker learned from undefended inputs and never adapts."
    )
    definitions = {
        "attribute.auc": Definition(
            title="Attacker's AUC",
            unit="auc",
            worse="higher",
            headline=True,
            chance=0.5,
            precedence=2,
            aids={"sentence encoder": {"reads": "meaning"}},
            topic="attribute inference",
            sentence="An attacker reads {attribute} from the {observes} with AUC {value}.",
        ),
        "attribute.accuracy": Definition(
            title="Attacker's accuracy", unit="fraction", worse="higher", compared="secondary"
        ),
        "attribute.balanced_accuracy": Definition(
            title="Attacker's balanced accuracy", unit="fraction", worse="higher", compared="secondary"
        ),
        "attribute.bits": Definition(
            title="Bits revealed", unit="bits", worse="higher", kind="lower_bound", compared="secondary"
        ),
        "attribute.exposed_auc": Definition(
            title="AUC for the most exposed value", unit="auc", worse="higher"
        ),
        "attribute.control_auc": Definition(
            title="AUC in a control", unit="auc", worse="neither", kind="descriptive"
        ),
        "attribute.majority_rate": Definition(
            title="Accuracy of always guessing the commonest value",
            unit="fraction",
            worse="neither",
            kind="descriptive",
        ),
        "attribute.entropy": Definition(
            title="Bits that the attribute holds", unit="bits", worse="neither", kind="descriptive"
        ),
    }
    definitions = sharing(
        definitions,
        where={"adversary": "retrained", "observes": ["release", "output"]},
        incidental=["repeats", "reads"],
        choices={"adversary": ["retrained", "frozen"], "observes": ["release", "output", "label"]},
    )

    repeats: int = Field(
        1, ge=1, le=10_000, description="How many releases of each input the attacker collects."
    )
    encoder: str = Field(
        "auto",
        description="A sentence encoder that also reads free text: hf:NAME, a folder, or none. auto is "
        f"all-MiniLM-L6-v2, if it is on this machine and there are at most {MOST_TEXTS_EMBEDDED:,} rows.",
    )

    def check(self, data: Dataset) -> None:
        if not data.private:
            raise InputError(
                "The attribute attack needs an attribute to infer. Name a column with --private."
            )
        self._encoder(data)

    def _encoder(self, data: Dataset) -> hub.Pretrained | None:
        if self.encoder == "none" or not data.space.is_text.any():
            return None
        if self.encoder != "auto":
            return hub.pretrained(self.encoder)
        if len(next(iter(data.texts.values()))) <= MOST_TEXTS_EMBEDDED:
            with suppress(InputError):
                return hub.pretrained(USUAL_ENCODER, download=False)
        return None

    def steps(self, system: DefendedSystem, context: Context) -> Iterable[Learning]:
        """One for each attribute; or one for all, so that text is read only once."""
        data = context.data
        if not system.sends:
            return ()
        if data.space.is_text.any():
            return [Learning(tuple(data.private), self._encoder(data))]
        return [Learning((attribute,)) for attribute in data.private]

    @classmethod
    def step(cls, name: Learning, system: DefendedSystem, context: Context) -> object:
        from audit.attacks.attribute.inference import frozen_adversaries

        return frozen_adversaries(name.attributes, name.encoder, context)

    def measure(self, system: DefendedSystem, context: Context) -> Iterator[Measurement]:
        from audit.attacks.attribute.inference import infer  # loads torch and scikit-learn

        frozen = {name: own for step in context.steps.values() for name, own in step.items()}
        for step in context.steps if context.data.space.is_text.any() else ():
            assert isinstance(step, Learning)
            context.warn(_how_text_was_read(step.encoder))
        for attribute in context.data.private if context._attribute is None else [context._attribute]:
            yield from infer(attribute, frozen.get(attribute), system, self.repeats, context)


def _how_text_was_read(encoder: hub.Pretrained | None) -> Notice:
    cause = "The attackers read the text by its words and its runs of characters"
    if encoder:
        return Notice(name="text-reading", cause=f"{cause}, and through the encoder {encoder.name}.")
    remedy = f"A sentence encoder may find more: --attack attribute:encoder={USUAL_ENCODER}"
    return Notice(name="text-reading", cause=f"{cause}.", remedy=remedy)
