"""How far each changed patch has moved, and the scene around it, by sparse optical flow."""

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.selection.moving.changes import Change

_WINDOW = 9
_NEAR = 2.0  # pixels; a longer shift must explain the change clearly better than none
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 4, 0.03)
_RING = np.array([(-1, -1), (0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0)])
_POINTS = len(_RING)  # on a patch, and as many around it


def measure_shifts(
    change: Change, boxes: list[Box], guesses: list[complex]
) -> tuple[list[complex], np.ndarray]:
    """Each patch's shift, and the shifts of a ring of points around it, as x + iy.

    A point without texture keeps the patch's guess, or in the ring counts as still. So does the whole ring
    if the picture does not show the scene.
    """
    kinds = 1 + change.shows_scene
    points = np.array([_points(change.weight, each)[:kinds] for each in boxes], np.float32)
    points = points.clip(2, np.array(change.picture.shape[::-1], np.float32) - 3)
    start = points.copy()
    start[:, 0] -= np.array([(each.real, each.imag) for each in guesses], np.float32)[:, None]
    points, start = points.reshape(-1, 2), start.reshape(-1, 2)
    origins, found, error = cv2.calcOpticalFlowPyrLK(
        change.picture,
        change.before,
        points,
        start.copy(),
        winSize=(_WINDOW, _WINDOW),
        maxLevel=1,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    shifts = (points - np.where(found, origins, start)).view(np.complex64)
    columns, rows = points.astype(int).T
    unmoved = cv2.blur(cv2.absdiff(change.picture, change.before), (_WINDOW, _WINDOW))[rows, columns, None]
    shifts[(np.abs(shifts) > _NEAR) & (found > 0) & (error > 0.7 * unmoved)] = 0
    shifts = shifts.reshape(len(boxes), kinds, _POINTS)
    return middle(shifts[:, 0]).tolist(), shifts[:, -1] * change.shows_scene


def middle(shifts: np.ndarray) -> np.ndarray:
    """The median over the points, which are the last axis. Sorting so few is faster than `np.median`."""
    ordered = np.sort(shifts.real) + 1j * np.sort(shifts.imag)
    return (ordered[..., _POINTS // 2 - 1] + ordered[..., _POINTS // 2]) / 2


def _points(weight: np.ndarray, box: Box) -> tuple[np.ndarray, np.ndarray]:
    """Points on a patch's changed pixels, and a ring of points around it."""
    x, y = max(int(box.x), 0), max(int(box.y), 0)
    changed = cv2.findNonZero(weight[y : int(box.y + box.h) + 1, x : int(box.x + box.w) + 1]).reshape(-1, 2)
    own = changed[np.arange(1, 2 * _POINTS, 2) * len(changed) // (2 * _POINTS)] + (x, y)
    ring = box.centre + _RING * (box.w / 2 + _WINDOW, box.h / 2 + _WINDOW)
    return own, ring
