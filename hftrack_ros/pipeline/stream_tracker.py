"""A tracker on a stream whose resolution and clock may change, and whose targets may start in the past."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.masks import Mask
from hftrack_ros.events.alignment import Aligned, merged
from hftrack_ros.events.registration import Size
from hftrack_ros.events.types import Events
from hftrack_ros.pipeline.history import Kept
from hftrack_ros.pipeline.step import CameraMotion
from hftrack_ros.tracking.checks import as_point, check_box
from hftrack_ros.tracking.target import Target
from hftrack_ros.tracking.tracker import Tracker

# From two stamps and the image's size, the 3x3 matrix from the first's pixels to the second's, if known.
CameraMotionSource = Callable[[int, int, Size], np.ndarray | None]

_CATCH_UP_STEPS = 30


class StreamTracker:
    """If the resolution changes under a target, frames are scaled back to the size that it began in and its
    boxes are scaled out again, so it keeps its id and all that it has learned.
    """

    def __init__(self, tracker: Tracker, events_of: Callable[[Aligned, Size], Events | None]) -> None:
        self.tracker, self._events_of = tracker, events_of
        self.targets: list[Target] = []  # in the newest frame
        self._size = (0, 0)
        self._stamp: int | None = None  # of the newest frame
        self._shift = 0

    def clear(self) -> None:
        """Drop every target. Ids start again."""
        self.tracker.clear()
        self.targets, self._stamp = [], None

    def remove(self, id: int | None) -> list[int]:
        """Stop one target, or all, and return the ids."""
        ids = self.tracker.ids if id is None else [id]
        for each in ids:
            self.tracker.remove(each)
        self.targets = [each for each in self.targets if each.id not in ids]
        return ids

    def size_for(self, aligned: Aligned) -> Size:
        """The size in which this frame is tracked."""
        return self._size if self.targets else aligned.size

    def update(
        self, aligned: Aligned, events: Events | None, hints: CameraMotionSource | None
    ) -> CameraMotion | None:
        """Follow every target into the next frame, and return the camera's motion as the images show it."""
        stepped, self._shift = aligned.shift - self._shift, aligned.shift
        before, self._stamp = None if stepped else self._stamp, aligned.stamp
        if stepped:
            self.tracker.shift_clock(stepped)
        if not self.targets:
            return None
        hint = hints(before, aligned.stamp, aligned.size) if hints and before is not None else None
        found = self.tracker.update_all(
            self._image(aligned, self._size),
            events,
            stamp=aligned.stamp,
            camera_motion=_rescaled(hint, aligned.size, self._size),
        )
        self.targets = [self._in_frame(each, aligned.size) for each in found]
        measured = _rescaled(self.tracker.camera_motion, self._size, aligned.size)
        return None if measured is None or before is None else CameraMotion(before, aligned.stamp, measured)

    def add(
        self,
        box: Sequence[float],
        frames: list[Kept],
        keep_others: bool = True,
        mask: Mask | None = None,
        id: int | None = None,
        afresh: bool = False,
    ) -> Target:
        """Start a target on the first of these frames, and follow it up to the last, which is the newest.

        With an `id`, that target is corrected. If it starts `afresh`, it keeps nothing but its id.
        """
        first, later, newest = frames[0].unpack(), frames[1:], frames[-1].aligned
        others = [each for each in self.tracker.ids if each != id]
        size = self._size if id or (others and keep_others) else newest.size
        checked = Box(*point, 0, 0) if (point := as_point(box)) else check_box(box, *first.size)
        if first.frame is None:
            self.tracker.sensor_size = size
        start = (
            self._image(first, size),
            _scaled(checked, first.size, size),
            *self._events_and_stamp(first, size),
        )
        mask = _scaled_mask(mask, first.size, size)
        if id is None or afresh:
            target = self.tracker.add(*start, mask=mask, id=id)
        else:
            target = self.tracker.correct(id, *start, mask=mask)
        self._size = size
        for other in () if keep_others else others:
            self.remove(other)
        stride = math.ceil(max(len(later), 1) / _CATCH_UP_STEPS)
        for last in range(len(later) - 1, -1, -stride)[::-1]:
            aligned = later[last].unpack()
            if aligned.frame is None:  # frames can be skipped, but events alone must all be seen
                aligned = merged([each.aligned for each in later[max(last + 1 - stride, 0) : last + 1]])
            events, stamp = self._events_and_stamp(aligned, size)
            (target,) = self.tracker.update_all(self._image(aligned, size), events, [target.id], stamp)
        target = self._in_frame(target, newest.size)
        self.targets = list({each.id: each for each in (*self.targets, target)}.values())
        return target

    def _events_and_stamp(self, aligned: Aligned, size: Size) -> tuple[Events | None, int]:
        events = self._events_of(aligned, size) if self.tracker.uses_events else None
        return events, aligned.stamp - aligned.shift + self._shift

    def _image(self, aligned: Aligned, size: Size) -> np.ndarray | None:
        if aligned.frame is None:
            return None
        return aligned.frame.image if aligned.size == size else cv2.resize(aligned.frame.image, size)

    def _in_frame(self, target: Target, size: Size) -> Target:
        if size == self._size:
            return target
        motion = target.motion and target.motion.scaled(size[0] / self._size[0], size[1] / self._size[1])
        box, mask = _scaled(target.box, self._size, size), _scaled_mask(target.mask, self._size, size)
        return replace(target, box=box, region=None, motion=motion, mask=mask)


def _scaled_mask(mask: Mask | None, old: Size, new: Size) -> Mask | None:
    return None if mask is None else Mask(mask.logits, _scaled(mask.area, old, new))


def _scaled(box: Box, old: Size, new: Size) -> Box:
    across, down = new[0] / old[0], new[1] / old[1]
    return Box(box.x * across, box.y * down, box.w * across, box.h * down)


def _rescaled(matrix: np.ndarray | None, old: Size, new: Size) -> np.ndarray | None:
    """A mapping of one image size's pixels, for another."""
    if matrix is None or old == new:
        return matrix
    scale = np.array([new[0] / old[0], new[1] / old[1], 1.0])
    return matrix * scale[:, None] / scale
