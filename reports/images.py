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


def roc_chart(curves: dict[str, dict[str, list[float]]]) -> str:
    """Membership ROC curves on logarithmic axes, where the few confident accusations can be seen."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.8, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log")
    start = min([1e-2, *(fpr for curve in curves.values() for fpr in curve["fpr"] if fpr > 0)])
    axes.plot([start, 1], [start, 1], "--", color="#1b2230", linewidth=1, label="guessing")
    for (name, curve), color in zip(curves.items(), ("#1d55b4", "#8a93a3"), strict=False):
        fpr = np.maximum(curve["fpr"], start / 2)  # a point at 0 has no place on the axis
        axes.step(fpr, curve["tpr"], where="post", color=color, linewidth=2, label=name)
    axes.set(
        xlim=(start, 1),
        ylim=(start, 1.05),
        xlabel="Others wrongly accused",
        ylabel="Training records pointed out",
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: f"{100 * value:g}%")
    axes.grid(color="#dde1e7")
    axes.legend(loc="lower right", reverse=True)
    buffer = io.BytesIO()
    with rc_context({"svg.hashsalt": "roc"}):  # the same result gives the same file
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return _url(buffer, "svg+xml")


def picture(image: Array) -> str:
    """One (channels, height, width) image, clipped to what a screen can show."""
    from matplotlib.image import imsave

    pixels = np.broadcast_to(image.clip(0, 1), (3, *image.shape[1:])).transpose(1, 2, 0)
    buffer = io.BytesIO()
    imsave(buffer, np.ascontiguousarray(pixels), format="png")
    return _url(buffer, "png")
