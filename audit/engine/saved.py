"""A fitted defense on disk: JSON and safetensors, so that opening one runs no code."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import safetensors.numpy
from pydantic import Field, JsonValue

from audit.core.channel import GaussianChannel
from audit.core.errors import InputError
from audit.core.files import read_bytes, write_atomically
from audit.core.measurement import Record
from audit.core.plugins import FittedDefense
from audit.core.result import AuditedPlugin, read_record
from audit.core.space import Space
from audit.engine.registry import DEFENSES, configure

CARD, WEIGHTS = "defense.json", "weights.safetensors"


class Card(Record):
    format: Literal[1] = Field(1, alias="schema")
    plugin: AuditedPlugin
    gaussian_channel: bool  # if so, it opens without its plugin
    space: Space
    model_sha256: str
    tuning_sha256: str
    weights_sha256: str


@dataclass(frozen=True)
class SavedDefense:
    folder: Path
    card: Card
    fitted: FittedDefense


def save_defense(folder: Path, fitted: FittedDefense, **card: JsonValue | Record) -> None:
    weights = safetensors.numpy.save({name: np.array(a, order="C") for name, a in fitted.state().items()})
    described = Card.model_validate(
        {
            **card,
            "gaussian_channel": isinstance(fitted, GaussianChannel),
            "weights_sha256": hashlib.sha256(weights).hexdigest(),
        }
    )
    write_atomically(folder / WEIGHTS, weights)
    write_atomically(folder / CARD, described.model_dump_json(indent=1).encode())


def load_defense(folder: Path) -> SavedDefense:
    if not (folder / CARD).is_file():
        raise InputError(
            f"{folder} is not a saved defense: it has no {CARD}. "
            "`audit run --save-defenses` writes them under OUT/defenses/NAME."
        )
    card = read_record(Card, folder / CARD, "saved defense")
    weights = read_bytes(folder / WEIGHTS)
    if hashlib.sha256(weights).hexdigest() != card.weights_sha256:
        raise InputError(f"{folder / WEIGHTS} is damaged, or belongs to another defense.")
    state = safetensors.numpy.load(weights)
    if card.gaussian_channel:
        return SavedDefense(folder, card, GaussianChannel(**state))
    plugin = configure(DEFENSES.load(card.plugin.name), card.plugin.options)
    return SavedDefense(folder, card, plugin.restore(state))
