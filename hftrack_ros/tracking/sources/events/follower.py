"""Follows a target by its edges, in events alone."""

import math
from typing import NamedTuple
from weakref import WeakSet

import numpy as np

from hftrack_ros.core.boxes import Box, overlap, share_inside
from hftrack_ros.events.structure import EDGES, structure
from hftrack_ros.events.types import MILLISECOND, SECOND
from hftrack_ros.tracking.checks import MIN_SIDE, visible_part
from hftrack_ros.tracking.measurement import Measurement, Observation
from hftrack_ros.tracking.motion import Motion
from hftrack_ros.tracking.sources.events.appearance import BOX, WINDOW, EdgeModel
from hftrack_ros.tracking.sources.events.config import EventsConfig
from hftrack_ros.tracking.sources.events.edges import EdgePicture
from hftrack_ros.tracking.sources.events.recent import LONGEST_EXPOSURE, RecentEvents
from hftrack_ros.tracking.sources.events.sight import MovingBox, Sight, look
from hftrack_ros.tracking.sources.events.template import Fit

_STEPS = 2 * MILLISECOND, 20 * MILLISECOND  # the shortest and the longest
_SEARCH_SIZES, _SEARCH_PERIOD = 5, 40 * MILLISECOND
_SAME = 0.2  # the IoU from which two boxes are on one thing
_UNPROVEN = 0.5  # the identity of a find
_EXTENT = 0.7, 0.9  # the shares of a box that the outline of its target may fill


class _Found(NamedTuple):
    sight: Sight
    planes: np.ndarray
    fit: Fit
    outline: Box | None  # only if it fills the box, and nothing fires around it


class EdgeFollower:
    """Cuts windows of any length into as many steps as the target's speed asks for.

    The target is either moving, and its filter predicts it, or resting: it waits, has stopped, or is gone.
    """

    _motion: Motion
    _model: EdgeModel | None
    _extent: np.ndarray | None  # of the first outline, as shares of the box

    def __init__(
        self, box: Box, observation: Observation, others: "WeakSet[EdgeFollower]", config: EventsConfig
    ) -> None:
        self._config, self._bounds, self._others = config, observation.bounds, others
        self._recent = RecentEvents()
        self._recent.add(observation.events)
        self.followed = 0  # nanoseconds for which the target has been seen to move
        self._start(box, observation.stamp)
        others.add(self)

    def follow(self, observation: Observation) -> Measurement | None:
        """None while nothing moves at the target's place, or only something that passes."""
        end = observation.stamp
        if end < self._motion.stamp:  # the clock was set back
            self._recent, self._looked = RecentEvents(), end - 5 * _STEPS[0]
            self._motion = self._seen = self._motion._replace(stamp=self._looked)
            self._course = self._place
        self._recent.add(observation.events)
        while (left := end - self._motion.stamp) > 0:
            motion, config, side = self._motion, self._config, self._side
            speed = math.hypot(motion.vx, motion.vy)
            stride = config.stride * side / (speed + math.sqrt(max(motion.velocity_variance, 1e-6)))
            step = span = min(max(stride * SECOND, _STEPS[0]), _STEPS[1])
            if self._resting and not self._recent.near:  # a silence of any length is one step
                span = max(step, (self._recent.next_stamp or end) - motion.stamp)
            stamp = motion.stamp + left // max(1, round(left / span))
            acceleration = config.acceleration * side + config.agility * speed
            self._motion = (
                motion._replace(stamp=stamp) if self._resting else motion.predict(stamp, acceleration)
            )
            self._recent.advance(self._place.surroundings, stamp)
            if stamp - self._looked >= step / 2:
                self._step()
        if self._quality is None:
            return None
        return Measurement(end, visible_part(self._place.box, *self._bounds), self._quality)

    def move(self, box: Box) -> None:
        """The target is here. The template stays, unless it was of something else."""
        if not (self._model and self._quality and overlap(box, self._place.box) > _SAME):
            return self._start(box, self._motion.stamp)
        self._motion = self._seen = self._motion._replace(x=box.centre[0], y=box.centre[1])
        self._size, self._model, self._extent = np.array(box[2:]), None, None

    @property
    def _place(self) -> MovingBox:
        return MovingBox(self._motion, self._size)

    @property
    def _side(self) -> float:
        return math.sqrt(self._size.prod())

    def _in_view(self) -> float:
        return share_inside(self._place.box, Box(0, 0, *self._bounds))

    def _start(self, box: Box, stamp: int) -> None:
        self._size, self._gone = np.array(box[2:], float), False
        self._rest(stamp, *box.centre)
        self._seen, self._course = self._motion, self._place
        self._looked = self._calm = stamp - _STEPS[0]
        self._model = self._extent = None
        self._quality: float | None = None
        self._visitor: bool | None = None  # whether what fires at a resting place came from elsewhere
        self._exposure, self._correlation = LONGEST_EXPOSURE, 0.0
        self._entering = box.margin(self._bounds) < MIN_SIDE  # more of it may come into view, or into the box
        self._recent.move(self._place.surroundings, stamp)
        self._step()

    def _rest(self, stamp: int, x: float, y: float) -> None:
        side, self._resting = self._side, True
        if self._gone:  # it is awaited just inside the border, once its trail has gone
            (x, y), self._visitor = (
                np.clip((x, y), self._size / 2, self._bounds - self._size / 2).tolist(),
                True,
            )
        self._motion = Motion.start(stamp, x, y, side, self._config.acceleration * side)

    def _step(self) -> None:
        config, stamp, rivals = self._config, self._motion.stamp, self._rivals()
        unseen, before = (stamp - self._seen.stamp) / SECOND, self._looked
        behind = self.followed > config.coast_time * SECOND and any(
            share > _SAME and ahead for share, ahead in rivals
        )
        if behind and unseen < config.hidden_time:
            self._correlation = 0.0  # so that it stays behind the other, and goes on as it was going
            return
        found, self._looked = self._find(bool(rivals)), stamp
        if found and (self._wakes(found, unseen) if self._resting else self._matches(found)):
            self.followed += 0 if self._resting else stamp - before
            return self._take(found, bool(rivals))
        left = not found and not self._resting and self._in_view() < 0.5
        self._gone, self._visitor = self._gone or left, self._visitor if found else None
        # Something that passes leaves a resting target in its place. A camera that goes on turning does not.
        busy = found and self._model and found.sight.picture.is_busy()
        self._calm = self._calm if busy else stamp
        replaced = busy and (self._quality is not None or stamp - self._calm > 5 * config.coast_time * SECOND)
        self._quality = 0.0 if self._gone or replaced else None
        if not self._resting and (left or unseen > config.coast_time):
            self._rest(stamp, self._seen.x, self._seen.y)
        if self._model and not self._gone and stamp // _SEARCH_PERIOD > before // _SEARCH_PERIOD:
            self._search(self._model)

    def _rivals(self) -> list[tuple[float, bool]]:
        """For each target that this one is crossing: the overlap, and whether that one shows better."""
        stamp, box, rivals = self._motion.stamp, self._place.box, []
        for other in self._others if self._quality else ():
            if other is not self and other._quality and abs(other._motion.stamp - stamp) <= LONGEST_EXPOSURE:
                share = overlap(box, MovingBox(other._seen.predict(stamp, 0.0), other._size).box)
                rivals += [(share, other._correlation > self._correlation)] if share else []
        return rivals

    def _find(self, crowded: bool) -> _Found | None:
        """The best match near the prediction, or None if only noise fires there."""
        place, least = self._place, EDGES if self._resting else 0.6 * EDGES
        shortest = place.motion.stamp - self._looked
        if not (sight := look(self._recent.near, place, shortest, least, self._bounds, self._config)):
            return None
        planes, outline = sight.picture.planes(place.motion), None if crowded else sight.picture.outline(BOX)
        fit = self._model.find(planes) if self._model else Fit(0.0, 0.0, 0.0, 0.0, 0.6)
        alone = outline and overlap(outline, place.box) > _SAME
        return _Found(sight, planes, fit or Fit(0.0, 0.0, 0.0, 0.0, 0.0), outline if alone else None)

    def _matches(self, found: _Found) -> bool:
        share = self._config.found_share if self._resting else self._config.follow_share
        return bool(found.outline or not self._model or found.fit.correlation >= share * self._model.usual)

    def _wakes(self, found: _Found, unseen: float) -> bool:
        """A resting target starts from its place. What comes in from one side is a visitor."""
        config, middle, matches = self._config, found.sight.picture.middle(BOX), self._matches(found)
        waited = not self._gone and unseen > 2 * config.coast_time and not found.sight.picture.is_busy()
        if self._gone and self._visitor is None:  # it must come back from beyond the border
            entry = Box.at(*(middle * self._size + self._motion[1:3]), *self._size / 2)
            self._visitor = entry.margin(self._bounds) > 0
        elif waited:
            first = self._visitor is None or not self._model
            off_centre = max(abs(middle).max() * first, max(map(abs, found.fit[:2])) / BOX * matches)
            self._visitor = bool(self._visitor or off_centre > config.off_centre)
        # A box that has never held anything has waited for its visitor.
        if self._visitor and not self._model and abs(middle).max() < config.off_centre / 2:
            self._start(self._whole(found.sight.exposure) or self._place.box, self._motion.stamp)
            return False
        self._entering |= waited and not self._model
        return matches and not self._visitor

    def _whole(self, exposure: int) -> Box | None:
        """All of what is in the box, which may be much larger than that. None if it does not fire alone."""
        place, stamp = MovingBox(self._motion, np.full(2, self._size.max())), self._motion.stamp
        for zoom in 2, 4:
            events = self._recent.gather(place.grid(zoom * WINDOW / BOX), stamp - exposure, stamp)
            picture = EdgePicture(events, place.grid(zoom * WINDOW / BOX, WINDOW), WINDOW, self._bounds)
            if outline := picture.outline(2 * BOX // zoom):
                return Box.at(*outline.centre, *(max(side / _EXTENT[1], MIN_SIDE) for side in outline[2:]))
        return None

    def _reshape(self, found: _Found, model: EdgeModel, misfit: float) -> np.ndarray:
        """Changes the size, and returns the target's offset from the prediction."""
        (sight, _, fit, outline), config, centre = found, self._config, self._motion[1:3]
        offset, growth = np.array(fit[:2]) * self._size / BOX, np.clip(fit[2:4], -0.1, 0.1)
        if self._entering:
            whole = self._whole(sight.exposure) or self._place.box
            just_begun = self.followed < 2 * config.coast_time * SECOND
            self._entering = just_begun or whole.margin(self._bounds) < 0.6 * self._size.max()
            if whole.w * whole.h > self._size.prod():
                self._size, self._model = np.array(whole[2:]), None
                return np.subtract(whole.centre, centre)
        if self._in_view() < 0.97:
            return offset
        change = config.size_rate * min((1 - misfit) / model.usual, 1) ** 2 * (2 * growth.mean() + growth) / 3
        if outline:
            # The less a target keeps its look, the more its outline counts. It then grows sooner than it
            # shrinks, as a wing may fire nothing. A large one must grow both ways: an arm is no part of it.
            extent = np.array(outline[2:]) / self._size
            self._extent = extent.clip(*_EXTENT) if self._extent is None else self._extent
            wish = np.log(extent / self._extent).clip(-0.3, 0.3)
            spurt = 6 * max(wish.min(), 0) + 36 / self._side * wish.clip(0)
            change += config.outline_rate * (wish + misfit * (spurt - wish))
            offset += min(max(config.outline_rate, 1.8 * misfit), 1) * (
                np.subtract(outline.centre, centre) - offset
            )
        if not self._resting:
            self._size = np.clip(self._size * np.exp(change), MIN_SIDE, self._bounds)
        return offset

    def _take(self, found: _Found, crowded: bool) -> None:
        """Corrects the filter and the size. Beside another target the edges mix, and teach nothing."""
        (sight, planes, fit, outline), config, motion = found, self._config, self._motion
        model = self._model = self._model or EdgeModel(planes, config)
        misfit = 1 - max(fit.correlation, 0)
        offset = np.array(fit[:2]) * self._size / BOX if crowded else self._reshape(found, model, misfit)
        # A picture shows where the target was at its events' mean time. Long ones share most of their events.
        then, (across, down) = motion.predict(sight.stamp, 0.0), offset.tolist()
        noise = (
            config.position_noise
            * (1 + 3 * crowded + 10 * misfit**3)
            * max(sight.exposure / _STEPS[1], 1) ** 0.5
        )
        then = then._replace(covariance=0.0) if self._resting else then
        self._seen = then.correct(then.x + across, then.y + down, noise * self._side)
        self._motion = self._seen.predict(motion.stamp, 0.0)
        if fit.correlation > 0.95 * model.usual:  # before anything begins to hide it
            self._course = MovingBox(self._seen, self._size)
        if self.followed and not self._quality and sight.picture.is_busy():  # it may well be the background
            model.identity = min(model.identity, _UNPROVEN)
        if not crowded:
            model.learn(planes, fit, outline is not None)
        self._resting, self._visitor, self._gone = False, None, self._in_view() < 0.25
        self._quality = 0.0 if self._gone else min(max(2 * model.identity - 0.9, 0.1), 0.9)
        self._exposure, self._correlation = sight.exposure, fit.correlation
        if self._gone:
            self._rest(motion.stamp, self._motion.x, self._motion.y)

    def _search(self, model: EdgeModel) -> None:
        """Looks along the target's way if nothing moves where it was, or else all over the sensor too."""
        stamp, (last, size), hidden = self._motion.stamp, self._course, self._quality is None
        ahead, turn = last.predict(stamp, 0.0), stamp // _SEARCH_PERIOD % 10_000
        if not hidden and turn % 2:  # the R2 sequence spreads the places evenly
            ahead = ahead._replace(
                x=turn * 0.7549 % 1 * self._bounds[0], y=turn * 0.5698 % 1 * self._bounds[1]
            )
        elif stamp - last.stamp > self._config.hidden_time * SECOND:
            return
        place, cells = MovingBox(ahead, size), _SEARCH_SIZES * BOX
        events = self._recent.gather(place.grid(_SEARCH_SIZES), stamp - self._exposure, stamp)
        picture = events and EdgePicture(events, place.grid(_SEARCH_SIZES, cells), cells, self._bounds)
        fit = model.find(picture.planes(ahead), far=True) if picture else None
        if not fit or fit.correlation < max(self._config.likeness, self._config.found_share * model.usual):
            return
        x, y = (ahead[1:3] + np.array(fit[:2]) * size / BOX).tolist()
        there = MovingBox(last._replace(stamp=stamp, x=x, y=y), size)
        on_its_way = 2 * math.dist((x, y), ahead[1:3]) < math.dist(ahead[1:3], last[1:3])
        elsewhere = on_its_way and not overlap(there.box, MovingBox(self._seen, size).box)
        if (elsewhere or not hidden) and structure(events, there.box) >= EDGES:
            self._motion, self._seen, self._size = there.motion, there.motion, size
            self._resting, model.identity = False, min(model.identity, _UNPROVEN)
            self._recent.move(there.surroundings, stamp)
