"""The logic of one target: where to look, which answer to believe, and what to call it."""

import math
from collections.abc import Generator

import numpy as np

from hftrack_ros.models.config import ModelConfig
from hftrack_ros.tracking.crops import MIN_SIDE, square
from hftrack_ros.tracking.lookalikes import Lookalikes
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.tracking.sighting import Look, Sighting
from hftrack_ros.tracking.sweep import Sweep
from hftrack_ros.tracking.target import Box, State, Target

FOLLOW_SCORE = 0.01  # under it the best guess stays where it is
SIZE_RATE = 0.45  # times the score: how far the size moves to a new measurement
SIZE_LIMIT = 1.5  # how far the size may stray from the last tracked one while in doubt
LEAP = 0.7  # target sizes in one frame, from which the box may have changed to another object
WIDE = 1.5  # a sweeping look's side over a following look's
REACH_GROWTH = 0.15  # sweeping looks' sides per frame
LEAD_SCORE = 0.1  # from which a sweep's find is worth a closer look
SWITCH_SCORE = 0.45  # from which that closer look may move the best guess
LEARN_EVERY = 10  # frames between updates of the recent template
LEARN_SCORE = 0.6
KEEP_SHARE = 0.6  # of the target's usual score: what keeps it tracked
FOUND_SHARE = 0.9  # and what takes it back
FORGETTING = 0.003  # per frame in doubt, off the usual score: the target's look may have changed
CONFIRM = 2  # good frames in a row that take a target back
CHECK = 1
SWEEP_FIRST = 0


class Follower:
    """One target. `follow` yields the looks that it wants, so that a tracker can batch those of many."""

    def __init__(self, id: int, box: Box, config: ModelConfig) -> None:
        self.id, self.config = id, config
        self.memories: list[object] = []
        self.query = np.zeros((1, config.query_width), np.float32)
        self.size = np.array(box[2:])
        self.centre = np.array(box[:2]) + self.size / 2
        self.state = State.TRACKING
        self.wants_template = True
        self._usual = 0.8  # the running mean of tracked frames' scores
        self._sure_centre, self._sure_size = self.centre, self.size  # as last tracked
        self._doubted = self._unseen = self._confirmed = self._since_learned = 0  # counts of frames
        self._sweep: Sweep | None = None
        self._lead: Sighting | None = None

    @property
    def box(self) -> Box:
        return Box(*(self.centre - self.size / 2).tolist(), *self.size.tolist())

    def learn(self, memory: object, image: np.ndarray) -> None:
        """Takes the template of the current box in this image. The first one stays for good."""
        self.memories = [*(self.memories or [memory])[:1], memory][: self.config.templates]
        self._lookalikes = Lookalikes(image, self.box)
        self._since_learned = 0

    def follow(self, bounds: tuple[int, int], settings: Settings) -> Generator[Look, Sighting, Target]:
        """One frame: one look while all is well, and at most five."""
        if self.state is State.TRACKING:
            needed = max(settings.tracking_score, KEEP_SHARE * self._usual)
        else:
            needed = max(settings.found_score, FOUND_SHARE * self._usual)
        # A new recent template is cut where the first one alone puts the box. Else errors feed on themselves.
        self._since_learned += 1
        due = (
            self.state is State.TRACKING
            and self._since_learned >= LEARN_EVERY
            and self._since_learned % 5 == 0
        )
        look = self._look(self.centre, self.size)
        anchored = due and len(self.memories) > 1
        seen = yield look._replace(memories=self.memories[:1] * 2) if anchored else look
        if anchored and seen.score < max(LEARN_SCORE, needed):
            seen = yield look
        seen = yield from self._vetted(seen, needed)
        if seen.score < needed:
            seen = yield from self._search(seen, needed, bounds, settings)
        self._judge(seen, needed, settings)
        self._move(seen, bounds)
        self.wants_template = due and self.state is State.TRACKING and seen.score >= LEARN_SCORE
        return Target(self.id, self.box, seen.score, self.state, seen.region, seen.scores)

    def _look(self, centre: np.ndarray, size: np.ndarray, zoom: float = 1) -> Look:
        side = zoom * self.config.search_factor * math.sqrt(size[0] * size[1])
        return Look(square(*centre.tolist(), side), self.memories, centred=zoom == 1)

    def _leaps(self, seen: Sighting, origin: np.ndarray) -> bool:
        return math.dist(seen.centre, origin) > LEAP * math.sqrt(self.size[0] * self.size[1])

    def _vetted(self, seen: Sighting, needed: float) -> Generator[Look, Sighting, Sighting]:
        """The sighting, with no score if it is of a look-alike."""
        suspect = CHECK and seen.score >= min(needed, SWITCH_SCORE) and self._leaps(seen, self._sure_centre)
        if suspect and (yield from self._lookalikes.include(seen, self._look(seen.centre, seen.size))):
            return seen._replace(score=0.0)
        return seen

    def _search(
        self, seen: Sighting, needed: float, bounds: tuple[int, int], settings: Settings
    ) -> Generator[Look, Sighting, Sighting]:
        """Goes on with an ever wider sweep, and returns something better than `seen` if it finds it."""
        for _ in range(2 if seen.score < settings.lost_score else 1):
            lead, self._lead = self._lead, None
            if lead:
                closer = yield self._look(lead.centre, np.sqrt(lead.size * self._sure_size))
                if closer.score >= max(SWITCH_SCORE, seen.score + 0.05):
                    closer = yield from self._vetted(closer, needed)
                    return closer if closer.score else seen
                continue
            side = self._look(self._sure_centre, self._sure_size, WIDE).region.side
            if self._sweep is None or self._sweep.bounds != bounds:
                self._sweep = Sweep(self._sure_centre, side, bounds)
            tile = self._sweep.next(side * (0.6 + REACH_GROWTH * self._doubted))
            look = self._look(tile, self._sure_size, WIDE)
            found = (
                yield look._replace(memories=self.memories[:1] * 2)
                if SWEEP_FIRST and self._doubted % 2
                else look
            )
            if found.score >= LEAD_SCORE and (seen.score < found.score or self._leaps(found, seen.centre)):
                self._lead = found
        return seen

    def _judge(self, seen: Sighting, needed: float, settings: Settings) -> None:
        self._unseen = self._unseen + 1 if seen.score < settings.lost_score else 0
        self._confirmed = self._confirmed + 1 if seen.score >= needed else 0
        if self._confirmed and (self.state is State.TRACKING or self._confirmed >= CONFIRM):
            self.state = State.TRACKING
        elif self._unseen >= settings.lost_frames or (
            self.state is State.LOST and seen.score < settings.tracking_score
        ):
            self.state = State.LOST
        else:
            self.state = State.UNCERTAIN

    def _move(self, seen: Sighting, bounds: tuple[int, int]) -> None:
        if seen.score >= FOLLOW_SCORE:
            self.centre = np.minimum(np.maximum(seen.centre, 0), bounds)
            size = self.size * (seen.size / self.size) ** (SIZE_RATE * seen.score)
            if self.state is not State.TRACKING:
                size = size.clip(self._sure_size / SIZE_LIMIT, self._sure_size * SIZE_LIMIT)
            self.size = np.maximum(np.minimum(size, bounds), MIN_SIDE)
        if self.state is State.TRACKING:
            self.query, self._sure_centre, self._sure_size = seen.query, self.centre, self.size
            self._usual += 0.1 * (seen.score - self._usual)
            self._doubted, self._sweep, self._lead = 0, None, None
        else:
            self._usual -= FORGETTING
            self._usual = max(self._usual, 0.0)
            self._doubted += 1
