"""The patches that have changed, and how far each has moved against what lies around it."""

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.selection.moving.changes import Change

_MOST_BLOBS = 24
_LEAST_PIXELS = 5
_POINTS = 8  # on a blob, and as many around it
_WINDOW = 7
_JOIN = np.ones((3, 3), np.uint8)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
_RING = np.array([(-1, -1), (0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0)])


def find_blobs(mask: np.ndarray) -> list[Box]:
    """The boxes of the largest connected patches."""
    outlines, _ = cv2.findContours(
        cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _JOIN), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    boxes = (Box(*cv2.boundingRect(each)) for each in outlines)
    boxes = [each for each in boxes if _LEAST_PIXELS <= each.w * each.h <= mask.size / 2]
    return sorted(boxes, key=lambda each: -each.w * each.h)[:_MOST_BLOBS]


def measure_shifts(
    change: Change, blobs: list[Box], guesses: list[complex]
) -> list[tuple[complex, complex, float]]:
    points = np.array([_points(change.mask, each) for each in blobs], np.float32)
    start = points.copy()
    start[:, :_POINTS] -= np.array([(each.real, each.imag) for each in guesses], np.float32)[:, None]
    origins, found, error = cv2.calcOpticalFlowPyrLK(
        change.picture,
        change.before,
        points.reshape(-1, 2),
        start.reshape(-1, 2),
        winSize=(_WINDOW, _WINDOW),
        maxLevel=1,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        minEigThreshold=1e-3,
    )
    shifts = (points - origins.reshape(points.shape)) * found.reshape(len(blobs), -1, 1)
    own, around = shifts[:, :_POINTS], shifts[:, _POINTS:]
    shift, scene = np.median(own, 1), np.median(around, 1)
    doubt = np.median(np.linalg.norm(own - shift[:, None], axis=2), 1) + np.median(
        np.linalg.norm(around - scene[:, None], axis=2), 1
    )
    return [
        (complex(*a), complex(*b), c)
        for a, b, c in zip(shift.tolist(), scene.tolist(), doubt.tolist(), strict=True)
    ]


def _points(mask: np.ndarray, blob: Box) -> np.ndarray:
    """Points on a blob's changed pixels, and then a ring of points around it."""
    x, y, w, h = map(int, blob)
    changed = cv2.findNonZero(mask[y : y + h, x : x + w]).reshape(-1, 2)
    own = changed[(2 * np.arange(_POINTS) + 1) * len(changed) // (2 * _POINTS)] + (x, y)
    return np.concatenate([own, blob.centre + _RING * (w / 2 + _WINDOW, h / 2 + _WINDOW)])
