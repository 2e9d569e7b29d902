"""Fits a chain stage by stage: its model, then each release before that, then each decision after it."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from audit.core.domain import Domain
from audit.core.errors import InputError, listed
from audit.core.notices import Notice
from audit.core.plugins import DefendedSystem, Defense, Model
from audit.core.randomness import stream
from audit.core.result import AuditedDefense
from audit.core.rows import Dataset, Rows
from audit.core.space import Array
from audit.core.stages import Decision, DecisionDefense, FittedRelease, Releases, Tuning, checked_release
from audit.core.training import Training, TrainingDefense, train
from audit.data.public import PublicData
from audit.engine.chains import Chain, describe
from audit.engine.check_tasks import is_built_in, own_copy
from audit.engine.keys import store_data, store_plugin
from audit.engine.plan import Plan
from audit.engine.retraining import reopened, retrained
from audit.engine.systems import Failed, Fitted, System
from audit.models.at_cut import AtCut, at_cut
from audit.models.cost import ModelWithTask
from audit.models.defended import DefendedModel
from audit.runtime.runner import Runner
from audit.runtime.task import Task, TaskFailure, attempt, one_thread, one_thread_as_loaded
from audit.storage.saved_chain import SavedDecision
from audit.storage.saved_defense import SavedDefense
from audit.storage.saved_model import SavedModel

T = TypeVar("T")

ROWS_PROBED = 1000


class DefenseFailed(Exception):
    """Carries a `TaskFailure` out of a chain, which then counts as failed as a whole."""


def succeeded(outcome: T | TaskFailure) -> T:
    if isinstance(outcome, TaskFailure):
        raise DefenseFailed(outcome)
    return outcome


class Fitter:
    """`model` is the audit's own. A chain with a training defense does not wait for it."""

    def __init__(self, plan: Plan, runner: Runner) -> None:
        self._plan, self._runner, self._store, self._seed = plan, runner, runner.store, plan.request.seed
        self._cuts: dict[str, AtCut] = {}
        self.model = runner.start(self._obtain_model())

    async def fit(self, chain: Chain, record: AuditedDefense, public: PublicData | None = None) -> System:
        """`public` holds the rows as the chain's training defense takes them."""
        steps: dict[Any, Callable[[Fitted, Any], Awaitable[Fitted]]] = {
            "release": self._with_release,
            "decide": self._with_decision,
        }
        part = chain.at("model")[0] if chain.at("model") else chain.parts[0]
        try:
            system = await (self._trained(chain, record, public) if public else self._plain(chain, record))
            system = await self._retrained(system) if chain.retrains else system
            for stage, step in steps.items():
                for part in chain.at(stage):
                    system = await step(system, part)
        except DefenseFailed as error:
            failure, whose = error.args[0], f"In {describe(part).name}: " * (len(chain.parts) > 1)
            return Failed(chain, record, replace(failure, reason=whose + failure.reason))
        return system

    async def _obtain_model(self) -> Model | None:
        plan, runner = self._plan, self._runner
        if plan.obtain_model is None:
            return None
        if plan.trained is None:
            work = partial(plan.obtain_model, stream(self._seed, "model"))
            task = Task("Training the model", work, is_torch_only=plan.trains_with_torch)
            if isinstance(model := await runner.task(task), TaskFailure):
                raise RuntimeError(f"The model could not be trained. {model.reason}")
            return model
        model, answers = probed_model(plan)
        if runner.local_device != "cpu":
            with one_thread(runner.local_device):
                moved = attempt(partial(model.predict, plan.data.probe[:ROWS_PROBED]))
            if isinstance(moved, TaskFailure):
                raise InputError(
                    f"The model does not run on {runner.device}. Give --device cpu. {moved.reason}"
                )
        model = self._store.keep(model, plan.trained, plan.data, answers)
        if plan.request.trainer and any(attack.on_bare_model for attack in plan.attacks):
            await runner.task(
                Task("Trying the trainer", partial(_try_trainer, model, stream(self._seed, "try")))
            )
        return model

    async def _plain(self, chain: Chain, record: AuditedDefense) -> Fitted:
        model, layer = await self.model, record.cut
        assert model is not None
        if layer is None:
            return Fitted(chain, record, self._plan.data, model)
        if layer not in self._cuts:
            with one_thread("cpu"):
                self._cuts[layer] = at_cut(model, layer, self._plan.data)
            self._store.keep(self._cuts[layer].tail, model, layer)
            store_data(self._cuts[layer].data, self._store)
        cut = self._cuts[layer]
        return Fitted(chain, record, cut.data, cut.tail, cut=cut)

    async def _trained(self, chain: Chain, record: AuditedDefense, public: PublicData) -> Fitted:
        """The noise comes from the operating system, unless the user gave a seed."""
        (part,), fixes_noise = chain.at("model"), self._plan.request.fixes_noise
        data, saved = store_data(public.data, self._store), part if isinstance(part, SavedModel) else None
        defense = saved.defense if saved else part
        assert isinstance(defense, TrainingDefense)
        problem = public.domain, public.places, data.task.outputs
        # Another --private or --sample-weight must not spend epsilon again.
        rows = replace(data.training, private={}, weight=None)

        def task(own: TrainingDefense, title: str, *, is_secret: bool) -> Awaitable[Training | TaskFailure]:
            rng = None if is_secret else self._stream(own)
            work = partial(_train, store_plugin(own, self._store), rows, problem, rng)
            return self._runner.task(Task(title, work, is_all_ours=is_built_in(type(own))))

        twin = succeeded(attempt(defense.without_noise))
        own = None if saved else task(defense, f"Training {defense.name}", is_secret=not fixes_noise)
        noiseless = None
        if twin and twin != defense:
            noiseless = succeeded(await task(twin, f"Training {twin.name} without noise", is_secret=False))
        if saved:
            training = self._store.keep(Training(defense, saved.model, saved.card.ledger, *problem))
        else:
            assert own is not None
            training = succeeded(await own)
        whole = self._store.keep(replace(training, noiseless=noiseless), training, noiseless)
        is_fixed = saved.card.not_for_release if saved else fixes_noise and training.claims
        return with_training(chain, record, data, whole).with_record(not_for_release=is_fixed)

    async def _retrained(self, plain: Fitted) -> Fitted:
        """From the original's random stream, so that as little as possible differs by chance."""
        chain, sending = plain.chain, plain
        for part in chain.trained_on:
            sending = await self._with_release(sending, part)
        defenses = [store_plugin(part, self._store) for part in chain.retraining]
        given = chain.name, defenses, plain.model, sending.releases, plain.data.training
        work = partial(retrained, *given, stream(self._seed, "model"))
        if chain.obtain_model:
            work = partial(reopened, chain.obtain_model, chain.whole, stream(self._seed, "model"))
        new = succeeded(await self._runner.task(Task(f"Retraining the model for {chain.name}", work)))
        model = self._store.keep(new.model, new, "model")
        system = replace(plain, model=model, original=plain.model, trained_on=sending.releases)
        return system.with_record(turned=new.turns, model_sha256=new.sha256)

    async def _with_release(self, system: Fitted, part: Defense | SavedDefense) -> Fitted:
        earlier = zip(system.chain.trained_on, system.trained_on.parts, strict=False)
        if known := [fitted for own, fitted in earlier if own is part]:
            fitted = known[0]
        elif isinstance(part, SavedDefense):
            card, space = part.card, system.data.space
            if card.cut.space.shape != space.shape if card.cut else card.space != space:
                raise InputError(
                    f"The defense in {part.folder} was fitted on other inputs, or another layer."
                )
            for name, values in card.groups.items():
                if system.data.private.get(name) != values:
                    raise InputError(
                        f"The defense in {part.folder} needs --private {name}, with the groups that it was "
                        f"fitted on: {listed(values)}."
                    )
            fitted = self._store.keep(part.fitted)
        else:
            given = store_plugin(part, self._store), system.model, system.releases, self._to_fit_on(system)
            work = partial(_fit_release, *given, self._stream(part))
            fitted = succeeded(await self._runner.task(Task(f"Fitting {part.name}", work)))
        return replace(system, releases=Releases((*system.releases.parts, fitted)))

    async def _with_decision(self, system: Fitted, part: DecisionDefense | SavedDecision) -> Fitted:
        if isinstance(part, SavedDecision):
            card, data = part.card, system.data
            if card.classes != data.classes or list(card.groups.items()) not in (
                [],
                list(data.private.items()),
            ):
                raise InputError(f"The defense in {part.folder} was fitted on other classes or groups.")
            decision = self._store.keep(part.decision)
        else:
            work = partial(
                _fit_decision, store_plugin(part, self._store), system.system, self._to_fit_on(system)
            )
            task = Task(
                f"Fitting {part.name}", partial(work, self._plan.request.min_group_size, self._stream(part))
            )
            decision = succeeded(await self._runner.task(task))
        return replace(system, decisions=(*system.decisions, decision))

    def _to_fit_on(self, system: Fitted) -> Dataset:
        """The parts around a private model are published with it, so their task knows no training row."""
        data = system.data
        if system.training is None:
            return data
        return store_data(replace(data, task=data.task.learned_from(data.tuning.y)), self._store)

    def _stream(self, defense: Defense | TrainingDefense | DecisionDefense) -> np.random.Generator:
        return stream(self._seed, "fit", defense.name, describe(defense).setting)


def probed_model(plan: Plan) -> tuple[Model, Array]:
    """The user's trained model. Its answers show a change in what its code reads, such as a service."""
    assert plan.obtain_model is not None
    with one_thread_as_loaded():
        model = plan.obtain_model(stream(plan.request.seed, "model"))
        return model, model.predict(plan.data.probe[:ROWS_PROBED])


def with_training(chain: Chain, record: AuditedDefense, data: Dataset, training: Training) -> Fitted:
    model = DefendedModel(training)
    sha256 = succeeded(attempt(model.sha256))
    return Fitted(chain, record, data, model, training).with_record(model_sha256=sha256)


def _try_trainer(model: Any, rng: np.random.Generator) -> None:
    model.retrain.trial(rng)


def _train(
    defense: TrainingDefense,
    rows: Rows,
    problem: tuple[Domain, Array, int],
    rng: np.random.Generator | None,
) -> Training:
    return train(defense, rows, *problem, rng or np.random.default_rng())


def _fit_release(
    defense: Defense, model: Model, earlier: Releases, data: Dataset, rng: np.random.Generator
) -> FittedRelease:
    rows = data.tuning
    rows = replace(rows, x=earlier.release(rows.x, rng, rows.private)) if earlier.parts else rows
    fitted = defense.fit(ModelWithTask(model, data.task), data.space, own_copy(rows, type(defense)), rng)
    probe = (data.tuning if len(data.tuning) else data.training)[:ROWS_PROBED]
    checked_release(fitted, probe.x, rng, probe.private)  # so that the fault is put down to the defense
    return fitted


def _fit_decision(
    defense: DecisionDefense,
    system: DefendedSystem,
    data: Dataset,
    min_group_size: int,
    rng: np.random.Generator,
) -> Decision:
    rows, noise, notices = data.tuning, rng.integers(2**63), list[Notice]()
    system = system.for_people(rows.private)

    def ask(x: Array) -> Array:
        return system.predict(x, np.random.default_rng(noise))

    sent, scores = rows.x, np.zeros((0, data.task.outputs))
    if len(rows):
        sent = system.release(rows.x, np.random.default_rng(noise))
        scores = system.predict_released(sent)
    tuning = Tuning(
        *own_copy((rows, sent, scores), type(defense)),
        data.task,
        data.space,
        data.private,
        data.reference_groups,
        min_group_size,
        len(data.evaluation),
        ask,
        notices.append,
    )
    decision = Decision(defense.fit(tuning, rng), defense.needs_groups, tuple(notices))
    decision.serve(scores, sent, rows.private)
    return decision
