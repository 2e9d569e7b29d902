"""Resolves a request into data, a model and plugins, refusing a bad one before any training."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from audit.core.errors import InputError, Problems, listed, unknown
from audit.core.names import plain
from audit.core.options import Plugin
from audit.core.plugins import Attack, Check, Defense, Metric, Model
from audit.core.randomness import stream
from audit.core.rows import Dataset
from audit.core.space import Space
from audit.data.bundled import BUNDLED
from audit.data.dataset import Divided, Roles, Wants, divide, encoded
from audit.data.encoding import holds_images
from audit.data.public import PublicData, public_data
from audit.data.source import Source, read_source
from audit.engine.cuts import check_cut
from audit.engine.own_model import OwnModel
from audit.engine.registry import (
    ATTACKS,
    METRICS,
    configure,
    parse_options,
    setting_of,
)
from audit.engine.request import Request
from audit.engine.saved import SavedDefense
from audit.engine.saved_model import SavedModel
from audit.engine.subjects import Subject, Trains, capabilities, cut_of, describe, subject_named
from audit.models.recipes import RECIPES, Cnn, LeNet, Mlp, Recipe

if TYPE_CHECKING:
    from torch import nn

ALWAYS_MEASURED = ("utility", "fairness", "mi")


@dataclass(frozen=True)
class Plan:
    request: Request  # with the defaults of its data set filled in
    data: Dataset
    public: dict[int, PublicData]  # the rows as each training defense takes them, by its place in `subjects`
    credit: str | None
    obtain_model: Callable[[np.random.Generator], Model] | None  # None if every system trains its own
    subjects: list[Subject]
    attacks: list[Attack]
    metrics: list[Metric]
    unmatched: frozenset[int] = frozenset()  # the places of subjects that need no Gaussian reference


def make_plan(request: Request, warn: Callable[[str], None]) -> Plan:
    problems = Problems()

    def each(given: tuple[Any, ...], create: Callable[[Any], Any]) -> list[Any]:
        made = []
        for item in given:
            with problems:
                made.append(create(item))
        return made

    subjects = each(request.defense or ("none",), subject_named)
    attacks, chosen = each(request.attack, ATTACKS.create), each(request.metric, METRICS.create)
    named = each(() if request.model is None else (request.model,), _model)
    credit = None
    with problems:
        request, source, credit = _read_data(request)
    problems.raise_any()
    trains = [isinstance(subject, Trains) for subject in subjects]
    usual = ALWAYS_MEASURED + ("epsilon",) * any(trains)
    standard = [METRICS.create(name) for name in usual if name not in (m.name for m in chosen)]
    metrics = standard + chosen

    space = _saved_space(subjects)
    model = named[0] if named else _default_recipe(source, space)
    subjects = [_with_cut(subject, model) for subject in subjects]
    needs_model = request.references or not all(trains)
    if named and not needs_model:
        raise InputError(
            "A training defense trains its own model, so with --no-references --model has no use."
        )
    if needs_model and not named:
        request = request.model_copy(update={"model": model.name})
    wants = Wants(model.image_size) if isinstance(model, Recipe) else model.wants
    divided = divide(
        source,
        None if request.holdout is None else read_source(request.holdout),
        Roles(**{name: getattr(request, name) for name in Roles.__dataclass_fields__}),
        wants=wants,
        rng=stream(request.seed, "split"),
        warn=warn,
    )
    public = _public_views(subjects, divided, warn)
    data = encoded(divided, space=space, wants=wants, warn=warn) if needs_model else public[0].data
    for index, plugin in enumerate([*subjects, *attacks, *metrics, *([model] if needs_model else [])]):
        if isinstance(plugin, Plugin):
            with problems:
                plugin.check(public[index].data if index in public else data)
    _check_combination(subjects, attacks + [m for m in metrics if m.name not in usual], problems)
    for subject in subjects:
        if isinstance(subject, Defense) and subject.needs_gradients and not model.has_gradients:
            problems.add(
                f"The defense '{subject.name}' needs gradients: use mlp, lenet, cnn or a torch module."
            )
    problems.raise_any()
    for name in dict.fromkeys(filter(None, map(cut_of, subjects))):
        with problems:
            check_cut(_module_to_cut(model, data), name, data)
    problems.raise_any()
    obtain_model = None
    if needs_model:
        obtain_model = partial(model.train, data) if isinstance(model, Recipe) else model.prepare(data)
    return Plan(request, data, public, credit, obtain_model, subjects, attacks, metrics)


def _with_cut(subject: Subject, model: Recipe | OwnModel) -> Subject:
    if not isinstance(subject, Defense) or not subject.needs_cut or cut_of(subject):
        return subject
    if not isinstance(model, Recipe) or not model.usual_cut:
        raise InputError(
            f"The defense '{subject.name}' works at a layer of a torch model. Use mlp, lenet or cnn, or "
            f"name a layer of your own module: {subject.name}:cut=NAME."
        )
    return subject.model_copy(update={"cut": model.usual_cut})


def _module_to_cut(model: Recipe | OwnModel, data: Dataset) -> "nn.Module | None":
    from audit.models.torch_model import TorchModel, adapt
    from audit.models.training import seeded

    if isinstance(model, OwnModel):
        return None if model.is_estimator else adapt(model.given, data).module
    with seeded(np.random.default_rng(0)):
        network = model.network(data)
    return None if network is None else TorchModel(network).module


def _public_views(
    subjects: list[Subject], divided: Divided, warn: Callable[[str], None]
) -> dict[int, PublicData]:
    view = cache(partial(public_data, divided, warn=warn))
    return {
        index: view(subject.card.domain if isinstance(subject, SavedModel) else subject.bounds)
        for index, subject in enumerate(subjects)
        if isinstance(subject, Trains)
    }


def _model(given: object) -> Recipe | OwnModel:
    if not isinstance(given, str):
        return OwnModel(given)
    name, _, options = given.partition(":")
    if name not in RECIPES:
        raise unknown("model", name, RECIPES)
    return configure(RECIPES[name], parse_options(options))


def _default_recipe(source: Source, saved: Space | None) -> Recipe:
    resizable = saved is None or saved.shape[1:] == (LeNet.image_size,) * 2
    if source.x is None or not holds_images(source.x) or not resizable:
        return Mlp()
    return Cnn() if source.x.shape[3:] == (3,) else LeNet()


def _read_data(request: Request) -> tuple[Request, Source, str | None]:
    name = request.data if isinstance(request.data, str) else None
    if name in BUNDLED:
        bundled = BUNDLED[name]
        target = request.target or bundled.target
        usual = plain(target) == plain(bundled.target)
        defaults = {
            "target": target,
            "positive": request.positive or (bundled.positive if usual else None),
            "private": request.private or tuple(p for p in bundled.private if p != plain(target)),
        }
        return request.model_copy(update=defaults), bundled.read(), bundled.credit
    if name is not None and not Path(name).suffix and not Path(name).exists():
        raise unknown("data set", name, [*BUNDLED, "or the path of a .csv or .npz file"])
    source = read_source(request.data)
    if request.target is None:
        raise InputError(f"Name the column to predict with --target: {listed(source.columns.columns)}.")
    return request, source, None


def _saved_space(subjects: list[Subject]) -> Space | None:
    spaces = [subject.card.space for subject in subjects if isinstance(subject, SavedDefense)]
    if any(space != spaces[0] for space in spaces):
        raise InputError("These saved defenses were fitted on different rows. Audit them one at a time.")
    return next(iter(spaces), None)


def _check_combination(subjects: list[Subject], checks: list[Check], problems: Problems) -> None:
    names = [check.name for check in checks]
    fresh = [(subject.name, setting_of(subject)) for subject in subjects if isinstance(subject, Plugin)]
    for name in {n for n in names if names.count(n) > 1} | {key[0] for key in fresh if fresh.count(key) > 1}:
        problems.add(f"'{name}' is named twice.")
    for subject in subjects:
        for check in checks:
            if missing := check.needs - capabilities(subject):
                problems.add(
                    f"'{check.name}' needs {listed(sorted(missing))}, which the defense "
                    f"'{describe(subject).name}' does not provide."
                    + (" Use a training defense, such as dp-bcd." * ("training" in missing))
                )
