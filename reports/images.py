"""The report's pictures, as data URLs."""

import base64
import io

import numpy as np

from audit.core.space import Array

SUPPRESSED = "#d9dce1"


def _url(buffer: io.BytesIO, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def noise_map(noise: list[list[float | None]]) -> str:
    """Each feature's noise in colour, and the suppressed ones in grey."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    values = np.ma.masked_invalid(np.array(noise, dtype=float))
    figure = Figure(figsize=(4.2, 3.3), layout="constrained")
    axes = figure.add_subplot(xticks=[], yticks=[])
    drawn = axes.imshow(
        values,
        cmap=colormaps["viridis"].with_extremes(bad=SUPPRESSED),
        vmin=0,
        vmax=max(float(values.filled(0).max()), 1e-3),
        interpolation="nearest",
        aspect="equal" if max(values.shape) <= 2 * min(values.shape) else "auto",
    )
    figure.colorbar(drawn, label="Noise (standard deviation)")
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=160)
    return _url(buffer, "png")


def picture(image: Array) -> str:
    """One (channels, height, width) image, clipped to what a screen can show."""
    from matplotlib.image import imsave

    pixels = np.broadcast_to(image.clip(0, 1), (3, *image.shape[1:])).transpose(1, 2, 0)
    buffer = io.BytesIO()
    imsave(buffer, np.ascontiguousarray(pixels), format="png")
    return _url(buffer, "png")
