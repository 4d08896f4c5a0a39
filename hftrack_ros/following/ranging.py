"""A target's range in metres, from a depth image or its real height. Where it is not known, it is None."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.camera import Lens
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import SECOND
from hftrack_ros.events.wire import Buffer, WireReader, text
from hftrack_ros.pipeline.node_options import LiveOptions
from hftrack_ros.recordings.compressed_depth import decode_depth
from hftrack_ros.tracking.target import Target

_ENCODINGS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}
_GRID = np.linspace(-0.72, 0.72, 37)  # samples, in box sizes from its centre
_INSIDE = np.maximum.outer(abs(_GRID), abs(_GRID)) < 0.5
_WEIGHTS = np.exp(-np.add.outer(_GRID**2, _GRID**2) / (2 * 0.25**2)) * _INSIDE
_WEIGHTS /= _WEIGHTS.sum()
_THICKNESS = 0.08  # of one object, either way, as a share of its depth
_LEAST_SHARE = 0.1  # of the box, that a target fills
_SAME_TIME, _OLDEST = SECOND // 10, SECOND // 2
_FROZEN = SECOND * 3 // 10


class Depth(NamedTuple):
    """Distances along the optical axis, in the pixels of the camera's image or a scaled copy of it."""

    stamp: int
    read: Callable[[], tuple[np.ndarray, float]]  # the pixels, and the metres in one of their units


def read_depth(raw: Buffer, reader: WireReader) -> Depth:
    """From a serialized sensor_msgs/Image, without a copy. The reader's fields are `IIsBI`."""
    seconds, nanoseconds, _, height, width, encoding, big_endian, step, size = reader.read(raw)
    if text(encoding) not in _ENCODINGS:
        raise HftrackError(f"a depth image is 16UC1 or 32FC1, not {text(encoding)!r}")
    code, unit = _ENCODINGS[text(encoding)]
    dtype = np.dtype((">" if big_endian else "<") + code)
    step = max(step, width * dtype.itemsize)
    if not width or not height or size < (height - 1) * step + width * dtype.itemsize:
        raise HftrackError(f"{size} bytes are no {width}x{height} depth image")
    pixels: np.ndarray = np.ndarray(
        (height, width), dtype, reader.array(raw, size), 0, (step, dtype.itemsize)
    )
    return Depth(seconds * SECOND + nanoseconds, lambda: (pixels, unit))


def read_compressed_depth(raw: Buffer, reader: WireReader) -> Depth:
    """From a serialized CompressedImage, which is decoded only if it is used. The reader's field is `s`."""
    seconds, nanoseconds, _, format, size = reader.read(raw)
    decode = partial(decode_depth, reader.array(raw, size), text(format))
    return Depth(seconds * SECOND + nanoseconds, cache(decode))


def depth_in(target: Target, size: tuple[int, int], depth: Depth) -> float | None:
    """The depth that is common in the target's mask, or else its box, and rare around that.

    `size` is that of the target's image.
    """
    box, (pixels, unit) = target.box, depth.read()
    height, width = pixels.shape
    if not math.isclose(width / size[0], height / size[1], rel_tol=0.02):
        raise HftrackError(f"a {width}x{height} depth image is not registered to {size[0]}x{size[1]} images")
    columns = np.floor((box.x + box.w * (0.5 + _GRID)) * width / size[0]).astype(int)
    rows = np.floor((box.y + box.h * (0.5 + _GRID)) * height / size[1]).astype(int)
    shown = np.outer((rows >= 0) & (rows < height), (columns >= 0) & (columns < width))
    samples = pixels[np.ix_(rows.clip(0, height - 1), columns.clip(0, width - 1))]
    valid = shown & np.isfinite(samples) & (samples > 0) & (samples != 65535)
    within, emphasis = _outline(target)
    around = shown & ~within
    if (filled := emphasis[valid].sum()) < _LEAST_SHARE:
        return None
    pairs = valid[:, 1:] & valid[:, :-1] & (np.diff(columns) > 0)
    left, right = samples[:, :-1][pairs].astype(float), samples[:, 1:][pairs]
    if np.count_nonzero(abs(left - right) > 2 * _THICKNESS * left) > len(left) / 2:
        raise HftrackError("the depth images are only noise at the target")

    order = np.argsort(samples[valid])
    depths = samples[valid][order].astype(float) * unit
    near, far = (np.searchsorted(depths, depths * (1 + side * _THICKNESS)) for side in (-1, 1))
    shares = []  # of the target and of its surroundings, that lie at each sample's depth
    for weights in emphasis / filled, around / max(around[valid].sum(), 1):
        total = np.concatenate([[0], np.cumsum(weights[valid][order])])
        shares.append(total[far] - total[near])
    inside, outside = shares
    best = np.argmax(inside - outside)
    if inside[best] - outside[best] < _LEAST_SHARE:
        # Nothing stands out: a flat target, unless the holes are the target and the rest is behind it.
        if filled < 0.8 * around[valid].sum() / max(around.sum(), 1):
            return None
        best = np.argmax(inside)
    own = within[valid][order][near[best] : far[best]]
    return float(np.median(depths[near[best] : far[best]][own]))


def _outline(target: Target) -> tuple[np.ndarray, np.ndarray]:
    """Which samples are on the target, and their weights, which add up to one."""
    if target.mask is not None:
        count, spacing = len(_GRID), _GRID[1] - _GRID[0]
        on_grid = target.mask.moved(target.box, Box.at(count / 2, count / 2, 1 / spacing, 1 / spacing))
        if (within := on_grid.pixels(0, 0, count, count)).any():
            return within, within / within.sum()
    return _INSIDE, _WEIGHTS


def range_from_height(box: Box, size: tuple[int, int], lens: Lens, height: float) -> float | None:
    """For an upright target of this height. A box at the image's top or bottom may show only a part of it."""
    if box.y < 1 or box.y + box.h > size[1] - 1:
        return None
    top, bottom = (lens.bearing(box.x + (box.w - 1) / 2, y - 0.5) for y in (box.y, box.y + box.h))
    if top is None or bottom is None:
        return None
    upper, lower = (ray[1] / math.hypot(ray[0], ray[2]) for ray in (top, bottom))
    return float(height / (lower - upper) * math.hypot(1, (upper + lower) / 2)) if lower > upper else None


class Ranger:
    """Pairs depth images with frames. One thread may `push` while another calls `measure`."""

    def __init__(self) -> None:
        self._plain, self._compressed = WireReader("IIsBI"), WireReader("s")
        self._depths: deque[Depth] = deque(maxlen=6)
        self._frames: deque[tuple[int, Sequence[Target]]] = deque(maxlen=64)
        self._used, self._sample = 0, b""  # the stamp of the last depth image, and some of its rows
        self._unchanged = 0  # nanoseconds for which those have stayed the same while the frames changed
        self.problem = ""  # why the depth images gave nothing for the last frame

    def push(self, raw: Buffer, arrival: int = 0, compressed: bool = False) -> None:
        """One with no stamp counts from its arrival, as a frame does, or it would never grow old."""
        depth = read_compressed_depth(raw, self._compressed) if compressed else read_depth(raw, self._plain)
        self._depths.append(depth._replace(stamp=depth.stamp or arrival))

    def measure(
        self,
        stamp: int,
        size: tuple[int, int],
        targets: Sequence[Target],
        lens: Lens,
        options: LiveOptions,
        changed: bool = False,
    ) -> dict[int, float]:
        """The ranges of a frame's targets by id. `changed` is whether it differs from the one before."""
        if self._frames and stamp < self._frames[-1][0]:
            self._frames.clear()
        self._frames.append((stamp, targets))
        try:
            depths, problem = self._depths_at(stamp, size, changed) if targets else {}, ""
        except HftrackError as error:
            depths, problem = {}, str(error)
        ranges = {}
        for each in targets:
            depth, ray = depths.get(each.id), lens.bearing_of(each.box)
            if depth is None:
                problem = f"the depth images have holes at target {each.id}" if each.id in depths else problem
            elif not options.min_depth <= depth <= options.max_depth:
                side = "nearer than min_depth" if depth < options.min_depth else "further than max_depth"
                problem = (
                    f"the depth images put target {each.id} {side}; "
                    "32FC1 must be in metres, and 16UC1 in millimetres"
                )
            elif ray is not None and ray[2] > 0:
                ranges[each.id] = depth / float(ray[2])
                continue
            if options.target_height and (
                found := range_from_height(each.box, size, lens, options.target_height)
            ):
                ranges[each.id] = found
        self.problem = problem
        return ranges

    def _depths_at(self, stamp: int, size: tuple[int, int], changed: bool) -> dict[int, float | None]:
        """A late depth image is read at the targets of its own time."""
        if not (depths := self._depths.copy()):
            return {}
        depth = min(reversed(depths), key=lambda each: abs(each.stamp - stamp))
        then, targets = min(reversed(self._frames), key=lambda each: abs(each[0] - depth.stamp))
        if abs(then - depth.stamp) > _SAME_TIME or stamp - depth.stamp > _OLDEST:
            raise HftrackError("no depth image is stamped near the frame")
        if self._is_frozen(depth, changed):
            raise HftrackError("the depth camera is frozen: it repeats one image while the frames change")
        return {each.id: depth_in(each, size, depth) for each in targets}

    def _is_frozen(self, depth: Depth, changed: bool) -> bool:
        """Only a picture with some relief must change as the scene moves."""
        if depth.stamp != self._used:
            rows = depth.read()[0][::4]
            before, self._sample = self._sample, rows.tobytes()
            if self._sample != before:
                self._unchanged = 0
            elif changed and len(known := rows[rows > 0]) and known.min() < known.max() * (1 - _THICKNESS):
                self._unchanged += depth.stamp - self._used
            self._used = depth.stamp
        return self._unchanged > _FROZEN
