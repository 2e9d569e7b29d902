"""The options of `audit run`, validated, and written back as a record and as a command."""

import shlex
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, JsonValue

from audit.core.options import Plugin, split_list
from audit.engine.registry import option_text, setting_of


def several(value: object) -> tuple[Any, ...]:
    return () if value is None else tuple(value) if isinstance(value, list | tuple) else (value,)


def _label(value: object) -> object:
    return value if value is None else str(value)


def _increasing(edges: tuple[float, ...]) -> tuple[float, ...]:
    if not edges or any(a >= b for a, b in pairwise(edges)):
        raise ValueError("the edges must be increasing numbers, as in age=25+62")
    return edges


Name = Annotated[str, BeforeValidator(_label)]
Columns = Annotated[tuple[Name, ...], BeforeValidator(several)]
Plugins = Annotated[tuple[Any, ...], BeforeValidator(several)]
Edges = Annotated[tuple[float, ...], BeforeValidator(split_list), AfterValidator(_increasing)]


class Request(BaseModel):
    """The options that decide what is measured. `audit.run` documents them."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    data: Any
    holdout: Any
    split_column: Name | None
    target: Name | None
    positive: Name | None
    private: Columns
    bands: dict[str, Edges]
    ignore: Columns
    unit: Name | None
    model: Any
    defense: Plugins
    attack: Plugins
    metric: Plugins
    references: bool
    min_group_size: int = Field(ge=1)
    given_seed: int | None = Field(ge=0, alias="seed")

    @property
    def seed(self) -> int:
        return self.given_seed or 0

    @property
    def fixes_noise(self) -> bool:
        """Only a seed that was asked for reaches the noise of a training defense."""
        return self.given_seed is not None

    def _options(self) -> dict[str, Any]:
        return {field.alias or name: getattr(self, name) for name, field in type(self).model_fields.items()}

    def record(self) -> dict[str, JsonValue]:
        bands: JsonValue = {column: list(edges) for column, edges in self.bands.items()}
        return {name: _recorded(value) for name, value in self._options().items()} | {"bands": bands}

    def command(self, verb: str = "run", extras: dict[str, Any] | None = None) -> str | None:
        """The command line that asks for the same, unless Python objects were passed."""
        given = [self.data, self.holdout, self.model, *self.defense, *self.attack, *self.metric]
        if not all(value is None or isinstance(value, str | Path) for value in given):
            return None
        words = ["audit", verb]
        for name, value in (self._options() | (extras or {})).items():
            if name == "references":
                words += [] if value else ["--no-references"]
                continue
            if name == "bands":
                value = tuple(f"{column}={option_text(edges)}" for column, edges in value.items())
            for item in several(value):
                words += [f"--{name.replace('_', '-')}", str(item)]
        return shlex.join(words)


def _recorded(value: object) -> JsonValue:
    """An option as JSON. Data and models are recorded by their type alone."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Plugin):
        return f"{value.name}:{setting_of(value)}".rstrip(":")
    if isinstance(value, tuple):
        return [_recorded(item) for item in value]
    return f"<{type(value).__name__}>"
