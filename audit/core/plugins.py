"""What defenses, attacks and metrics implement, and what they are given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self

import numpy as np

from audit.core.channel import GaussianChannel
from audit.core.measurement import Definition, Measurement
from audit.core.notices import Notice
from audit.core.options import Plugin
from audit.core.randomness import stream
from audit.core.remedy import Remedy
from audit.core.rows import Dataset, Rows
from audit.core.sketch import Sketch
from audit.core.space import Array, Space
from audit.core.stages import Decision, FittedRelease, Groups, Releases, ServedTrainer, Stage, Trainer
from audit.core.training import Training

if TYPE_CHECKING:
    from torch import Tensor

# What an attack's controls must show: this AUC on a planted leak, and on a null nothing at this level.
PLANTED_AUC = 0.9
FAMILY_LEVEL = 0.001


@dataclass(frozen=True)
class Contents:
    """What whoever has a model's file can read.

    `open` returns the framework's own object, and `present` makes that object's input from features.
    """

    open: Callable[[], Any]
    present: Callable[[Array], Any] = np.asarray


class Model(Protocol):
    """A frozen classifier or regressor. One that shows its parameters also has `contents`, a `Contents`."""

    @property
    def retrain(self) -> Trainer | None:
        """None if the recipe is not known."""

    @property
    def gives_scores(self) -> bool:
        """False if it only gives decisions, which `predict` then reports as near certain."""

    @property
    def has_gradients(self) -> bool:
        """Whether `logits` works."""

    def sha256(self) -> str: ...

    def predict(self, x: Array) -> Array:
        """Log-probabilities, (n, classes); or a regressor's predictions in the target's units, (n, 1)."""

    def logits(self, x: "Tensor") -> "Tensor":
        """Scores that gradients flow through, (n, classes); or a regressor's predictions, (n, 1)."""


@dataclass(frozen=True)
class DefendedSystem:
    """A model with the stages before and after it. Attacks and metrics see this, and never a defense's class.

    `training` is set if a training defense made the model.
    """

    _model: Model
    _releases: Releases
    _size: int  # of one input
    training: Training | None = None
    _decisions: tuple[Decision, ...] = ()
    _groups: Groups | None = None
    _original: Model | None = None
    _splits: tuple[Rows, ...] = ()

    @property
    def sends(self) -> bool:
        """Whether an attacker can see a release. A private model by itself shows only its output."""
        return self.training is None or bool(self._releases.parts)

    @property
    def decides(self) -> bool:
        """Whether a defense stands after the model."""
        return bool(self._decisions)

    @property
    def is_retrained(self) -> bool:
        """Whether a defense trained the audit's own model again."""
        return self._original is not None

    def undefended_scores(self, x: Array) -> Array:
        """As `scores`, but of the model as it was before any defense retrained it."""
        return (self._original or self._model).predict(x)

    def for_people(self, groups: Groups) -> "DefendedSystem":
        """The system as it answers for rows of these groups, such as `rows.private`."""
        return replace(self, _groups=groups)

    def among(self, data: Dataset) -> "DefendedSystem":
        """The system whose release need not be told the groups behind the `x` of a whole split."""
        return replace(self, _splits=(data.training, data.tuning, data.evaluation))

    def _groups_of(self, x: Array) -> Groups | None:
        return self._groups or next((rows.private for rows in self._splits if rows.x is x), None)

    def release(self, x: Array, rng: np.random.Generator) -> Array:
        return self._releases.release(x, rng, self._groups_of(x))

    def release_chances(self, x: Array, rng: np.random.Generator) -> Array | None:
        """For a release of one of K values, each row's chance of each, (n, K).

        None unless that value is all that the later stages learn of a person.
        """
        if any(decision.needs_groups for decision in self._decisions):
            return None
        return self._releases.chances(x, rng, self._groups_of(x))

    def scores(self, z: Array) -> Array:
        """The model's own log-probabilities, (n, classes), before any decision stage."""
        return self._model.predict(z)

    def predict_released(self, z: Array) -> Array:
        """The log-probabilities that the service returns for releases; or for inputs left as they are."""
        return self._served(self.scores(z), z)

    def predict(self, x: Array, rng: np.random.Generator) -> Array:
        return self.predict_released(self.release(x, rng))

    def _served(self, scores: Array, z: Array) -> Array:
        for decision in self._decisions:
            scores = decision.serve(scores, z, self._groups)
        return scores

    def attackers_view(self, known: Array, rng: np.random.Generator) -> Callable[[Array], Array]:
        """A release followed, along a row's first axis, by what the defense's own `denoiser` makes of it.

        A defense has one if knowing it gives more than a learner would find. It learns from `known`.
        """
        denoise = self._releases.denoiser(known, rng, self._groups_of(known))
        return (lambda z: np.concatenate([z, denoise(z)], axis=1)) if denoise else np.asarray

    @property
    def retrain(self) -> Trainer | None:
        trainer = self._model.retrain
        return ServedTrainer(trainer, self._served) if trainer and self._decisions else trainer

    @property
    def gives_scores(self) -> bool:
        """False if the service returns only decisions."""
        return self._model.gives_scores and all(own.gives_scores for own in self._decisions)

    @property
    def contents(self) -> Contents | None:
        """None if the model can only be asked."""
        contents = getattr(self._model, "contents", None)
        return contents if isinstance(contents, Contents) else None

    @property
    def language_model(self) -> Any:
        """An `audit.models.language.LanguageModel`, with its scores for each token. None for any other."""
        return getattr(self._model, "language_model", None)

    @property
    def gaussian_channel(self) -> GaussianChannel | None:
        return deepcopy(self._releases.channel(self._size)) if self.sends else None


@dataclass(frozen=True)
class Context:
    """What an attack or metric works with.

    `data` is what the defense takes, and `inputs` the same rows as the model does; they differ at a cut.
    `systems` is at least the number of defended systems in the audit, for tests that must share a
    significance level. `references` is false when the user asked for none. `steps` holds what each of the
    check's steps returned. `warn` adds a `Notice` or a bare sentence to the report. A notice's doubt
    reaches only this system's figures. `note` adds an entry to the result's chart data.
    `trained_here` says that this audit trained the model, so that its training rows are certain.
    `record` takes rows' origins and columns of per-row figures, and `illustrate` a function from
    releases to rebuilt inputs. Both are used only on request. `records` holds what an attack gave to
    `record`, with the column `origin`, for a check that `reads_records`.
    """

    data: Dataset
    inputs: Dataset
    min_group_size: int
    systems: int
    references: bool
    steps: Mapping[Hashable, Any]
    warn: Callable[[Notice | str], None]
    note: Callable[[dict[str, Any]], None]
    record: Callable[[Array, dict[str, Array]], None]
    illustrate: Callable[[Callable[[Array], Array]], None]
    _seed: int
    trained_here: bool = False
    _sketches: list[Sketch] = field(default_factory=list)
    records: Mapping[str, Array] = field(default_factory=dict)
    _attribute: str | None = None  # the only one to measure, for a check that is split `_by_attribute`

    def rng(self, *purpose: str) -> np.random.Generator:
        """The audit's random stream for this purpose, from its start."""
        return stream(self._seed, "measure", *purpose)

    def keep(self, sketches: Iterable[Sketch]) -> None:
        """Store sketches of the system's decisions, which a later audit is compared with in pairs."""
        self._sketches.extend(sketches)


class Defense(Remedy, ABC):
    """A release defense: fitted against a frozen model, it changes each input before it is sent.

    If it has an option `cut` that names a layer, it gets that layer's activations for inputs, and the
    rest of the model for a model.
    """

    stage: ClassVar[Stage] = "release"
    strength: ClassVar[str | None] = None  # the option that makes it stronger
    needs_gradients: ClassVar[bool] = False  # whether `fit` cannot do without `model.logits`
    needs_cut: ClassVar[bool] = False  # whether its option `cut` defaults to the recipe's usual one
    provides: ClassVar[frozenset[str]] = frozenset()  # optional capabilities, such as "gaussian_channel"

    @property
    def retrains_model(self) -> bool:
        """Whether the model is trained again on what it sends. Its release must then draw no noise."""
        return False

    @abstractmethod
    def fit(self, model: Model, space: Space, rows: Rows, rng: np.random.Generator) -> FittedRelease:
        """Fit on `rows`, which the model did not train on and no figure is scored on."""

    def restore(self, state: dict[str, Array]) -> FittedRelease:
        """Rebuild a saved defense. Not needed when `fit` returns a `GaussianChannel`."""
        raise NotImplementedError(f"The defense '{self.name}' does not implement restore().")


class Check(Plugin, ABC):
    """What attacks and metrics share: they turn a defended system into measurements."""

    definitions: ClassVar[Mapping[str, Definition]]
    needs: ClassVar[frozenset[str]] = frozenset()  # what a defense must list in `provides`
    on_references: ClassVar[bool] = True  # false if it is too slow to run on them as well
    _by_attribute: ClassVar[bool] = False  # for our own checks: whether each attribute is a task of its own

    @abstractmethod
    def measure(self, system: DefendedSystem, context: Context) -> Iterable[Measurement]:
        """Yield measurements. The engine adds the labels `defense`, `setting` and `role`."""

    def steps(self, system: DefendedSystem, context: Context) -> Iterable[Hashable]:
        """Name the slow work that `measure` needs and that no release defense changes, such as shadows."""
        return ()

    def further_steps(self, system: DefendedSystem, context: Context) -> Iterable[Hashable]:
        """Name any steps that depend on what the first ones gave, which `context.steps` holds."""
        return ()

    @classmethod
    def step(cls, name: Any, system: DefendedSystem, context: Context) -> Any:
        """One of `steps`, run as a task of its own on the system without its release defense.

        It sees no option, so that it is cached across settings: its `name` holds what it needs of them.
        """
        raise NotImplementedError(f"'{cls.name}' names steps, and does not implement step().")


class Attack(Check):
    threat: ClassVar[str]  # what the attacker sees and knows, for the report
    effort: ClassVar[tuple[str, ...]] = ()  # the numeric options in which more is a stronger attack
    on_bare_model: ClassVar[bool] = False  # whether it goes past a release defense, to the whole model
    writes_records: ClassVar[bool] = False  # whether it calls `context.record`
    reads_parameters: ClassVar[bool] = False  # whether it needs `system.contents` to give a value
    brings: ClassVar[tuple[str, ...]] = ()  # the attacks that run with it, wherever they can give a value

    def quick(self) -> Self:
        """A cheaper form, by which `audit fix` compares candidates. No verdict rests on it."""
        return self


class Metric(Check):
    reads_records: ClassVar[bool] = False  # whether it waits for the attacks, to get `context.records`


class TableAttack(Plugin, ABC):
    """An attack on a synthetic or anonymised table, for `audit table`."""

    definitions: ClassVar[Mapping[str, Definition]]
    threat: ClassVar[str]  # what the attacker sees and knows, for the report

    @abstractmethod
    def measure(self, tables: Any) -> Iterable[Measurement]:
        """Yield measurements. `tables` holds the shared table, its source and the holdout."""
