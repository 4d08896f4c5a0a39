"""One look at the latest events near a moving box."""

import math
from typing import NamedTuple

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.events.pictures import Grid, select_events
from hftrack_ros.events.structure import shows_something
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.tracking.motion import Motion
from hftrack_ros.tracking.sources.events.appearance import BOX, WINDOW
from hftrack_ros.tracking.sources.events.config import EventsConfig
from hftrack_ros.tracking.sources.events.edges import EdgePicture
from hftrack_ros.tracking.sources.events.recent import LONGEST_EXPOSURE, since

_FEWEST, _MOST = 50, 2000  # events in the box that make a picture
_STALE = 0.72  # events whose mean age is this share of the exposure have stopped coming


class MovingBox(NamedTuple):
    motion: Motion
    size: np.ndarray  # width and height

    @property
    def box(self) -> Box:
        return Box.at(self.motion.x, self.motion.y, *self.size.tolist())

    @property
    def surroundings(self) -> Grid:
        """One cell that holds all the events that a look needs."""
        return self.grid(3.6 + 18 / self.size)

    def grid(self, factor: float | np.ndarray, cells: int = 1) -> Grid:
        """Cells that move with the box, and cover `factor` times its width and height."""
        (stamp, x, y, vx, vy, *_), (width, height) = self.motion, (factor * self.size).tolist()
        return Grid(x - width / 2, y - height / 2, width / cells, height / cells, stamp, vx, vy)


class Sight(NamedTuple):
    picture: EdgePicture
    exposure: int
    stamp: int  # the mean time of the events in the box


def look(
    events: Events,
    place: MovingBox,
    shortest: int,
    least: float,
    bounds: tuple[int, int],
    config: EventsConfig,
) -> Sight | None:
    """As many of the latest events as make a sharp picture; None if they have less than `least` structure."""
    (stamp, x, y, vx, vy, *_), side = place.motion, place.box.size
    inside = select_events(events, place.grid(1.2))
    wanted = min(_FEWEST + round(config.fill * (side / events.pitch) ** 2), _MOST)
    enough, fewest = (stamp - inside.t.item(-n) if len(inside) >= n else math.inf for n in (wanted, _FEWEST))
    sharp = 2 * config.stride * side / (math.hypot(vx, vy) + 1e-6) * SECOND
    exposure = round(min(max(min(enough, sharp), fewest, shortest), LONGEST_EXPOSURE))
    events, inside = since(events, stamp - exposure), since(inside, stamp - exposure)
    age = round(float((stamp - inside.t).mean())) if inside else exposure
    if age > _STALE * exposure or not shows_something(
        events, Box.at(x, y, *(1.2 * place.size + 6).tolist()), least
    ):
        return None
    picture = EdgePicture(events, place.grid(WINDOW / BOX, WINDOW), WINDOW, bounds)
    return Sight(picture, exposure, stamp - age)
