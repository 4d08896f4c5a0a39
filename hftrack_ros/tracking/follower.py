"""The logic of one target: where to look, which answer to believe, and what to call it."""

import math

import numpy as np

from hftrack_ros.models.config import ModelConfig
from hftrack_ros.tracking.crops import MIN_SIDE, square
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.tracking.sighting import Sighting
from hftrack_ros.tracking.sweep import Sweep
from hftrack_ros.tracking.target import Box, Region, State, Target

MOMENTUM = 0.5  # share of the recent velocity by which the target is expected to move on
SIZE_RATE = 0.8  # times the score: how far the size moves to a new measurement
WIDE = 1.5  # a searching look's side over a tracking look's
REACH_GROWTH = 0.15  # searching looks' sides per frame
LEAD_SCORE = 0.25  # from which a searching look's find is worth a closer look
FAR_SCORE = 0.1  # added to `found_score` for a find that is far from where the target was
LEARN_EVERY = 5  # frames between updates of the recent template
LEARN_SCORE = 0.6
LEARN_RIVAL = 1.0
CONFIRM = 2  # good frames in a row that take a target back


class Follower:
    """One target. Each frame has a first look, and a second one if the first is in doubt."""

    def __init__(self, id: int, box: Box, memory: object, config: ModelConfig) -> None:
        self.id, self.config = id, config
        self.memories = [memory] * config.templates
        self.query = np.zeros((1, config.query_width), np.float32)
        self.size = np.array(box[2:])
        self.centre = np.array(box[:2]) + self.size / 2
        self.velocity = np.zeros(2)
        self.state = State.TRACKING
        self.wants_template = False
        self._sure_size = self.size  # as last tracked
        self._doubted = self._unseen = self._confirmed = self._since_learned = 0  # counts of frames
        self._sweep: Sweep | None = None
        self._lead: Sighting | None = None

    @property
    def box(self) -> Box:
        return Box(*map(float, self.centre - self.size / 2), *map(float, self.size))

    def _side(self, size: np.ndarray) -> float:
        return self.config.search_factor * math.sqrt(size.prod())

    def first_look(self) -> tuple[Region, np.ndarray | None]:
        """Around the last box, and where in it the target is expected."""
        return square(*self.centre, self._side(self.size)), self.centre + MOMENTUM * self.velocity

    def second_look(
        self, first: Sighting, bounds: tuple[int, int], settings: Settings
    ) -> tuple[Region, np.ndarray | None] | None:
        """A closer look at the last frame's lead, or else the next tile of an ever wider sweep."""
        if first.score >= self._needed(settings):
            return None
        if self._lead:
            return square(
                *self._lead.centre, self._side(np.sqrt(self._lead.size * self._sure_size))
            ), self._lead.centre
        side = WIDE * self._side(self._sure_size)
        if not self._doubted or not self._unseen:
            return square(*self.centre, side), None
        if self._sweep is None or self._sweep.bounds != bounds:
            self._sweep = Sweep(self.centre, side, bounds)
        return square(*self._sweep.next(side * (0.6 + REACH_GROWTH * self._unseen)), side), None

    def _needed(self, settings: Settings) -> float:
        return settings.tracking_score if self.state is State.TRACKING else settings.found_score

    def settle(
        self, seen: Sighting, second: Sighting | None, bounds: tuple[int, int], settings: Settings
    ) -> Target:
        """Moves on to the frame's box and state."""
        needed, jumped = self._needed(settings), False
        checked, self._lead = self._lead, None
        if second:
            away = np.linalg.norm(second.centre - self.centre) / self._side(self.size)
            if second.score >= max(settings.found_score + FAR_SCORE * min(away, 1), seen.score) and (
                checked or away < 1
            ):
                seen, jumped = second, away > 0.25
            elif not checked and second.score >= max(LEAD_SCORE, seen.score + 0.1):
                self._lead = second

        self._unseen = self._unseen + 1 if seen.score < settings.lost_score else 0
        self._confirmed = self._confirmed + 1 if seen.score >= needed else 0
        if self._confirmed and (self.state is State.TRACKING or self._confirmed >= CONFIRM):
            self.state = State.TRACKING
        elif self._unseen >= settings.lost_frames or (self.state is State.LOST and not self._confirmed):
            self.state = State.LOST
        else:
            self.state = State.UNCERTAIN

        if self._unseen or jumped:
            self.velocity = np.zeros(2)
        if not self._unseen:
            centre = np.clip(seen.centre, 0, bounds)
            if not jumped:
                self.velocity += 0.5 * (centre - self.centre - self.velocity)
            self.centre = centre
            self.size = np.clip(
                self.size * (seen.size / self.size) ** (SIZE_RATE * seen.score),
                MIN_SIDE,
                np.maximum(bounds, MIN_SIDE),
            )
        tracking = self.state is State.TRACKING
        self._doubted = 0 if tracking else self._doubted + 1
        self._since_learned += 1
        if tracking:
            self.query, self._sure_size, self._sweep = seen.query, self.size, None
        self.wants_template = (
            tracking
            and self.config.templates > 1
            and self._since_learned >= LEARN_EVERY
            and seen.score >= LEARN_SCORE
            and seen.rival < LEARN_RIVAL
        )
        return Target(self.id, self.box, seen.score, self.state, seen.region, seen.scores)

    def learn(self, memory: object) -> None:
        """Takes a new recent template."""
        self.memories[-1], self._since_learned = memory, 0
