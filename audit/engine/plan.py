"""Resolves a request into data, a model and plugins, refusing a bad one before any training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from audit.core.errors import InputError, Problems, listed
from audit.core.measurement import Definition
from audit.core.notices import Warn
from audit.core.options import Plugin
from audit.core.plugins import Attack, Check, Defense, Metric, Model
from audit.core.randomness import stream
from audit.core.registry import (
    ATTACKS,
    METRICS,
    SWITCHED_METRICS,
    UNDEFENDED,
    USUAL_METRICS,
)
from audit.core.rows import Dataset
from audit.core.training import TrainingDefense
from audit.data.dataset import Divided, Roles, divide, encoded
from audit.data.public import PublicData, check_task_is_public, public_data
from audit.data.tasks.language import Language
from audit.engine.chains import Chain, Part, describe
from audit.engine.request import Request
from audit.engine.retraining import adjusted
from audit.engine.saved_subjects import implied_model, saved_space, saved_task, with_saved_model
from audit.engine.sources import read_sources
from audit.models.at_cut import check_cut
from audit.models.choice import ModelChoice, OwnOptions, default_recipe, model_named, usual_image_size
from audit.models.own_model import OwnModel
from audit.models.recipes.recipe import NetworkRecipe
from audit.models.text_columns import with_text_columns
from audit.runtime.task import TaskFailure, attempt
from audit.storage.saved_model import SavedModel

LANGUAGE = Language.name
MOST_PASSES_EACH = 16  # hundreds of runs or repeats are small ones, within one task


@dataclass(frozen=True)
class Plan:
    request: Request  # with the defaults of its data set filled in
    data: Dataset
    public: dict[int, PublicData]  # the rows as each training defense takes them, by its place in `subjects`
    credit: str | None
    obtain_model: Callable[[np.random.Generator], Model] | None  # None if every system trains its own
    trained: ModelChoice | None  # the user's model, if it needs no training
    subjects: list[Chain]
    attacks: list[Attack]
    metrics: list[Metric]
    spare_rows: int  # those that nothing needs, and that --whole-holdout would score
    records: pd.DataFrame  # what names each row, in the order of `Rows.origin`
    unmatched: frozenset[int] = frozenset()  # the places of subjects that need no Gaussian reference
    trains_with_torch: bool = False  # whether `obtain_model` uses no other library

    @property
    def checks(self) -> list[Check]:
        return [*self.metrics, *self.attacks]

    @property
    def systems(self) -> int:
        """How many the audit has at most, with its references."""
        own = [chain for index, chain in enumerate(self.subjects) if index not in self.unmatched]
        references = sum(chain.has_noise_reference for chain in own) + len(self.public)
        references += all(chain.name != UNDEFENDED for chain in self.subjects)
        return len(self.subjects) + self.request.references * references

    @property
    def passes(self) -> float:
        """A rough count of the work: each attack on each subject, times its effort, such as its shadows."""
        options = [[dict(attack).get(name) or 1 for name in attack.effort] for attack in self.attacks]
        efforts = [prod(MOST_PASSES_EACH if isinstance(n, str) else n for n in own) for own in options]
        return len(self.subjects) * max(sum(min(effort, MOST_PASSES_EACH) for effort in efforts), 1)

    @property
    def definitions(self) -> dict[str, Definition]:
        return {name: meaning for check in self.checks for name, meaning in check.definitions.items()}


Replan = Callable[[Chain, Warn], Plan]
"""The same plan with another subject, or an `InputError` if that cannot be used there."""


def make_plan(request: Request, warn: Warn) -> Plan:
    return open_plan(request, warn)[0]


def open_plan(request: Request, warn: Warn) -> tuple[Plan, Replan]:
    """The second keeps the data as it was read, so only a search should hold on to it."""
    problems = Problems()

    def each(given: tuple[Any, ...], create: Callable[[Any], Any]) -> list[Any]:
        made = []
        for item in given:
            with problems:
                made.append(create(item))
        return made

    subjects = each(request.defense or (UNDEFENDED,), Chain.named)
    attacks, chosen = each(request.attack, ATTACKS.create), each(request.metric, METRICS.create)
    named, sources, has_model = None, None, False
    with problems:
        options = OwnOptions(**{name: getattr(request, name) for name in OwnOptions.__dataclass_fields__})
        named = model_named(request.model, options, has_encoder=bool(request.encoder))
        if named is None and (named := implied_model(subjects, unseen=request.unseen)):
            saved = next(own.saved_model for own in subjects if own.saved_model)
            request = request.replaced(model=None if named.is_fitted else saved.recipe)
        if request.task == LANGUAGE and not (named and named.wants.task):
            raise InputError(
                f"--task {LANGUAGE} needs a causal language model as --model: hf:NAME, or its folder."
            )
        has_model = True
    with problems:
        parts = [part for chain in subjects for part in (*chain.parts, chain.whole)]
        classes = named.classes if isinstance(named, OwnModel) else ()
        is_language = named is not None and named.wants.task == LANGUAGE
        if has_model or request.target:  # a model that did not open may have needed none
            sources = read_sources(
                request, usual_image_size(named), warn, parts, classes, is_language=is_language
            )
    problems.raise_any()
    assert sources is not None
    request, source, records = sources.request, sources.data, sources.records()
    taken = [metric.name for metric in chosen]
    chosen += [METRICS.create(own) for own in SWITCHED_METRICS if getattr(request, own) and own not in taken]
    metrics = _metrics(subjects, chosen)
    if is_language:
        metrics = [own for own in metrics if LANGUAGE in own.applies_to or own in chosen]

    tuners = _needing_tuning_rows(subjects, [*attacks, *metrics], references=request.references)
    if request.whole_holdout and tuners:
        raise InputError(f"--whole-holdout leaves no tuning rows, and these need them: {listed(tuners)}.")
    space = saved_space(subjects)
    model = named or default_recipe(source.x, space.shape[1:] if space else request.image_size)
    subjects = [_with_cuts(chain, model) for chain in subjects]
    needs_model = request.references or not all(chain.trains for chain in subjects)
    if named and not needs_model:
        raise InputError(
            "A training defense trains its own model, so with --no-references --model has no use."
        )
    if needs_model and not named:
        request = request.replaced(model=model.name)
    if request.unseen:
        _check_unseen(request, model, attacks, subjects)
    attacks += _brought(attacks, shows_parameters=model.shows_parameters)
    wants = replace(model.wants, image_size=request.image_size or model.wants.image_size)
    wants = replace(
        wants,
        task=wants.task or saved_task(subjects),
        encoder=request.encoder,
        is_trusted=request.trust_model,
    )
    roles = Roles(**{name: getattr(request, name) for name in Roles.__dataclass_fields__})
    roles = replace(roles, ignore=roles.ignore + sources.apart, not_missing=sources.not_missing)
    divided = divide(
        source, sources.holdout, roles, wants=wants, rng=stream(request.seed, "split"), warn=warn
    )
    _check_tasks([*parts, *attacks, *metrics], divided.task.name)
    subjects = [chain.for_task(divided.task) for chain in subjects]
    if isinstance(model, OwnModel) and model.is_fitted and space is None:
        wants = with_text_columns(wants, divided, model.answers)
    if not (roles.task or wants.task) and any(isinstance(p, TrainingDefense) and not p.bounds for p in parts):
        check_task_is_public(divided)
    public = _public_views(subjects, divided, warn)
    data = encoded(divided, space=space, wants=wants, warn=warn) if needs_model else public[0].data
    _check_plugins(subjects, public, [*attacks, *metrics], model if needs_model else None, data)
    obtain_model = model.prepare(data, warn) if needs_model else None
    trained = model if model.is_fitted else None
    is_replaced = trained is not None and any(chain.retrains for chain in subjects)
    original = obtain_model(stream(request.seed, "model")) if obtain_model and is_replaced else None
    is_told = request.unseen or divided.has_holdout
    subjects = [with_saved_model(chain, model, original, data, warn, is_told=is_told) for chain in subjects]
    for chain in subjects:
        if original and chain.retrains and not chain.obtain_model:
            adjusted(chain.name, chain.retraining, original, len(data.training))
    spare = len(data.tuning) * divided.has_holdout
    if request.unseen and not divided.has_holdout and not request.whole_holdout:
        spare = len(data.training) + len(data.tuning)
    plugins = subjects, attacks, metrics
    plan = Plan(
        request,
        data,
        public,
        sources.credit,
        obtain_model,
        trained,
        *plugins,
        0 if tuners else spare,
        records,
        trains_with_torch=isinstance(model, NetworkRecipe),
    )

    def replan(chain: Chain, warn: Warn) -> Plan:
        own = [_with_cuts(chain, model).for_task(divided.task)]
        _check_tasks(chain.parts, divided.task.name)
        if request.unseen:
            _check_unseen(request, model, attacks, own)
        if chain.trains and not (roles.task or wants.task):
            check_task_is_public(divided)
        other = replace(
            plan, subjects=own, public=_public_views(own, divided, warn), metrics=_metrics(own, chosen)
        )
        _check_plugins(own, other.public, other.checks, model, data)
        return other

    return plan, replan


def _usual_metrics(subjects: list[Chain]) -> list[str]:
    return [name for name in USUAL_METRICS if any(METRICS.load(name).needs <= s.provides for s in subjects)]


def _metrics(subjects: list[Chain], chosen: list[Metric]) -> list[Metric]:
    taken = [metric.name for metric in chosen]
    return [*(METRICS.create(name) for name in _usual_metrics(subjects) if name not in taken), *chosen]


def _check_tasks(plugins: Sequence[object], task: str) -> None:
    for own in filter(None, plugins):
        if task not in getattr(own, "applies_to", Plugin.applies_to):
            name = f"'{own.name}'" if isinstance(own, Plugin) else "A saved defense"
            fitting = [attack.name for attack in ATTACKS.installed() if task in attack.applies_to]
            raise InputError(
                f"{name} does not apply to the task {task}. The attacks that do: {listed(fitting)}."
            )


def _check_plugins(
    subjects: list[Chain],
    public: dict[int, PublicData],
    checks: list[Check],
    model: ModelChoice | None,
    data: Dataset,
) -> None:
    """`model` is None if every subject trains its own."""
    problems, usual = Problems(), _usual_metrics(subjects)
    checked: list[tuple[object, Dataset]] = [(own, data) for own in (*checks, model)]
    checked[:0] = [
        (p, public[i].data if i in public else data) for i, s in enumerate(subjects) for p in s.parts
    ]
    for plugin, its_data in checked:
        if isinstance(plugin, Plugin):
            with problems:
                _let_check(plugin, its_data)
    _check_combination(subjects, [own for own in checks if own.name not in usual], problems)
    for chain in subjects:
        if chain.at("release") and chain.name != UNDEFENDED and not chain.cut and data.space.is_text.all():
            problems.add(
                f"The defense '{chain.name}' changes numbers, and the input is text. Give --encoder tfidf or "
                "--encoder hf:NAME, to send and protect an embedding in its place."
            )
        for part in chain.parts:
            if (
                isinstance(part, Defense)
                and part.needs_gradients
                and (chain.trains or not (model and model.has_gradients))
            ):
                problems.add(
                    f"The defense '{part.name}' needs gradients: use mlp, lenet, cnn or a torch module."
                )
    problems.raise_any()
    for name in dict.fromkeys(filter(None, (chain.cut for chain in subjects))):
        with problems:
            assert model is not None
            check_cut(model.module(data), name, data)
    problems.raise_any()


def _with_cuts(chain: Chain, model: ModelChoice) -> Chain:
    return replace(chain, parts=tuple(_with_cut(part, chain.cut or model.usual_cut) for part in chain.parts))


def _brought(attacks: list[Attack], *, shows_parameters: bool) -> list[Attack]:
    names = {name for attack in attacks for name in attack.brings} - {attack.name for attack in attacks}
    return [own for own in map(ATTACKS.create, sorted(names)) if shows_parameters or not own.reads_parameters]


def _check_unseen(request: Request, model: ModelChoice, attacks: list[Attack], subjects: list[Chain]) -> None:
    if not model.is_fitted or request.holdout is not None:
        raise InputError("--unseen is for a trained model that saw none of the rows, and takes no --holdout.")
    if needing := [attack.name for attack in attacks if attack.on_bare_model]:
        raise InputError(
            f"With --unseen there are no training rows, so there is nothing for {needing[0]} to find."
        )
    if retraining := [chain.name for chain in subjects if chain.retrains and not chain.saved_model]:
        raise InputError(f"With --unseen there are no training rows on which {retraining[0]} could retrain.")


def _with_cut(part: Part, cut: str | None) -> Part:
    if not isinstance(part, Defense) or not part.needs_cut or getattr(part, "cut", None):
        return part
    if not cut:
        raise InputError(
            f"The defense '{part.name}' works at a layer of a torch model. Use mlp, lenet or cnn, or "
            f"name a layer of your own module: {part.name}:cut=NAME."
        )
    return part.model_copy(update={"cut": cut})


def _needing_tuning_rows(subjects: list[Chain], checks: list[Check], *, references: bool) -> list[str]:
    plugins = [*(part for chain in subjects for part in chain.parts), *checks]
    names = [
        describe(p).name for p in plugins if (p.needs_tuning if isinstance(p, Plugin) else p.stage == "model")
    ]
    if references and not names and any(chain.has_noise_reference for chain in subjects):
        return ["the Gaussian reference, which --no-references leaves out"]
    return list(dict.fromkeys(names))


def _let_check(plugin: Plugin, data: Dataset) -> None:
    if isinstance(failure := attempt(partial(plugin.check, data)), TaskFailure):
        raise RuntimeError(f"The plugin '{plugin.name}' failed to check the data. {failure.reason}")


def _public_views(subjects: list[Chain], divided: Divided, warn: Warn) -> dict[int, PublicData]:
    view = cache(partial(public_data, divided, warn=warn))
    return {
        index: view(part.card.domain if isinstance(part, SavedModel) else part.bounds)
        for index, chain in enumerate(subjects)
        for part in chain.parts
        if isinstance(part, SavedModel | TrainingDefense)
    }


def _check_combination(subjects: list[Chain], checks: list[Check], problems: Problems) -> None:
    keys: list[tuple[str, str | None]] = [(check.name, None) for check in checks]
    keys += [(chain.name, chain.record().setting) for chain in subjects if not chain.has_saved_part]
    for name in {key[0] for key in keys if keys.count(key) > 1}:
        problems.add(f"'{name}' is named twice.")
    for chain in subjects:
        for check in checks:
            if missing := check.needs - chain.provides:
                problems.add(
                    f"'{check.name}' needs {listed(sorted(missing))}, which the defense "
                    f"'{chain.name}' does not provide."
                    + (" Use a training defense, such as dp-bcd." * ("training" in missing))
                )
