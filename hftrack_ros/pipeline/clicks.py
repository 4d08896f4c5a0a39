"""What an operator's clicks mean: an object, another reading of it, a detection, or two corners of a box."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.core.masks import Mask
from hftrack_ros.engines.guide.base import GuideEngine
from hftrack_ros.pipeline.picking import Detection, holds
from hftrack_ros.selection.click import (
    SAME_READING,
    ClickReadings,
    Point,
    are_corners,
    check_point,
    read_click,
)
from hftrack_ros.tracking.target import State, Target

PATIENCE = 10.0  # seconds for which the next click can be a second corner, or a step to the next reading
HOLD = 3.0  # seconds for which the overlay holds its picture while a corner waits
_QUICK = 1.0  # seconds
_LEAST_SIDE = 4.0  # pixels; two clicks that are nearer in x or in y are not taken for a box


class Pick(NamedTuple):
    """What to start a target on, in the pixels of the frame that the user saw."""

    box: Box
    mask: Mask | None = None
    name: str = ""  # a detection's class
    stamp: int = 0  # of the frame that a detection was made on, if that is known
    id: int | None = None  # of the target that it is another reading of
    tried: Sequence[Box] = ()  # the readings of a point that have been shown, with this one


@dataclass
class Click:
    point: Point
    time: float  # time.monotonic() when it came
    detections: Sequence[Detection] = ()
    corners_only: bool = False  # the guide is not asked
    clarity: float = 0.0  # of the object that it chose
    following: "Click | None" = None
    waits: bool = False  # it chose nothing, and is a first corner


@dataclass
class Chosen:
    """The target of the last click. It moves on, so its readings are kept relative to its centre."""

    id: int
    time: float
    tried: list[Box]
    boxes: deque[tuple[int, Box]]  # by stamp

    def box_at(self, stamp: int) -> Box:
        return min(reversed(list(self.boxes)), key=lambda each: abs(each[0] - stamp))[1]

    def tried_at(self, stamp: int) -> list[Box]:
        x, y = self.box_at(stamp).centre
        return [each._replace(x=each.x + x, y=each.y + y) for each in self.tried]


class Clicks:
    """A click chooses the smallest detection under it, or else the object that the guide finds there.

    Another click on that target takes the next reading. A click that chooses nothing is a first corner.
    So is any other, if the next comes before its answer, or if the two make a box around one object.

    Clicks `arrive` on any thread. Each is then `read`, which is slow, and its target is `chosen`, in order.
    """

    def __init__(self, engine: GuideEngine | None) -> None:
        self._engine = engine
        self._newest: Click | None = None
        self._first: Click | None = None  # the last that was read, if it can be a first corner
        self._chosen: Chosen | None = None

    @property
    def has_guide(self) -> bool:
        return self._engine is not None

    @property
    def can_step(self) -> bool:
        """Whether another click on the last chosen target would take its next reading."""
        return self._chosen is not None

    def corner(self, within: float = PATIENCE) -> Point | None:
        """The first corner, while it waits for the second."""
        first = self._first
        return first.point if first and first.waits and time.monotonic() - first.time < within else None

    def arrive(self, point: Point, detections: Sequence[Detection] = (), corners_only: bool = False) -> Click:
        click = Click(point, time.monotonic(), detections, corners_only)
        if self._newest:
            self._newest.following = click
        self._newest = click
        return click

    def read(self, click: Click, picture: np.ndarray, stamp: int) -> Pick | None:
        """What a click on this picture chooses, or None if it is a first corner."""
        first, self._first = self._first, None
        engine = None if click.corners_only else self._engine
        look = cache(lambda: read_click(engine, picture, click.point) if engine else ClickReadings([], 0.0))
        if first and click.time - first.time < PATIENCE:
            box = _between(first.point, click.point)
            if first.waits:
                return Pick(box)
            if engine and _is_box(box) and are_corners(engine, picture, box, (first.clarity, look().clarity)):
                return Pick(box)
        under = [each for each in click.detections if holds(each.box, *click.point)]
        under.sort(key=lambda each: each.box.size)  # a rider, not the bus behind
        pick = None
        if under or not _is_hurried(click):
            again = self._chosen_at(click.point, stamp) if engine else None
            pick = _next(_picks(under, look), again, stamp)
        if pick and pick.mask is None:
            return pick
        click.waits = pick is None or _is_hurried(click)
        click.clarity, self._first = 0.0 if click.waits else look().clarity, click
        return None if click.waits else pick

    def read_point(self, point: Point, picture: np.ndarray, stamp: int, id: int | None) -> Pick | None:
        """The object at a point that a program gives. It steps only if it names the last chosen target."""
        engine = check_point(self._engine, point, picture)
        chosen, self._first = self._chosen_at(point, stamp), None
        again = chosen if chosen and chosen.id == id else None
        return _next(_picks([], lambda: read_click(engine, picture, point)), again, stamp)

    def chosen(self, pick: Pick, target: Target, stamp: int) -> None:
        """A pick has become this target, in the frame with this stamp."""
        x, y = pick.box.centre
        tried = [each._replace(x=each.x - x, y=each.y - y) for each in pick.tried]
        boxes = deque([(stamp, target.box)], maxlen=512)
        self._chosen = Chosen(target.id, time.monotonic(), tried, boxes) if tried else None

    def see(self, targets: list[Target], stamp: int) -> None:
        """Take note of where the chosen target is in a frame."""
        if chosen := self._chosen:
            boxes = [each.box for each in targets if each.id == chosen.id and each.state != State.LOST]
            if boxes and time.monotonic() - chosen.time < PATIENCE:
                chosen.boxes.append((stamp, boxes[0]))
            else:
                self._chosen = None

    def _chosen_at(self, point: Point, stamp: int) -> Chosen | None:
        chosen = self._chosen
        recent = chosen and time.monotonic() - chosen.time < PATIENCE
        return chosen if chosen and recent and holds(chosen.box_at(stamp), *point) else None


def _picks(under: list[Detection], look: Callable[[], ClickReadings]) -> Iterator[Pick]:
    """The guide is asked only once the detections have run out."""
    yield from (Pick(each.box, name=each.name, stamp=each.stamp) for each in under)
    yield from (Pick(box, mask) for mask in look().masks if (box := mask.bounds()))


def _next(picks: Iterator[Pick], again: Chosen | None, stamp: int) -> Pick | None:
    """The first pick that is new for a target which is clicked `again`. If none is, they start over."""
    id, tried = (again.id, again.tried_at(stamp)) if again else (None, [])
    first = None
    for pick in picks:
        if all(overlap(pick.box, each) < SAME_READING for each in tried):
            return pick._replace(id=id, tried=[*tried, pick.box])
        first = first or pick
    return first._replace(id=id, tried=[first.box]) if first else None


def _between(one: Point, other: Point) -> Box:
    (left, right), (top, bottom) = map(sorted, zip(one, other, strict=True))
    return Box(left, top, right - left, bottom - top)


def _is_box(box: Box) -> bool:
    return box.w >= _LEAST_SIDE and box.h >= _LEAST_SIDE


def _is_hurried(click: Click) -> bool:
    """Whether the next click has come at once, without waiting to see what this one chooses."""
    other = click.following
    return bool(other and other.time - click.time < _QUICK and _is_box(_between(click.point, other.point)))
