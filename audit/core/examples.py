"""Individual inputs beside their releases. They go into a report on request, and never into a result."""

from dataclasses import dataclass

from audit.core.space import Array


@dataclass(frozen=True)
class Examples:
    """Images are (n, channels, height, width); records are (n, features).

    `releases` is keyed by each defense's name and setting.
    """

    features: list[str] | None
    inputs: Array
    releases: dict[tuple[str, str], Array]
