"""Fits a template to a picture by an affine warp: the inverse compositional Lucas-Kanade method."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from hftrack_ros.events.jit import jit

_ROUNDS = 6
_SHIFT_STIFFNESS = 1e-3  # keeps the fit finite along a straight edge


class Fit(NamedTuple):
    """Where a template lies, in cells from the middle of a picture."""

    dx: float
    dy: float
    wider: float  # the shares by which it has grown
    higher: float
    correlation: float


class WarpTemplate:
    """Pictures are float32 rows, columns and channels. `weights` says how much each cell counts."""

    def __init__(self, values: np.ndarray, weights: np.ndarray, stiffness: float) -> None:
        rows, columns, channels = values.shape
        self._values, self._weights = values.copy(), (weights / (weights.sum() * channels)).repeat(channels)
        _normalise(self._values.reshape(-1), self._weights)
        dx, dy = (
            cv2.Sobel(self._values, -1, n, 1 - n, ksize=1, scale=0.5).reshape(values.shape) for n in (1, 0)
        )
        u, v = (np.arange(side, dtype=np.float32)[:, None] - (side - 1) / 2 for side in (columns, rows))
        slopes = np.array([dx, dy, dx * u, dx * v[:, None], dy * u, dy * v[:, None]]).reshape(6, -1)
        self._slopes, self._stiffness = (
            slopes * self._weights,
            np.array([_SHIFT_STIFFNESS] * 2 + [stiffness] * 4),
        )
        self._inverse = np.linalg.inv(self._slopes @ slopes.T + np.diag(self._stiffness))

    def fit(self, picture: np.ndarray, dx: float, dy: float) -> Fit:
        """The best warp near this place."""
        warp = np.array([dx, dy, 0.0, 0.0, 0.0, 0.0])
        template = self._values, self._weights, self._slopes
        correlation = _refine(picture, *template, self._inverse, self._stiffness, warp)
        dx, dy, wider, _, _, higher = warp.tolist()
        return Fit(dx, dy, wider, higher, correlation)


@lru_cache(maxsize=128)
def bell(rows: int, columns: int, spread: float, power: int = 2) -> np.ndarray:
    """Weights that fall from 1 in the middle. `spread` is their deviation, as a share of each side."""
    down, across = (
        np.exp(-0.5 * (((np.arange(side) + 0.5) / side - 0.5) / spread) ** power) for side in (rows, columns)
    )
    return np.outer(down, across).astype(np.float32)


@jit
def _normalise(values: np.ndarray, weights: np.ndarray) -> None:
    """To a weighted mean of 0 and a deviation of 1."""
    mean = square = np.float32(0)
    for i in range(len(values)):
        mean += weights[i] * values[i]
    for i in range(len(values)):
        values[i] -= mean
        square += weights[i] * values[i] * values[i]
    factor = np.float32(1 / np.sqrt(square + 1e-12))
    for i in range(len(values)):
        values[i] *= factor


@jit
def _refine(
    picture: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    slopes: np.ndarray,
    inverse: np.ndarray,
    stiffness: np.ndarray,
    warp: np.ndarray,
) -> float:
    """Leaves the best warp of a few Gauss-Newton steps in `warp`, and returns its correlation."""
    seen, trial, best, best_correlation = np.empty_like(values), warp.copy(), -np.inf, 0.0
    known, found = values.reshape(-1), seen.reshape(-1)
    for _ in range(_ROUNDS):
        _sample(picture, trial, seen)
        _normalise(found, weights)
        correlation, strain, pull = 0.0, 0.0, stiffness * trial
        for n in range(6):
            pull[n] *= n >= 2
            strain += pull[n] * trial[n] / 2
        for i in range(len(known)):
            correlation += found[i] * known[i] * weights[i]
            for n in range(6):
                pull[n] += slopes[n, i] * (found[i] - known[i])
        gain = correlation - strain - best
        if gain > 0:
            best, best_correlation = correlation - strain, correlation
        for n in range(6):
            warp[n] = trial[n] if gain > 0 else warp[n]
            for k in range(6):
                trial[n] -= inverse[n, k] * pull[k]
        if gain < 1e-4:
            break
    return best_correlation


@jit
def _sample(picture: np.ndarray, warp: np.ndarray, seen: np.ndarray) -> None:
    """The picture under each cell of the warped template. Past its border, the border goes on."""
    rows, columns, channels = seen.shape
    bottom, right = picture.shape[0] - 1, picture.shape[1] - 1
    for row in range(rows):
        for column in range(columns):
            u, v = column - (columns - 1) / 2, row - (rows - 1) / 2
            x = min(max(right / 2 + u + warp[0] + warp[2] * u + warp[3] * v, 0), right - 1e-3)
            y = min(max(bottom / 2 + v + warp[1] + warp[4] * u + warp[5] * v, 0), bottom - 1e-3)
            i, j = int(y), int(x)
            for k in range(channels):
                upper = picture[i, j, k] + (x - j) * (picture[i, j + 1, k] - picture[i, j, k])
                lower = picture[i + 1, j, k] + (x - j) * (picture[i + 1, j + 1, k] - picture[i + 1, j, k])
                seen[row, column, k] = upper + (y - i) * (lower - upper)
