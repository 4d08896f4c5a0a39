"""The one patch matcher: normalised correlation, with its peak found to a fraction of a cell."""

from typing import NamedTuple

import cv2
import numpy as np


class PatchMatch(NamedTuple):
    """Where a template fits best, in cells from the middle of the window."""

    dx: float
    dy: float
    correlation: float
    relief: float  # how far that lies above the worst fit; a plain patch fits everywhere alike


def find_patch(
    window: np.ndarray, template: np.ndarray, prior: np.ndarray | None = None
) -> PatchMatch | None:
    """Both are uint8 or both float32, with up to four channels. None if the best fit is at the window's edge.

    `prior` has a value for each place of the template, which is added to its correlation to choose the best.
    """
    fits = cv2.matchTemplate(window, template, cv2.TM_CCOEFF_NORMED)
    merits = fits if prior is None else fits + prior
    worst, best, _, (column, row) = cv2.minMaxLoc(merits)
    rows, columns = fits.shape
    if not (0 < column < columns - 1 and 0 < row < rows - 1):
        return None
    dx = column - (columns - 1) / 2 + vertex(*merits[row, column - 1 : column + 2].tolist())
    dy = row - (rows - 1) / 2 + vertex(*merits[row - 1 : row + 2, column].tolist())
    return PatchMatch(dx, dy, fits.item(row, column), best - worst)


def vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through a peak and its two neighbours has its top, from -0.5 to 0.5."""
    return (after - before) / (2 * (2 * peak - before - after) + 1e-9)
