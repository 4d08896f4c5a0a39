"""Follows a target by its edges, in events alone."""

import math
from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.events.pictures import Grid, count_events, select_events
from hftrack_ros.events.structure import EDGES, structure
from hftrack_ros.events.types import MILLISECOND, SECOND, Events
from hftrack_ros.tracking.measurement import Measurement, Observation
from hftrack_ros.tracking.motion import Motion
from hftrack_ros.tracking.sources.events.config import EventsConfig
from hftrack_ros.tracking.sources.events.edges import edge_planes, outline
from hftrack_ros.tracking.sources.events.template import Fit, WarpTemplate, bell
from hftrack_ros.tracking.sources.patch import find_patch

BOX, TEMPLATE, WINDOW = 24, 32, 56  # cells along the sides of the box, of its template and of the picture
STEPS = 2 * MILLISECOND, 20 * MILLISECOND  # the shortest and the longest
EXPOSURE = 100 * MILLISECOND  # the longest
K = dict(
    first_speed=20.0, alone=0.4, ext=0.85, aspect=0.35, coast=0.2, least=30, most=2000, edges=3.0, anchor=0.25
)


class Sight(NamedTuple):
    """What one look has found."""

    motion: Motion  # where it looked
    stamp: int  # the mean time of the box's events
    planes: np.ndarray
    fit: Fit
    outline: Box | None


class EdgeFollower:
    """Cuts windows of any length into as many steps as the target's speed asks for."""

    def __init__(self, box: Box, observation: Observation, config: EventsConfig) -> None:
        self._config, self._bounds = config, observation.bounds
        self._size = np.array(box[2:], float)
        self._rest(observation.stamp, *box.centre)
        self._seen = self._motion
        self._windows: deque[Events] = deque([_by_time(observation.events)])
        self._near = self._windows[0]
        self._mean: np.ndarray | None = None
        self._extent: np.ndarray | None = None
        self._lessons, self._usual, self._quality, self._presence = 0, 0.35, None, 1.0
        self._looked, self._arriving = observation.stamp - STEPS[0], False
        self._step()

    def follow(self, observation: Observation) -> Measurement | None:
        events, end, taken = _by_time(observation.events), observation.stamp, 0
        while (left := end - self._motion.stamp) > 0:
            step = self._step_time()
            if self._resting and not len(self._near):  # a silence of any length is one step
                step = max(step, events.t.item(taken) - self._motion.stamp if taken < len(events) else left)
            self._predict(self._motion.stamp + left // max(1, round(left / step)))
            reached = int(events.t.searchsorted(self._motion.stamp, "right"))
            new = select_events(events[taken:reached], self._grid(self._motion, 1.4 * WINDOW / BOX, 1))
            self._near, taken = (
                Events.join([new[:0], _since(self._near, self._motion.stamp - EXPOSURE), new]),
                reached,
            )
            if self._motion.stamp - self._looked >= 0.6 * self._step_time():
                self._step()
        if self._quality is None:
            return None
        return Measurement(end, self._box(self._motion), self._quality, self._presence)

    def move(self, box: Box) -> None:
        self._size = np.array(box[2:], float)
        self._motion = self._seen = self._motion._replace(x=box.centre[0], y=box.centre[1])

    def places(self, last: Box) -> list[Box]:
        return []

    @property
    def _side(self) -> float:
        return math.sqrt(self._size[0] * self._size[1])

    def _box(self, motion: Motion) -> Box:
        return Box.at(motion.x, motion.y, *self._size.tolist())

    def _grid(self, motion: Motion, factor: float, cells: int) -> Grid:
        width, height = (factor * self._size).tolist()
        place = motion.x - width / 2, motion.y - height / 2, width / cells, height / cells
        return Grid(*place, motion.stamp, motion.vx, motion.vy)

    def _rest(self, stamp: int, x: float, y: float) -> None:
        noise = self._config.position_noise * self._side
        self._motion, self._resting = Motion.start(stamp, x, y, noise, K["first_speed"] * self._side), True

    def _predict(self, stamp: int) -> None:
        motion, config = self._motion, self._config
        if self._resting:
            return self._rest(stamp, motion.x, motion.y)
        speed = math.hypot(motion.vx, motion.vy)
        self._motion = motion.predict(stamp, config.acceleration * self._side + config.agility * speed)

    def _step_time(self) -> float:
        motion = self._motion
        speed = math.hypot(motion.vx, motion.vy) + math.sqrt(max(motion.velocity_variance, 1e-6))
        return min(max(self._config.stride * self._side / speed * SECOND, STEPS[0]), STEPS[1])

    def _step(self) -> None:
        config, stamp = self._config, self._motion.stamp
        sight, self._looked = self._look(self._near, self._motion, stamp - self._looked), stamp
        if sight is None:
            self._quality = None
            return self._rest(stamp, *(self._motion if self._resting else self._seen)[1:3])
        alone = (
            sight.outline is not None
            and overlap(sight.outline, self._box(sight.motion)) > K["alone"] * K["ext"] ** 2
        )
        if (
            alone
            or sight.fit.correlation
            >= (config.found_share if self._resting else config.follow_share) * self._usual
        ):
            return self._take(sight, alone)
        self._quality = 0.0
        if not self._resting and stamp - self._seen.stamp > K["coast"] * SECOND:
            self._rest(stamp, self._seen.x, self._seen.y)

    def _look(self, events: Events, motion: Motion, shortest: int) -> Sight | None:
        config, side = self._config, self._side
        inside = select_events(events, self._grid(motion, 1.2, 1))
        wanted = min(K["least"] + round(config.fill * (side / events.pitch) ** 2), K["most"])
        exposure = motion.stamp - inside.t.item(-wanted) if len(inside) >= wanted else EXPOSURE
        exposure = min(exposure, config.stride * side / (math.hypot(motion.vx, motion.vy) + 1e-6) * SECOND)
        first = motion.stamp - round(min(max(exposure, shortest), EXPOSURE))
        events, inside = _since(events, first), _since(inside, first)
        around = Box.at(motion.x, motion.y, *(self._size + 0.2 * side + 6).tolist())
        if not len(inside) or structure(events, around) < (EDGES if self._resting else K["edges"]):
            return None
        grid = self._grid(motion, WINDOW / BOX, WINDOW)
        sigma = [max(0.8, 0.6 * events.pitch / cell) for cell in grid[2:4]]
        off, on = (
            cv2.GaussianBlur(plane, (0, 0), sigma[0], sigmaY=sigma[1])
            for plane in count_events(events, grid, (WINDOW, WINDOW))
        )
        speed = math.sqrt(motion.vx**2 + motion.vy**2 + motion.velocity_variance + 1e-6)
        planes = edge_planes(off, on, (motion.vx / speed, motion.vy / speed))
        fit = self._find(planes)
        bounds = outline(off + on, Box.at(WINDOW / 2, WINDOW / 2, BOX, BOX))
        if bounds:
            left, top, wide, high = grid[:4]
            bounds = Box(left + bounds.x * wide, top + bounds.y * high, bounds.w * wide, bounds.h * high)
        return Sight(
            motion, motion.stamp - round(float((motion.stamp - inside.t).mean())), planes, fit, bounds
        )

    def _find(self, planes: np.ndarray) -> Fit:
        if self._mean is None:
            return Fit(0.0, 0.0, 0.0, 0.0, 0.5)
        weights, places = bell(TEMPLATE, TEMPLATE, 0.4, 6), WINDOW - TEMPLATE + 1
        prior = self._config.distance_cost * 2 * np.log(bell(places, places, BOX / places))
        sought = self._mean + K["anchor"] * (self._lasting - self._mean)
        match = find_patch(planes[..., :3], (sought * weights[..., None])[..., :3], prior)
        if match is None:
            return Fit(0.0, 0.0, 0.0, 0.0, 0.0)
        return WarpTemplate(sought, weights, self._config.stiffness).fit(planes, match.dx, match.dy)

    def _take(self, sight: Sight, alone: bool) -> None:
        config, fit, motion = self._config, sight.fit, sight.motion
        offset = np.array(fit[:2]) * self._size / BOX
        trust = min(max(fit.correlation, 0) / self._usual, 1.0) ** 2
        growth = np.array(fit[2:4]).clip(-0.1, 0.1)
        change = trust * config.size_rate * (growth.mean() + K["aspect"] * (growth - growth.mean()))
        box = self._box(motion)
        whole = (
            overlap(box, Box(0, 0, *self._bounds)) * self._bounds[0] * self._bounds[1] > 0.97 * box.w * box.h
        )
        if alone and sight.outline:
            extent = np.array(sight.outline[2:]) / self._size
            if self._extent is None:
                self._extent = extent.clip(0.6, 0.9)
            change += config.outline_rate * np.log(extent / self._extent).clip(-0.3, 0.3)
            pull = max(config.outline_rate * whole, 1 - fit.correlation / self._usual)
            offset += min(pull, 1) * (np.subtract(sight.outline.centre, motion[1:3]) - offset)
        if whole and not self._resting:
            self._size = np.clip(self._size * np.exp(change), 2, self._bounds)
        # A picture shows where the target was at its events' mean time, whatever the velocity's error.
        then = motion.predict(sight.stamp, 0.0)
        if self._resting:
            then = then._replace(position_variance=self._side**2, covariance=0.0)
        across, down = offset.tolist()
        self._seen = then.correct(then.x + across, then.y + down, config.position_noise * self._side)
        self._motion, self._resting = self._seen.predict(motion.stamp, 0.0), False
        shift = np.array([[1, 0, fit.dx + (WINDOW - TEMPLATE) / 2], [0, 1, fit.dy + (WINDOW - TEMPLATE) / 2]])
        seen = cv2.warpAffine(
            sight.planes, shift, (TEMPLATE, TEMPLATE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        seen /= np.linalg.norm(seen) + 1e-9
        self._lessons += 1
        rate = max(config.learn_rate, 1 / self._lessons)
        self._mean = seen if self._mean is None else self._mean + rate * (seen - self._mean)
        self._lasting = (
            self._mean if self._lessons <= 8 else self._lasting + 0.006 * (self._mean - self._lasting)
        )
        self._usual += 0.06 * (max(fit.correlation, 0.1) - self._usual)
        self._quality = max(fit.correlation, 0.7 * alone)


def _since(events: Events, stamp: int) -> Events:
    return events[events.t.searchsorted(stamp) :]


def _by_time(events: Events | None) -> Events:
    if events is None:
        return Events.empty()
    return events[events.t.argsort(kind="stable")] if (events.t[1:] < events.t[:-1]).any() else events
