"""How a plugin or a recipe declares its options."""

from typing import Annotated, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from audit.core.rows import Dataset


def split_list(value: object) -> object:
    """A list option is written `a+b` on the command line."""
    return value.split("+") if isinstance(value, str) else value


Names = Annotated[tuple[str, ...], BeforeValidator(split_list)]
Widths = Annotated[
    tuple[Annotated[int, Field(gt=0, le=8192)], ...],
    BeforeValidator(lambda value: (value,) if isinstance(value, int) else split_list(value)),
]


class Plugin(BaseModel):
    """A plugin's fields are its options, and the first paragraph of its docstring describes it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ClassVar[str]

    def check(self, data: Dataset) -> None:
        """Raise `InputError` if the plugin cannot run on this data. Called before any training."""
