"""Resolves a request into data, a model and plugins, refusing a bad one before any training."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from audit.core.errors import InputError, Problems, listed, unknown
from audit.core.measurement import Definition
from audit.core.options import Plugin
from audit.core.plugins import Attack, Check, Defense, Metric, Model
from audit.core.randomness import stream
from audit.core.rows import Dataset
from audit.core.space import Space
from audit.core.user_code import IN_FILE, defined_in
from audit.data.dataset import Divided, Roles, Wants, divide, encoded
from audit.data.encoding import holds_images
from audit.data.public import PublicData, public_data
from audit.data.source import Source
from audit.engine.cuts import check_cut
from audit.engine.model_checks import check_fitted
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
from audit.engine.sources import read_sources
from audit.engine.subjects import Subject, Trains, capabilities, cut_of, describe, subject_named
from audit.models.files import load_model_file
from audit.models.recipes import RECIPES, Cnn, LeNet, Mlp, Recipe

if TYPE_CHECKING:
    from torch import nn

FOR_OWN_MODELS = ("weights", "trust_model", "outputs", "classes", "normalize", "trainer")
ALWAYS_MEASURED = ("utility", "fairness", "mi")


@dataclass(frozen=True)
class Plan:
    request: Request  # with the defaults of its data set filled in
    data: Dataset
    public: dict[int, PublicData]  # the rows as each training defense takes them, by its place in `subjects`
    credit: str | None
    obtain_model: Callable[[np.random.Generator], Model] | None  # None if every system trains its own
    trained: OwnModel | None  # the user's model, if it needs no training
    subjects: list[Subject]
    attacks: list[Attack]
    metrics: list[Metric]
    unmatched: frozenset[int] = frozenset()  # the places of subjects that need no Gaussian reference

    @property
    def checks(self) -> list[Check]:
        return [*self.metrics, *self.attacks]

    @property
    def definitions(self) -> dict[str, Definition]:
        return {name: meaning for check in self.checks for name, meaning in check.definitions.items()}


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
    named, sources = None, None
    with problems:
        named = _model(request)
    with problems:
        usual_size = None if isinstance(named, OwnModel) else LeNet.image_size
        sources = read_sources(request, usual_size, warn)
    problems.raise_any()
    assert sources is not None
    request, source = sources.request, sources.data
    trains = [isinstance(subject, Trains) for subject in subjects]
    usual = ALWAYS_MEASURED + ("epsilon",) * any(trains)
    standard = [METRICS.create(name) for name in usual if name not in (m.name for m in chosen)]
    metrics = standard + chosen

    space = _saved_space(subjects)
    model = named or _default_recipe(source, space, request)
    subjects = [_with_cut(subject, model) for subject in subjects]
    needs_model = request.references or not all(trains)
    if named and not needs_model:
        raise InputError(
            "A training defense trains its own model, so with --no-references --model has no use."
        )
    if needs_model and isinstance(model, Recipe) and not named:
        request = request.model_copy(update={"model": model.name})
    _check_unseen(request, model, attacks)
    wants = Wants() if isinstance(model, Recipe) else model.wants
    recipe_size = isinstance(model, Recipe) and model.image_size
    wants = replace(
        wants, image_size=request.image_size or ((recipe_size, recipe_size) if recipe_size else None)
    )
    roles = Roles(**{name: getattr(request, name) for name in Roles.__dataclass_fields__})
    roles = replace(roles, ignore=roles.ignore + sources.apart)
    divided = divide(
        source, sources.holdout, roles, wants=wants, rng=stream(request.seed, "split"), warn=warn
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
    obtain_model, trained = None, None
    if needs_model:
        obtain_model = partial(model.train, data) if isinstance(model, Recipe) else model.prepare(data)
        if isinstance(model, OwnModel) and model.is_fitted:
            check_fitted(trained := model, obtain_model(np.random.default_rng(0)), data, warn)
    return Plan(request, data, public, sources.credit, obtain_model, trained, subjects, attacks, metrics)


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
    from audit.models.torch_model import TorchModel
    from audit.models.training import seeded

    if isinstance(model, OwnModel):
        return model.prepare(data)(np.random.default_rng(0)).module if model.is_module else None  # type: ignore[attr-defined]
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


def _model(request: Request) -> Recipe | OwnModel | None:
    given = str(request.model) if isinstance(request.model, Path) else request.model
    if given is None or (isinstance(given, str) and given.partition(":")[0] in RECIPES):
        if own := [name for name in FOR_OWN_MODELS if getattr(request, name)]:
            raise InputError(
                f"--{own[0].replace('_', '-')} is for a --model of your own, and not for a recipe."
            )
        name, _, options = (given or "").partition(":")
        return configure(RECIPES[name], parse_options(options)) if given else None
    if isinstance(given, str):
        if not Path(given.partition(":")[0]).suffix and not IN_FILE.fullmatch(given):
            raise unknown("model", given.partition(":")[0], [*RECIPES, "or a model's file"])
        given = load_model_file(given, request.weights, trusted=request.trust_model)
    elif request.weights:
        raise InputError("--weights goes with --model FILE.py:NAME.")
    trainer = request.trainer
    if isinstance(trainer, str) and (found := IN_FILE.fullmatch(trainer)):
        trainer = defined_in(Path(found["path"]), found["name"])
    if trainer is not None and not callable(trainer):
        raise InputError(
            "--trainer must be FILE.py:NAME, naming a function of inputs and labels that returns a model."
        )
    normalize = np.array(request.normalize, np.float32).reshape(2, -1) if request.normalize else None
    return OwnModel(given, request.outputs, request.classes, normalize, trainer)


def _check_unseen(request: Request, model: Recipe | OwnModel, attacks: list[Attack]) -> None:
    if not request.unseen:
        return
    if isinstance(model, Recipe) or not model.is_fitted or request.holdout is not None:
        raise InputError("--unseen is for a trained model that saw none of the rows, and takes no --holdout.")
    if needing := [attack.name for attack in attacks if attack.on_bare_model]:
        raise InputError(
            f"With --unseen there are no training rows, so there is nothing for {needing[0]} to find."
        )


def _default_recipe(source: Source, saved: Space | None, request: Request) -> Recipe:
    resizable = (saved.shape[1:] if saved else request.image_size) in (None, (LeNet.image_size,) * 2)
    if source.x is None or not holds_images(source.x) or not resizable:
        return Mlp()
    return Cnn() if source.x.shape[3:] == (3,) else LeNet()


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
