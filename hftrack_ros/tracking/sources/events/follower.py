"""Follows a target by its edges, in events alone."""

import math
from typing import NamedTuple
from weakref import WeakSet

import numpy as np

from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.events.pictures import Grid, select_events
from hftrack_ros.events.structure import EDGES, shows_something, structure
from hftrack_ros.events.types import MILLISECOND, SECOND, Events
from hftrack_ros.tracking.checks import visible_part
from hftrack_ros.tracking.measurement import Measurement, Observation
from hftrack_ros.tracking.motion import Motion
from hftrack_ros.tracking.sources.events.appearance import BOX, WINDOW, Appearance, K
from hftrack_ros.tracking.sources.events.config import EventsConfig
from hftrack_ros.tracking.sources.events.edges import edge_planes, outline, spread
from hftrack_ros.tracking.sources.events.recent import LONGEST_EXPOSURE, RecentEvents, since
from hftrack_ros.tracking.sources.events.template import Fit

_STEPS = 2 * MILLISECOND, 20 * MILLISECOND  # the shortest and the longest
_SEARCH_CELLS, _SEARCH_PERIOD = 5 * BOX, 40 * MILLISECOND
_NO_FIT = Fit(0.0, 0.0, 0.0, 0.0, 0.0)


class _Sight(NamedTuple):
    """What one look has found."""

    stamp: int  # the mean time of the box's events
    planes: np.ndarray
    fit: Fit
    outline: Box | None
    middle: np.ndarray  # of the events in the box, in its widths and heights from its centre
    crowded: bool
    busy: bool  # edges fire all around, as when the camera moves


class EdgeFollower:
    """Cuts windows of any length into as many steps as the target's speed asks for.

    The target is either moving, and its filter predicts it, or resting: it waits, has stopped, or is gone.
    """

    def __init__(self, box: Box, observation: Observation, rivals: "WeakSet[EdgeFollower]", config: EventsConfig) -> None:
        self._rivals, self._bounds = rivals, observation.bounds
        self._config, self._sensor = config, Box(0, 0, *observation.bounds)
        self._recent = RecentEvents()
        self._recent.add(observation.events)
        self._start(box, observation.stamp)
        rivals.add(self)

    def follow(self, observation: Observation) -> Measurement | None:
        """None while nothing moves at the target's place, or only something that passes."""
        end, recent = observation.stamp, self._recent
        if end < self._motion.stamp:  # the clock was set back
            recent = self._recent = RecentEvents()
            self._motion = self._seen = self._motion._replace(stamp=end - _STEPS[0])
            self._course = self._seen, self._size
            self._looked = self._searched = self._motion.stamp
        recent.add(observation.events)
        while (left := end - self._motion.stamp) > 0:
            step = span = self._step_time()
            if self._resting and not recent.near:  # a silence of any length is one step
                span = max(step, (recent.next_stamp or end) - self._motion.stamp)
            self._predict(self._motion.stamp + left // max(1, round(left / span)))
            recent.advance(self._grid(self._motion, 3.6 + 18 / self._size), self._motion.stamp)
            if self._motion.stamp - self._looked >= step / 2:
                self._step()
        if self._quality is None:
            return None
        shown = np.add(self._box(self._motion), self._correction * np.tile(self._size, 2))
        presence = (self._likeness - K["lo"]) / (K["hi"] - K["lo"])
        return Measurement(end, visible_part(Box(*shown.tolist()), *self._sensor[2:]), self._quality, min(max(presence, 0.0), 1.0))

    def move(self, box: Box) -> None:
        """The target is here. On the same object, the box is corrected and the template stays."""
        own = self._box(self._motion)
        if self._appearance and self._quality and overlap(box, own) > K["alone"]:
            self._correction, self._likeness = np.subtract(box, own) / np.tile(self._size, 2), 1.0
            self._appearance.confirm(0.2)
        else:
            self._start(box, self._motion.stamp)

    def _start(self, box: Box, stamp: int) -> None:
        self._size, self._correction = np.array(box[2:], float), np.zeros(4)
        self._gone = self._resting = False
        self._rest(stamp, *box.centre)
        self._course = self._motion, self._size
        self._seen, self._looked, self._searched = self._motion, stamp - _STEPS[0], stamp
        self._appearance: Appearance | None = None
        self._extent: np.ndarray | None = None  # of the first outline, as shares of the box
        self._quality: float | None = None
        self.followed = 0  # nanoseconds for which the target has been seen to move
        self._likeness, self._exposure, self._visitor, self._gone = 1.0, LONGEST_EXPOSURE, None, False
        self.places: list[Box] = []  # the best match of the last search
        self._recent.advance(self._grid(self._motion, 3.6 + 18 / self._size), stamp)
        self._recent.near = self._recent.gather(self._grid(self._motion, 3.6 + 18 / self._size), stamp - LONGEST_EXPOSURE, stamp)
        self._step()

    @property
    def _side(self) -> float:
        return math.sqrt(self._size[0] * self._size[1])

    def _box(self, motion: Motion) -> Box:
        return Box.at(motion.x, motion.y, *self._size.tolist())

    def _in_view(self, motion: Motion) -> float:
        """The share of the box that is on the sensor."""
        centre, half = np.array(motion[1:3]), self._size / 2
        sides = np.minimum(centre + half, self._sensor[2:]) - np.maximum(centre - half, 0)
        return float((np.maximum(sides, 0) / self._size).prod())

    def _grid(self, motion: Motion, factor: float, cells: int = 1) -> Grid:
        """Cells that move with the target, and cover `factor` times its box."""
        width, height = (factor * self._size).tolist()
        place = motion.x - width / 2, motion.y - height / 2, width / cells, height / cells
        return Grid(*place, motion.stamp, motion.vx, motion.vy)

    def _rest(self, stamp: int, x: float, y: float) -> None:
        if self._gone and not self._resting:  # it is awaited just inside the border, once its trail has gone
            self._visitor = True
            x, y = np.clip((x, y), self._size / 2, self._bounds - self._size / 2).tolist()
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
        return min(max(self._config.stride * self._side / speed * SECOND, _STEPS[0]), _STEPS[1])

    def _step(self) -> None:
        stamp, rivals = self._motion.stamp, self._crossing()
        unseen = (stamp - self._seen.stamp) / SECOND
        if unseen < K["hidden"] and any(share > K["deep"] and other > self._quality for share, other in rivals):
            return None  # it is behind another target
        sight, self._looked = self._look(bool(rivals)), stamp
        if sight and (self._wakes(sight) if self._resting else self._matches(sight)):
            return self._take(sight)
        if not sight:
            self._visitor = None
        self._gone = self._gone or (not self._resting and self._in_view(self._motion) < 0.5 and self._in_view(self._seen) < K['out'])
        self._quality = 0.0 if self._gone or (sight and sight.busy and self._appearance) else None
        if not self._resting and (self._gone or unseen > (K["coast"] if sight else K["glide"])):
            self._rest(stamp, *self._seen[1:3])
        if self._appearance and not self._gone and stamp - self._searched >= _SEARCH_PERIOD and K["search"]:
            self._searched = stamp
            self._search(self._appearance)

    def _look(self, crowded: bool) -> _Sight | None:
        """The best match near the prediction, or None if only noise fires there."""
        config, side, motion, events = self._config, self._side, self._motion, self._recent.near
        inside = select_events(events, self._grid(motion, 1.2))
        wanted = min(K["least"] + round(config.fill * (side / events.pitch) ** 2), K["most"])
        enough, fewest = (motion.stamp - inside.t.item(-n) if len(inside) >= n else math.inf for n in (wanted, K["least"]))
        sharp = K["fast"] * config.stride * side / (math.hypot(motion.vx, motion.vy) + 1e-6) * SECOND
        exposure = round(min(max(min(enough, sharp), fewest, motion.stamp - self._looked), LONGEST_EXPOSURE))
        events, inside = since(events, motion.stamp - exposure), since(inside, motion.stamp - exposure)
        around = Box.at(motion.x, motion.y, *(1.2 * self._size + 2 * K["margin"]).tolist())
        if not inside or not shows_something(events, around, EDGES if self._resting else K["edges"]):
            return None
        grid = self._grid(motion, WINDOW / BOX, WINDOW)
        planes, counts = edge_planes(events, grid, WINDOW, motion, self._sensor)
        fit = self._appearance.find(planes, config.distance_cost) if self._appearance else None
        self._last_exposure = exposure
        stamp = motion.stamp - round(float((motion.stamp - inside.t).mean()))
        middle = (np.array([inside.x.mean(), inside.y.mean()]) + 0.5 - motion[1:3]) / self._size
        return _Sight(stamp, planes, fit or _NO_FIT, None if crowded else outline(counts, grid, BOX), middle, crowded, spread(counts) > K["busy"])

    def _crossing(self) -> list[tuple[float, float]]:
        """The overlap and the quality of each other target that this one is crossing."""
        stamp, box = self._motion.stamp, self._box(self._motion)
        others = (each for each in self._rivals if each is not self and each._quality and self._quality)
        pairs = ((overlap(box, each._box(each._seen.predict(stamp, 0.0))), each._quality) for each in others)
        return [each for each in pairs if each[0]]

    def _is_alone(self, sight: _Sight) -> bool:
        """Whether something fills the box, and nothing fires around it. It is the target, however it looks."""
        return sight.outline is not None and overlap(sight.outline, self._box(self._motion)) > K["alone"]

    def _matches(self, sight: _Sight) -> bool:
        config = self._config
        share = config.found_share if self._resting else config.follow_share
        return self._is_alone(sight) or not self._appearance or sight.fit.correlation >= share * self._appearance.usual

    def _wakes(self, sight: _Sight) -> bool:
        """A resting target starts from its place. What comes in from one side is a visitor."""
        motion, matches = self._motion, self._matches(sight)
        offset = np.array(sight.fit[:2]) / BOX
        if self._gone:  # it comes back from beyond the border
            entry = Box.at(*(sight.middle * self._size + motion[1:3]), *self._size / 2)
            self._visitor = entry.margin(self._bounds) > 0 if self._visitor is None else self._visitor
            return matches and not self._visitor
        off_centre = max(abs(sight.middle).max(), abs(offset).max() * matches)
        settled = motion.stamp - self._seen.stamp > K["settle"] * SECOND
        if self._visitor is None or not self._appearance:
            self._visitor = self._visitor or (settled and off_centre > K["near"] and not sight.busy)
        elif settled and matches and not sight.busy and abs(offset).max() > K["near"]:
            self._visitor = True
        if not self._visitor:
            return matches
        if self._appearance is None and off_centre < K["near"] / 2:  # the box has waited for it
            self._start(self._whole() or self._box(motion), motion.stamp)
        return False

    def _whole(self) -> Box | None:
        """All of what is in the box, which may be much larger than that."""
        motion = self._motion
        for zoom in 1, 2, 4:
            grid = self._grid(motion, zoom * WINDOW / BOX, WINDOW)
            events = self._recent.gather(self._grid(motion, zoom * WINDOW / BOX), motion.stamp - self._last_exposure, motion.stamp)
            if found := outline(edge_planes(events, grid, WINDOW, motion, self._sensor)[1], grid, BOX // zoom):
                return Box.at(*found.centre, found.w / K["adopt"], found.h / K["adopt"])
        return None

    def _take(self, sight: _Sight) -> None:
        config, fit, motion, alone = self._config, sight.fit, self._motion, self._is_alone(sight)
        if self._appearance is None:
            self._appearance, fit = Appearance(sight.planes, config), fit._replace(correlation=0.5)
        trust = min(max(fit.correlation, 0) / self._appearance.usual, 1.0)
        offset, growth = np.array(fit[:2]) * self._size / BOX, np.array(fit[2:4]).clip(-0.1, 0.1)
        change = trust**2 * config.size_rate * (growth.mean() + K["aspect"] * (growth - growth.mean()))
        crowded = sight.crowded
        whole = self._in_view(motion) > 0.97 and not crowded
        if alone and sight.outline:
            extent = np.array(sight.outline[2:]) / self._size
            self._extent = extent.clip(K["elo"], K["ehi"]) if self._extent is None else self._extent
            wish = np.log(extent / self._extent).clip(-0.3, 0.3); change += config.outline_rate * wish * np.where(wish > 0, K["up"], K["down"])
            offset += whole * min(1, max(config.outline_rate, K["pull"] * (1 - max(fit.correlation, 0)))) * (np.subtract(sight.outline.centre, motion[1:3]) - offset)
        if whole and not self._resting:
            self._size = np.clip(self._size * np.exp(change), 2, self._sensor[2:])
        self.followed += 0 if self._resting else motion.stamp - self._taken
        self._taken = motion.stamp
        # A picture shows where the target was at its events' mean time, whatever the velocity's error.
        then = motion.predict(sight.stamp, 0.0)
        if self._resting:
            then = then._replace(position_variance=self._side**2, covariance=0.0)
        across, down = offset.tolist()
        self._seen = then.correct(then.x + across, then.y + down, (config.position_noise * (K["cn"] if crowded else 1) + K["noisy"] * (1 - max(fit.correlation, 0)) ** 3) * self._side * max(self._last_exposure / _STEPS[1], 1) ** K["rep"])
        self._motion = self._seen.predict(motion.stamp, 0.0)
        if not crowded:
            likeness = self._appearance.learn(sight.planes, fit)
            self._likeness += K["lrate"] * (max(likeness, alone) - self._likeness)
        self._quality, self._exposure, self.places = max(fit.correlation, 0.7 * alone), self._last_exposure, []
        self._resting, self._gone, self._visitor = False, False, None
        if trust > K['good']:
            self._course = self._seen, self._size
        if self._in_view(self._motion) < 0.25:
            self._quality, self._gone = 0.0, True
            self._rest(motion.stamp, self._motion.x, self._motion.y)

    def _search(self, appearance: Appearance) -> None:
        """Looks along the target's way if nothing moves where it was, and otherwise all over the sensor too."""
        stamp, (seen, self._size), hidden = self._motion.stamp, self._course, self._quality is None
        ahead = seen.predict(stamp, 0.0)._replace(velocity_variance=seen.velocity_variance)
        turn = stamp // _SEARCH_PERIOD
        if not hidden and turn % 2:  # the plastic number's powers spread the places evenly
            ahead = ahead._replace(x=turn * 0.7549 % 1 * self._sensor.w, y=turn * 0.5698 % 1 * self._sensor.h)
        elif stamp - seen.stamp > 1.5 * SECOND or not self._in_view(ahead):
            return
        events = self._recent.gather(self._grid(ahead, _SEARCH_CELLS / BOX), stamp - self._exposure, stamp)
        if len(events) < K["least"]:
            return
        grid = self._grid(ahead, _SEARCH_CELLS / BOX, _SEARCH_CELLS)
        fit = appearance.find(edge_planes(events, grid, _SEARCH_CELLS, ahead, self._sensor)[0], 0.02, lasting=True)
        if fit is None:
            return
        there = ahead._replace(x=ahead.x + fit.dx * grid.cell_width, y=ahead.y + fit.dy * grid.cell_height)
        self.places = [self._box(there)]
        on_its_way = math.dist(there[1:3], ahead[1:3]) < math.dist(ahead[1:3], seen[1:3]) / 2 and not overlap(self.places[0], self._box(self._seen))
        good = fit.correlation >= max(K["back"], self._config.found_share * appearance.usual)
        if good and (on_its_way or not hidden) and structure(events, self.places[0]) >= EDGES:
            self._motion = self._seen = seen._replace(stamp=stamp, x=there.x, y=there.y)
            self._resting, self._likeness = False, K["lo"]
            self._recent.near = self._recent.gather(self._grid(there, 3.6 + 18 / self._size), stamp - LONGEST_EXPOSURE, stamp)
