"""Decides which of the followed patches are whole things that have got somewhere."""

import math

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.selection.moving.changes import BORDER, Change
from hftrack_ros.selection.moving.config import MovingConfig
from hftrack_ros.selection.moving.movers import Mover
from hftrack_ros.selection.moving.patches import overlaps, union

_THINNEST = 5  # a box that is this many times as long as wide holds only an edge


def find_things(movers: list[Mover], change: Change, seconds: float, config: MovingConfig) -> list[Box]:
    """Their boxes, largest first. A patch that proves to be part of something else loses its travel."""
    weight = change.weight
    far = config.travel * math.hypot(*weight.shape)
    seen = sorted((each for each in movers if not each.unseen), key=lambda each: -each.area)
    if not change.shows_scene:
        _discount_scene(seen, config.scene_share * weight.size)
    bare = not change.shows_scene and sum(each.area > far**2 / 4 for each in seen) <= config.few
    things: list[Box] = []
    for rank, mover in enumerate(seen):
        travel, shift = mover.travel, mover.velocity * seconds
        needed = max(far / 2 if bare and mover.area > far**2 else far, config.own_travel * mover.box.size)
        if (
            travel < needed
            or travel**2 < config.steps * mover.squares
            or mover.steps < config.steps + rank  # among many small patches, some line up by chance
            or travel < config.parallax * np.percentile(np.abs(mover.ring), 60)
        ):
            continue
        box = (bare and mover.fullest) or mover.box  # faint parts fire in some pictures only
        box = _with_far_edge(box, [each.box for each in _alongside(mover, seen)], shift)
        if _share(weight, box, far) < config.isolation:
            mover.flow /= 2  # or it would pass in the first picture that happens to allow it
            continue
        whole = travel > 3 * needed or not _is_entering(box, shift, weight.shape)
        if whole and max(box[2:]) < _THINNEST * min(box[2:]) and not overlaps(box, things):
            things.append(_trimmed(box, shift))
    return things


def _alongside(mover: Mover, movers: list[Mover]) -> list[Mover]:
    """The others that move much as this one does."""
    limit = abs(mover.velocity) / 2
    return [each for each in movers if each is not mover and abs(each.velocity - mover.velocity) < limit]


def _discount_scene(movers: list[Mover], area: float) -> None:
    """If several patches that span this area move as one, an event camera is turning in a bare room."""
    for mover in movers[:3]:
        group = [mover, *_alongside(mover, movers)]
        boxes = [each.box for each in group]
        corners = [(x + i * w, y + j * h) for x, y, w, h in boxes for i in (0, 1) for j in (0, 1)]
        if len(group) > 3 and cv2.contourArea(cv2.convexHull(np.array(corners, np.float32))) > area:
            for each in movers:
                each.flow = each.path = 0j
            return


def _share(weight: np.ndarray, box: Box, margin: float) -> float:
    """A box's share of the weight that lies within a margin around it."""
    x, y, w, h = box
    inner, outer = (
        cv2.sumElems(weight[max(int(y - by), 0) : int(y + h + by), max(int(x - by), 0) : int(x + w + by)])[0]
        for by in (2, max(margin, 2))
    )
    return inner / outer


def _with_far_edge(box: Box, others: list[Box], shift: complex) -> Box:
    """Of a plain thing only the front and the back edge change. If this is one, the box around both."""
    along, across = (2, 3) if abs(shift.real) > abs(shift.imag) else (3, 2)  # the indices of the sides
    breadth = box[across]
    thickest = min(abs(shift) + breadth / 4, 0.7 * breadth)
    pairs = [
        both
        for both, other in ((union(box, other), other) for other in others)
        if max(box[along], other[along]) < thickest
        and both[across] < 1.5 * min(breadth, other[across])
        and both[along] < 3 * breadth
    ]
    return min(pairs, key=lambda both: both[along], default=box)


def _is_entering(box: Box, shift: complex, shape: tuple[int, ...]) -> bool:
    """Whether the border still cuts off its back."""
    start, length, limit, step = (
        (box.x, box.w, shape[1], shift.real)
        if abs(shift.real) > abs(shift.imag)
        else (box.y, box.h, shape[0], shift.imag)
    )
    front = start + length if step > 0 else limit - start
    return front < max(box.w, box.h) + 2 * abs(step) + BORDER + 1


def _trimmed(box: Box, shift: complex) -> Box:
    """Without the ground that the thing has just left, which has changed too."""
    across, down = (
        max(min((side - abs(step)) / 2, abs(step)), 0)
        for side, step in ((box.w, shift.real), (box.h, shift.imag))
    )
    return Box(
        box.x + across * (shift.real > 0), box.y + down * (shift.imag > 0), box.w - across, box.h - down
    )
