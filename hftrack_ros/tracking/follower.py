"""The logic of one target: where to look, which answer to believe, and what to call it."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from hftrack_ros.models.config import ModelConfig
from hftrack_ros.tracking.crops import MIN_SIDE, square
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.tracking.target import Box, Region, State, Target


class Sighting(NamedTuple):
    """The best box of one look, as centre and size in source pixels."""

    centre: np.ndarray
    size: np.ndarray
    score: float
    region: Region
    scores: np.ndarray
    query: np.ndarray


@cache
def hann(n: int) -> np.ndarray:
    line = np.hanning(n + 2)[1:-1]
    return np.outer(line, line)


class Follower:
    """One target."""

    def __init__(self, id: int, box: Box, memory: object, config: ModelConfig) -> None:
        self.id, self.config = id, config
        self.memories = [memory] * config.templates
        self.query = np.zeros((1, config.query_width), np.float32)
        self.size = np.array(box[2:])
        self.centre = np.array(box[:2]) + self.size / 2
        self.state = State.TRACKING
        self.unseen = 0
        self.since_learned = 0

    @property
    def box(self) -> Box:
        return Box(*map(float, self.centre - self.size / 2), *map(float, self.size))

    def region(self) -> Region:
        return square(*self.centre, self.config.search_factor * math.sqrt(self.size.prod()))

    def sight(self, region: Region, scores: np.ndarray, boxes: np.ndarray, query: np.ndarray) -> Sighting:
        best = np.unravel_index((scores * hann(len(scores))).argmax(), scores.shape)
        box = boxes[best] * region.side
        return Sighting(box[:2] + region[:2], box[2:], float(scores[best]), region, scores, query)

    def settle(self, seen: Sighting, bounds: tuple[int, int], settings: Settings) -> Target:
        self.unseen = self.unseen + 1 if seen.score < settings.lost_score else 0
        if seen.score >= (settings.tracking_score if self.state is State.TRACKING else settings.found_score):
            self.state, self.query = State.TRACKING, seen.query
        elif self.state is not State.LOST:
            self.state = State.LOST if self.unseen >= settings.lost_frames else State.UNCERTAIN
        if not self.unseen:
            self.centre = np.clip(seen.centre, 0, bounds)
            self.size = np.clip(self.size + seen.score * (seen.size - self.size), MIN_SIDE, bounds)
        self.since_learned += 1
        return Target(self.id, self.box, seen.score, self.state, seen.region, seen.scores)

    def wants_template(self) -> bool:
        return self.config.templates > 1 and self.state is State.TRACKING and self.since_learned >= 5

    def learn(self, memory: object) -> None:
        self.memories[-1], self.since_learned = memory, 0
