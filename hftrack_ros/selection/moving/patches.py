"""The boxes of the changed patches in a picture."""

from typing import NamedTuple

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box, overlap, share_inside

MOST_PATCHES = 24
_LEAST_PIXELS = 6
_TAIL = 0.02  # the share of a patch's weight, at each side, that does not decide its box


class Patch(NamedTuple):
    box: Box
    area: int  # changed pixels


def find_patches(weight: np.ndarray, taken: list[Box]) -> list[Patch]:
    """The largest patches in which `weight` is above 0, apart from those in the taken boxes."""
    outlines, _ = cv2.findContours((weight > 0).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    parts = sorted(map(cv2.boundingRect, outlines), key=lambda box: -box[2] * box[3])
    boxes: list[Box] = []
    for part in map(Box._make, parts[: 2 * MOST_PATCHES]):
        if part.w * part.h < _LEAST_PIXELS:
            break
        for index, box in enumerate(boxes):
            if _adjoin(box, part):
                boxes[index] = union(box, part)
                break
        else:
            boxes.append(part)
    patches = (_measured(weight, each) for each in boxes[:MOST_PATCHES])
    return [
        each
        for each in patches
        if each.box.w * each.box.h < weight.size / 3 and not overlaps(each.box, taken)
    ]


def overlaps(a: Box, others: list[Box]) -> bool:
    """Whether it shares with another box much of the smaller of the two."""
    return any(overlap(a, b) and max(share_inside(a, b), share_inside(b, a)) > 0.3 for b in others)


def union(a: Box, b: Box) -> Box:
    """The box around both."""
    x, y = min(a.x, b.x), min(a.y, b.y)
    return Box(x, y, max(a.x + a.w, b.x + b.w) - x, max(a.y + a.h, b.y + b.h) - y)


def _adjoin(a: Box, b: Box) -> bool:
    """Whether two parts are close, and nearly fill the box around both, as the parts of one thing do."""
    gap = 1 + a.size / 5
    if not (-b.w - gap <= b.x - a.x <= a.w + gap and -b.h - gap <= b.y - a.y <= a.h + gap):
        return False
    both = union(a, b)
    return both.w * both.h < 1.4 * (a.w * a.h + b.w * b.h)


def _measured(weight: np.ndarray, box: Box) -> Patch:
    """A box from the quantiles of the weight is steady while faint parts come and go."""
    x, y, w, h = map(int, box)
    inside = weight[y : y + h, x : x + w]
    sums = cv2.integral(inside)
    (left, width), (top, height) = _extent(sums[-1]), _extent(sums[:, -1])
    return Patch(Box(x + left, y + top, width, height), cv2.countNonZero(inside))


def _extent(sums: np.ndarray) -> tuple[float, float]:
    low, high = np.interp((_TAIL * sums[-1], (1 - _TAIL) * sums[-1]), sums, np.arange(len(sums))).tolist()
    length = (high - low) / (1 - 2 * _TAIL)
    return low - _TAIL * length, length
