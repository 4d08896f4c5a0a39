"""Boxes and their overlap."""

import math
from typing import NamedTuple

import numpy as np


class Box(NamedTuple):
    """A box in source pixels, from the top left."""

    x: float
    y: float
    w: float
    h: float

    @staticmethod
    def at(x: float, y: float, w: float, h: float) -> "Box":
        """The box with this centre."""
        return Box(x - w / 2, y - h / 2, w, h)

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2

    @property
    def size(self) -> float:
        """The side of a square with the same area."""
        return math.sqrt(self.w * self.h)

    def nearest(self, x: float, y: float) -> tuple[float, float]:
        """The point of the box that is nearest to this one."""
        return min(max(x, self.x), self.x + self.w), min(max(y, self.y), self.y + self.h)

    def margin(self, bounds: tuple[int, int]) -> float:
        """The pixels between the box and the nearest border of an image; negative if it reaches past it."""
        return min(self.x, self.y, bounds[0] - self.x - self.w, bounds[1] - self.y - self.h)

    def moved(self, old: "Box", new: "Box") -> "Box":
        """The box under the shift and stretch that take `old` to `new`."""
        across, down = new.w / old.w, new.h / old.h
        x, y = new.x + (self.x - old.x) * across, new.y + (self.y - old.y) * down
        return Box(x, y, self.w * across, self.h * down)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The overlap of x, y, w, h boxes along the last axis; 0 where either has no area or a NaN."""
    with np.errstate(all="ignore"):
        far = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:])
        shared = (far - np.maximum(a[..., :2], b[..., :2])).clip(min=0).prod(axis=-1)
        overlap = shared / (a[..., 2:].prod(axis=-1) + b[..., 2:].prod(axis=-1) - shared)
        return np.where(overlap > 0, np.minimum(overlap, 1), 0.0)


def overlap(a: Box, b: Box) -> float:
    """The IoU of two boxes that have an area. For one pair it is twenty times as fast as `iou`."""
    across = min(a.x + a.w, b.x + b.w) - max(a.x, b.x)
    down = min(a.y + a.h, b.y + b.h) - max(a.y, b.y)
    if across <= 0 or down <= 0:
        return 0.0
    return across * down / (a.w * a.h + b.w * b.h - across * down)


def share_inside(a: Box, b: Box) -> float:
    """The share of the first box's area that lies in the second."""
    shared = overlap(a, b)
    return shared * (a.w * a.h + b.w * b.h) / (1 + shared) / (a.w * a.h)


def blend(a: Box, b: Box, share: float) -> Box:
    """The box that lies this share of the way from the first to the second."""
    return Box(*(first + share * (second - first) for first, second in zip(a, b, strict=True)))
