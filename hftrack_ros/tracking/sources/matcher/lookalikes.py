"""What was seen beside the target is not the target: finds are looked up in the last frame that showed it."""

import math
from typing import NamedTuple

import numpy as np

from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.core.camera_motion import warp
from hftrack_ros.core.crops import around
from hftrack_ros.tracking.config import TrackingConfig
from hftrack_ros.tracking.sources.matcher import colour
from hftrack_ros.tracking.sources.matcher.candidates import (
    Candidate,
    Measuring,
    SearchRequest,
    Template,
    find_candidates,
)
from hftrack_ros.tracking.sources.matcher.proposals import Overview, is_near

_MOST = 32  # places that are remembered
_COLOUR_NOISE = 0.04  # the distance between two sights of one object


class Lookalike(NamedTuple):
    """The best that the network finds at one place of the kept frame."""

    place: Box
    box: Box
    score: float
    colours: np.ndarray


class Lookalikes:
    """A frame in which the target was sure. Whatever stands elsewhere in it is another object."""

    def __init__(self, image: np.ndarray, box: Box, factor: float, config: TrackingConfig) -> None:
        self._image, self._box, self._factor, self._config = image, box, factor, config
        self._since = np.eye(3)  # the camera's motion
        self._known: list[Lookalike] = []
        self._asked: list[np.ndarray] = []  # the colours that have been looked for

    def predict(self, camera_motion: np.ndarray | None) -> None:
        if camera_motion is not None:
            self._since = camera_motion @ self._since

    def stood_there(self, find: Candidate, templates: list[Template]) -> Measuring[bool]:
        """Whether something as good was in the find's place already."""
        box, (height, width) = find.box, self._image.shape[:2]
        x, y = warp(np.linalg.pinv(self._since), *box.centre)
        place = Box.at(x, y, box.w, box.h)
        if not (0 <= x < width and 0 <= y < height) or overlap(place, self._box) > self._config.matcher.apart:
            return False
        there = yield from self._look(place, templates)
        return is_near(there.box, place) and there.score >= self._config.matcher.lookalike_share * find.score

    def find(self, colours: np.ndarray, pixels: np.ndarray, templates: list[Template]) -> Measuring[None]:
        """Looks for a find's colours beside the target, unless like ones have been looked for."""
        if all(colour.distance(colours, each) > self._config.trust.colour_jump / 2 for each in self._asked):
            self._asked = [colours, *self._asked][:_MOST]
            proposals = Overview(self._image, self._box, self._config.search).by_colour(pixels)
            places = [box for box, _ in proposals if not overlap(box, self._box)]
            for place in sorted(places, key=lambda box: self._distance(colours, box))[:2]:
                yield from self._look(place, templates)

    def resemblance(self, colours: np.ndarray, score: float) -> float:
        """From 0 to 1: how much a find's colours are a look-alike's and not the target's. A twin has 0.5."""
        rivals = [each for each in self._known if each.score >= self._config.matcher.lookalike_share * score]
        if not rivals:
            return 0.0
        own = self._distance(colours, self._box) + _COLOUR_NOISE
        return own / (own + min(colour.distance(colours, each.colours) for each in rivals) + _COLOUR_NOISE)

    def _distance(self, colours: np.ndarray, box: Box) -> float:
        return colour.distance(colours, colour.describe(self._image, box))

    def _look(self, place: Box, templates: list[Template]) -> Measuring[Lookalike]:
        """A new place costs a pass."""
        for known in self._known:
            if math.dist(known.place.centre, place.centre) < place.size / 3:
                return known
        answer = yield SearchRequest(self._image, around(place, self._factor), templates, hide=self._box)
        others = [
            each for each in find_candidates(answer, self._config.matcher) if not is_near(each.box, self._box)
        ]
        box, score, _ = max(others, key=lambda each: each.score, default=(place, 0.0, answer))
        found = Lookalike(place, box, score, colour.describe(self._image, box))
        self._known = [found, *sorted(self._known, key=lambda each: -each.score)][:_MOST]
        return found
