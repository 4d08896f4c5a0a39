"""Follows each changing patch until it has clearly got somewhere."""

import math
from dataclasses import dataclass

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.camera_motion import warp
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.selection.moving.changes import Change, EventChanges, FrameChanges
from hftrack_ros.selection.moving.config import MovingConfig
from hftrack_ros.selection.moving.flow import find_blobs, measure_shifts


@dataclass
class MovingPatch:
    box: Box
    shift: complex = 0j
    travel: complex = 0j
    squares: float = 0.0
    doubt: float = 0.0
    unseen: float = 0.0


class MotionDetector:
    """Gives the boxes of things that move against the scene and are not targets yet."""

    def __init__(self, config: MovingConfig | None = None) -> None:
        self._config = config or MovingConfig()
        self._input: tuple[bool, tuple[int, int]] | None = None
        self._changes: FrameChanges | EventChanges
        self._patches: list[MovingPatch] = []
        self._stamp = 0

    def update(
        self,
        image: np.ndarray | None,
        events: Events | None,
        stamp: int,
        size: tuple[int, int],
        taken: list[Box],
    ) -> list[Box]:
        """Takes the next frame, or the next window of events if there is no frame.

        `stamp` is in nanoseconds, `size` is the width and height, and `taken` holds the present targets' boxes.
        A thing is given again and again, largest first, until it is in `taken`.
        """
        seconds = (stamp - self._stamp) / SECOND
        if self._input != (image is None, size) or not 0 <= seconds <= self._config.memory:
            self._changes = (EventChanges if image is None else FrameChanges)(size, self._config)
            self._input, self._patches, self._stamp, seconds = (image is None, size), [], stamp, 0.0
        changes = self._changes
        if isinstance(changes, FrameChanges):
            changes.add(image)
        elif events is not None:
            changes.add(events)
        if seconds < changes.interval:
            return []
        self._stamp = stamp
        if (change := changes.step(seconds)) is None:
            return []
        across, down = size[0] / changes.size[0], size[1] / changes.size[1]
        taken = [Box(x / across, y / down, w / across, h / down) for x, y, w, h in taken]
        blobs = [blob for blob in find_blobs(change.mask) if all(_shared(blob, each) < 0.3 for each in taken)]
        self._follow(change, blobs, seconds)
        found = [each.box for each in self._patches if self._confirmed(each, changes.size)]
        return [Box(x * across, y * down, w * across, h * down) for x, y, w, h in found]

    def _follow(self, change: Change, blobs: list[Box], seconds: float) -> None:
        config, last = self._config, self._patches
        for each in last:
            x, y = warp(change.camera_motion, *each.box.centre)
            each.box = Box.at(x + each.shift.real, y + each.shift.imag, *each.box[2:])
            each.unseen += seconds
        self._patches = []
        if blobs:
            parents = [min(last, key=lambda each: _distance(each.box, blob), default=None) for blob in blobs]
            guesses = [
                0j
                if parent is None
                else parent.shift
                if _shared(blob, parent.box)
                else parent.shift + complex(*blob.centre) - complex(*parent.box.centre)
                if _distance(parent.box, blob) < 6 and not parent.shift
                else 0j
                for blob, parent in zip(blobs, parents, strict=True)
            ]
            kept = math.exp(-seconds / config.memory)
            for blob, parent, (shift, scene, doubt) in zip(
                blobs, parents, measure_shifts(change, blobs, guesses), strict=True
            ):
                step = shift - scene
                miss = 0j if parent is None else shift - parent.shift
                if (
                    parent is None
                    or _distance(parent.box, Box(blob.x - miss.real, blob.y - miss.imag, blob.w, blob.h))
                    > 1.2
                ):
                    parent = MovingPatch(blob)
                parent.unseen = math.inf
                self._patches.append(
                    MovingPatch(
                        blob,
                        shift,
                        kept * parent.travel + step,
                        kept * parent.squares + abs(step) ** 2,
                        kept * parent.doubt + doubt,
                    )
                )
        self._patches += [each for each in last if each.unseen < config.patience]

    def _confirmed(self, patch: MovingPatch, size: tuple[int, int]) -> bool:
        config, diagonal, travel = self._config, math.hypot(*size), abs(patch.travel)
        needed = min(
            max(config.travel * patch.box.size, config.least_travel * diagonal), config.most_travel * diagonal
        )
        return (
            not patch.unseen
            and travel > max(needed, 2 * patch.doubt)
            and travel**2 > config.steps * patch.squares
        )


def _distance(a: Box, b: Box) -> float:
    """How unlike two boxes are: the distance of their centres in sizes, plus the logarithm of the sizes' ratio."""
    return math.dist(a.centre, b.centre) / max(a.size, b.size) + abs(math.log(a.size / b.size))


def _shared(a: Box, b: Box) -> float:
    """The share of the smaller box that lies in the other."""
    across = min(a.x + a.w, b.x + b.w) - max(a.x, b.x)
    down = min(a.y + a.h, b.y + b.h) - max(a.y, b.y)
    return across * down / min(a.w * a.h, b.w * b.h) if across > 0 and down > 0 else 0.0
