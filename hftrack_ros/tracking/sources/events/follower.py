"""Follows a target by its edges, in events alone."""

import math
from typing import NamedTuple

import numpy as np

from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.events.pictures import Grid, select_events
from hftrack_ros.events.structure import EDGES, shows_something, structure
from hftrack_ros.events.types import MILLISECOND, SECOND, Events
from hftrack_ros.tracking.measurement import Measurement, Observation
from hftrack_ros.tracking.motion import Motion
from hftrack_ros.tracking.sources.events.appearance import BOX, WINDOW, Appearance, K
from hftrack_ros.tracking.sources.events.config import EventsConfig
from hftrack_ros.tracking.sources.events.edges import edge_planes, outline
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


class EdgeFollower:
    """Cuts windows of any length into as many steps as the target's speed asks for.

    The target is either moving, and its filter predicts it, or resting: it waits, has stopped, or is gone.
    """

    def __init__(self, box: Box, observation: Observation, config: EventsConfig) -> None:
        self._config, self._sensor = config, Box(0, 0, *observation.bounds)
        self._recent = RecentEvents()
        self._recent.add(observation.events)
        self._start(box, observation.stamp)

    def follow(self, observation: Observation) -> Measurement | None:
        """None while nothing moves at the target's place, or only something that passes."""
        end, recent = observation.stamp, self._recent
        if end < self._motion.stamp:  # the clock was set back
            recent = self._recent = RecentEvents()
            self._motion = self._seen = self._motion._replace(stamp=end - _STEPS[0])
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
        return Measurement(end, Box(*shown.tolist()), self._quality, min(max(presence, 0.0), 1.0))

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
        self._rest(stamp, *box.centre)
        self._seen, self._looked, self._searched = self._motion, stamp - _STEPS[0], stamp
        self._appearance: Appearance | None = None
        self._extent: np.ndarray | None = None  # of the first outline, as shares of the box
        self._quality: float | None = None
        self._likeness, self._exposure, self._visited, self._gone = 1.0, LONGEST_EXPOSURE, False, False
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
        sight, stamp = self._look(), self._motion.stamp
        self._looked = stamp
        if sight and self._resting and not self._wakes(sight):
            self._quality = 0.0 if self._gone or (self._appearance and not sight.outline and not self._visited) else None
        elif sight and (self._resting or self._matches(sight, self._config.follow_share)):
            return self._take(sight)
        else:
            self._visited = False
            self._gone = self._gone or (not self._resting and self._in_view(self._motion) < 0.5)
            self._quality = 0.0 if sight or self._gone else None
            if self._gone or stamp - self._seen.stamp > (K["coast"] if sight else K["glide"]) * SECOND:
                self._rest(stamp, *(self._motion if self._resting else self._seen)[1:3])
        if self._appearance and not self._gone and stamp - self._searched >= _SEARCH_PERIOD and K["search"]:
            self._searched = stamp
            self._search(self._appearance)

    def _look(self) -> _Sight | None:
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
        return _Sight(stamp, planes, fit or _NO_FIT, outline(counts, grid, BOX))

    def _is_alone(self, sight: _Sight) -> bool:
        """Whether something fills the box, and nothing fires around it. It is the target, however it looks."""
        return sight.outline is not None and overlap(sight.outline, self._box(self._motion)) > K["alone"]

    def _matches(self, sight: _Sight, share: float) -> bool:
        return self._is_alone(sight) or not self._appearance or sight.fit.correlation >= share * self._appearance.usual

    def _wakes(self, sight: _Sight) -> bool:
        """A resting target starts from its place. What comes in from the side is a visitor."""
        motion, found = self._motion, sight.outline
        off_centre = abs(np.subtract(found.centre, motion[1:3]) / self._size).max() if found else 0.0
        self._visited = self._visited or off_centre > K["near"]
        if not self._visited:
            return self._matches(sight, self._config.found_share)
        if self._appearance is None and found and off_centre < K["near"] / 2:  # the box has waited for it
            self._start(Box.at(*found.centre, found.w / K["adopt"], found.h / K["adopt"]), motion.stamp)
        return False

    def _take(self, sight: _Sight) -> None:
        config, fit, motion, alone = self._config, sight.fit, self._motion, self._is_alone(sight)
        if self._appearance is None:
            self._appearance, fit = Appearance(sight.planes, config), fit._replace(correlation=0.5)
        trust = min(max(fit.correlation, 0) / self._appearance.usual, 1.0)
        offset, growth = np.array(fit[:2]) * self._size / BOX, np.array(fit[2:4]).clip(-0.1, 0.1)
        change = trust**2 * config.size_rate * (growth.mean() + K["aspect"] * (growth - growth.mean()))
        whole = self._in_view(motion) > 0.97
        if alone and sight.outline:
            extent = np.array(sight.outline[2:]) / self._size
            self._extent = extent.clip(K["elo"], K["ehi"]) if self._extent is None else self._extent
            wish = np.log(extent / self._extent).clip(-0.3, 0.3); change += config.outline_rate * wish * np.where(wish > 0, K["up"], K["down"])
            offset += whole * max(config.outline_rate, K["pull"] * (1 - trust)) * (np.subtract(sight.outline.centre, motion[1:3]) - offset)
        if whole and not self._resting:
            self._size = np.clip(self._size * np.exp(change), 2, self._sensor[2:])
        # A picture shows where the target was at its events' mean time, whatever the velocity's error.
        then = motion.predict(sight.stamp, 0.0)
        if self._resting:
            then = then._replace(position_variance=self._side**2, covariance=0.0)
        across, down = offset.tolist()
        self._seen = then.correct(then.x + across, then.y + down, config.position_noise * self._side + K["noisy"])
        self._motion = self._seen.predict(motion.stamp, 0.0)
        likeness = self._appearance.learn(sight.planes, fit)
        self._likeness += K["lrate"] * (max(likeness, alone) - self._likeness)
        self._quality, self._exposure, self.places = max(fit.correlation, 0.7 * alone), self._last_exposure, []
        self._resting = self._gone = False
        if self._in_view(self._motion) < 0.25:
            self._quality, self._gone = 0.0, True
            self._rest(motion.stamp, self._motion.x, self._motion.y)

    def _search(self, appearance: Appearance) -> None:
        """Looks along the target's way if nothing moves where it was, and otherwise all over the sensor too."""
        stamp, seen, hidden = self._motion.stamp, self._seen, self._quality is None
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
        on_its_way = math.dist(there[1:3], ahead[1:3]) < math.dist(ahead[1:3], seen[1:3]) / 2
        good = fit.correlation >= max(K["back"], self._config.found_share * appearance.usual)
        if good and (on_its_way or not hidden) and structure(events, self.places[0]) >= EDGES:
            self._motion = self._seen = seen._replace(stamp=stamp, x=there.x, y=there.y)
            self._resting, self._likeness = False, K["lo"]
            self._recent.near = self._recent.gather(self._grid(there, 3.6 + 18 / self._size), stamp - LONGEST_EXPOSURE, stamp)
