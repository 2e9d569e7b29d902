"""Fixed features of an image. Each takes (n, channels, height, width) in [0, 1], and gives (n, features)."""

from functools import lru_cache

import numpy as np
from scipy import fft

from audit.core.space import Array

ANGLES = np.arange(8) * np.pi / 4
# A direction responds to gradients within 45 degrees of it: max(g . direction - |g| cos 45, 0).
TUNING = np.column_stack([np.cos(ANGLES), np.sin(ANGLES), np.full(8, -(0.5**0.5))]).astype(np.float32)
LARGEST_SIDE = 32
WEIGHT_OF_TONE = 0.6


def unit(rows: Array) -> Array:
    """Each row scaled to a norm of 1, or less if it is all but zero."""
    return rows / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)[:, None]


@lru_cache
def _windows(size: int, cells: int, width: float, margin: float) -> Array:
    """Gaussian windows over a side of `size` pixels. `width` and `margin` are shares of that side."""
    centres = np.linspace(margin * size, size - 1 - margin * size, cells)
    weights = np.exp(-0.5 * ((np.arange(size) - centres[:, None]) / max(width * size, 0.3)) ** 2)
    weights[weights < 1e-6] = 0  # subnormal numbers would slow every product
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _pool(maps: Array, cells: int, width: float, margin: float = 0.0) -> Array:
    down, across = (_windows(size, cells, width, margin) for size in maps.shape[-2:])
    return down @ (maps.reshape(-1, maps.shape[-1]) @ across.T).reshape(*maps.shape[:-1], cells)


def _summary(maps: Array, cells: int, width: float, margin: float) -> Array:
    return unit(np.sqrt(_pool(maps, cells, width, margin)).reshape(len(maps), -1))


def _gradients(maps: Array) -> tuple[Array, Array]:
    across, down = np.zeros_like(maps), np.zeros_like(maps)
    across[..., 1:-1] = maps[..., 2:] - maps[..., :-2]
    down[..., 1:-1, :] = maps[..., 2:, :] - maps[..., :-2, :]
    return across, down


def _directions(gx: Array, gy: Array) -> Array:
    """(n, 8, ...): how strongly each pixel's gradient points each way."""
    parts = np.stack([gx, gy, np.sqrt(gx * gx + gy * gy)], axis=1).reshape(len(gx), 3, -1)
    response = TUNING @ parts
    return np.maximum(response, 0, out=response).reshape(len(gx), 8, *gx.shape[1:])


def _small(images: Array) -> Array:
    return _pool(images, LARGEST_SIDE, 0.4 / LARGEST_SIDE) if max(images.shape[2:]) > LARGEST_SIDE else images


def orientation(images: Array) -> Array:
    """The strength of edges in 8 directions, on a 7 x 7 grid."""
    return _summary(_directions(*_gradients(_small(images).mean(axis=1))), 7, 2 / 28, 4.5 / 28)


def _bends(grey: Array) -> Array:
    """Edges in 8 directions, split by whether their contour curves to the dark or the light side."""
    gx, gy = _gradients(_pool(grey, 20, 0.04))
    (xx, xy), (_, yy) = _gradients(gx), _gradients(gy)
    slope = gx * gx + gy * gy + 2e-3
    bend = np.tanh(1.4 * (xx * gy * gy - 2 * xy * gx * gy + yy * gx * gx) / (slope * np.sqrt(slope)))
    sides = np.maximum(np.stack([bend, -bend], axis=1), 0)
    return _summary(_directions(gx, gy)[:, None] * sides[:, :, None], 5, 0.093, 0.2)


def contours(images: Array) -> Array:
    """`orientation`, how the edges bend, coarse brightness and colour, and coarse edges between colours."""
    images = _small(images)
    grey = images.mean(axis=1)
    tones, colour_edges = [grey - grey.mean(axis=(1, 2), keepdims=True)], []
    if images.shape[1] == 3:
        red, green, blue = images.transpose(1, 0, 2, 3)
        tones += [2 * (red - green), 2 * blue - red - green]
        colours = _pool(np.stack(tones[1:], axis=1), 14, 0.054)
        colour_edges = [WEIGHT_OF_TONE * _summary(_directions(*_gradients(colours)), 3, 0.14, 0.22)]
    signed = np.stack([*tones, *(-tone for tone in tones)], axis=1)
    tone = WEIGHT_OF_TONE * _summary(np.maximum(signed, 0), 4, 0.107, 0.12)
    return np.hstack([orientation(images), _bends(grey), tone, *colour_edges])


def dct(images: Array) -> Array:
    """Each channel's cosine coefficients (i, j) with 0 < i^2 + j^2 <= 100."""
    i, j = np.indices(images.shape[2:])
    radius = i * i + j * j
    low = fft.dctn(images, axes=(2, 3), norm="ortho")[..., (radius > 0) & (radius <= 100)]
    return low.reshape(len(images), -1)
