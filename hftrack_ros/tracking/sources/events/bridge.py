"""Carries one target's box from its last frame to any moment, by the events in between."""

import math

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.tracking.motion import Motion
from hftrack_ros.tracking.sources.events.config import EventsConfig
from hftrack_ros.tracking.sources.events.estimate import Estimate
from hftrack_ros.tracking.sources.events.surroundings import CELLS, Surroundings
from hftrack_ros.tracking.sources.events.template import Fit, WarpTemplate, bell
from hftrack_ros.tracking.sources.patch import find_patch
from hftrack_ros.tracking.target import State, Target

_FOCUS = 0.33  # the spread of the cells' weights about the centre, as a share of the box
_NEAR_ENOUGH = 0.85  # a correlation at the prediction that spares the search
_AGILE = 5  # times the usual acceleration while events measure, so that the filter keeps up with them
_HORIZON = SECOND // 2  # a prediction goes no further
_FRESH = SECOND // 25  # for which a measurement counts as the latest


class Bridge:
    """Goes on with a copy of the track's filter, so nothing here changes what the tracker says of a frame."""

    _body: np.ndarray | None  # the box's picture in the last frame
    _change: np.ndarray | None  # how much each of its cells changes from frame to frame

    def __init__(self, target: Target, stamp: int, before: "Bridge | None", config: EventsConfig) -> None:
        self.target, self._config, self._size = target, config, target.box[2:]
        (x, y), (vx, vy) = target.box.centre, target.velocity
        motion = target.motion or Motion.start(stamp, x, y, config.position_noise * target.box.size, 0.0)
        self._motion = self._at_frame = motion._replace(stamp=stamp, x=x, y=y, vx=vx, vy=vy)
        if before and before._is_fresh(stamp) and target.state != State.LOST:  # events know the speed better
            self._motion = self._motion._replace(vx=before._motion.vx, vy=before._motion.vy)
        self._measured = False
        self._surroundings: Surroundings | None = None
        self._body, self._change = (before._body, before._change) if before else (None, None)

    def seek_in(self, surroundings: Surroundings) -> None:
        """Takes the target's template from the picture of its frame."""
        self._surroundings, self._values = surroundings, surroundings.inside.copy()
        rows, columns = self._values.shape
        weights = bell(rows, columns, _FOCUS) * cv2.resize(self._steadiness(self._values), (columns, rows))
        self._template = WarpTemplate(self._values[..., None], weights, self._config.stiffness / 2)

    def correct(self, events: Events, stamp: int) -> None:
        """Takes the next events, which reach to `stamp`. Unless the match is sure, the prediction stands."""
        if (surroundings := self._surroundings) is None:
            return
        box, (wide, high), side = self.target.box, surroundings.grid[2:4], self.target.box.size
        expected, (x, y) = self._predicted(stamp, _AGILE * self._config.acceleration), box.centre
        fit = self._find(
            surroundings.advance(events, stamp), (expected.x - x) / wide, (expected.y - y) / high
        )
        self._measured = fit.correlation >= self._config.least_correlation
        if not self._measured:
            # The velocity of the last few failing matches is too noisy to go far on.
            self._motion = self._motion._replace(vx=self._at_frame.vx, vy=self._at_frame.vy)
            return
        x, y = x + fit.dx * wide, y + fit.dy * high
        noise = (self._config.position_noise / 4 + (1 - fit.correlation) ** 3) * side
        if math.dist((x, y), expected[1:3]) ** 2 > 3**2 * (expected.position_variance + noise**2):
            # Taken as a change of speed within one update, it would fling the next prediction away.
            expected = self._at_frame.predict(stamp, _AGILE * self._config.acceleration * side)
        self._motion = expected.correct(x, y, noise)
        if surroundings.lit:  # half of a stretch is growth, and the rest is turning and bending
            wider, higher = (min(max(1 + each, 0.5), 2.0) ** 0.5 for each in fit[2:4])
            self._size = box.w * wider, box.h * higher

    def estimate(self, stamp: int) -> Estimate:
        target, motion = self.target, self._predicted(stamp, self._config.acceleration)
        unsure = 2 * motion.position_variance > target.box.w * target.box.h
        state = State.UNCERTAIN if unsure and target.state == State.TRACKING else target.state
        box = Box.at(motion.x, motion.y, *self._size)
        return Estimate(target.id, box, state, target.confidence, motion, self._is_fresh(stamp))

    def _find(self, picture: np.ndarray, dx: float, dy: float) -> Fit:
        """Near the prediction if it fits well there, and otherwise anywhere in the picture."""
        fit = self._template.fit(picture[..., None], dx, dy)
        if fit.correlation >= _NEAR_ENOUGH:
            return fit
        cost = self._config.distance_cost / self._values.size
        down, across = (
            np.arange(n, dtype=np.float32) - (n - 1) / 2
            for n in np.subtract(picture.shape, self._values.shape) + 1
        )
        prior = ((down[:, None] - dy) ** 2 + (across - dx) ** 2) * -cost
        match = find_patch(picture, self._values, prior)
        far = self._template.fit(picture[..., None], match.dx, match.dy) if match else fit
        return max(fit, far, key=lambda each: each.correlation - cost * math.dist(each[:2], (dx, dy)) ** 2)

    def _steadiness(self, inside: np.ndarray) -> np.ndarray:
        """From frame to frame a target's body keeps its place in its box. Background and limbs count less."""
        last, body = self._body, cv2.resize(inside, (CELLS, CELLS))
        self._body = body = (body - body.mean()) / (body.std() + 1e-3)
        if last is None:
            return np.ones_like(body)
        change = cv2.GaussianBlur((body - last) ** 2, (0, 0), 2.0)
        change /= change.mean() + 1e-6
        self._change = change if self._change is None else self._change + 0.3 * (change - self._change)
        return (self._change + 0.3) ** -1.5

    def _is_fresh(self, stamp: int) -> bool:
        return self._measured and abs(stamp - self._motion.stamp) <= _FRESH

    def _predicted(self, stamp: int, acceleration: float) -> Motion:
        reached = min(max(stamp, self._motion.stamp - _HORIZON), self._motion.stamp + _HORIZON)
        motion = self._motion.predict(reached, acceleration * self.target.box.size)
        return motion if reached == stamp else motion._replace(stamp=stamp, vx=0.0, vy=0.0)
