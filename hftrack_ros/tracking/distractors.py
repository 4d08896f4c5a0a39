"""The things near a target that resemble it. What is known to be one of them is not the target."""

import math

import numpy as np

from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.core.camera_motion import warp
from hftrack_ros.core.crops import around
from hftrack_ros.tracking.candidates import Candidate, Measuring, SearchRequest, find_candidates
from hftrack_ros.tracking.config import TrackingConfig
from hftrack_ros.tracking.prediction import Prediction


class Distractors:
    """A track for each other candidate beside the target, and a kept frame for those further away."""

    def __init__(self, image: np.ndarray, box: Box, config: TrackingConfig) -> None:
        self._config = config
        self._tracks: list[Prediction] = []
        self._merged: list[Prediction] = []  # with the target: which is which is then no longer known
        self.keep(image, box)

    def keep(self, image: np.ndarray, box: Box) -> None:
        """Takes a frame in which the target is sure. What stands elsewhere in it is something else."""
        self._image, self._box = image, box
        self._since = np.eye(3)  # the camera's motion
        self._scores: list[tuple[tuple[float, float], float]] = []  # of places in the kept frame

    def predict(self, seconds: float, camera_motion: np.ndarray | None, bounds: tuple[int, int]) -> None:
        if camera_motion is not None:
            self._since = camera_motion @ self._since
        for tracks in self._tracks, self._merged:
            tracks[:] = [each for each in tracks if each.coasted < self._config.distractor_time]
            for each in tracks:
                each.predict(seconds, camera_motion, bounds)

    def cross(self, target: Box) -> bool:
        """Whether a distractor overlaps the target."""
        crossing = self._config.crossing
        self._merged += [each for each in self._tracks if overlap(each.box, target) > crossing]
        self._tracks = [each for each in self._tracks if each not in self._merged]
        return any(overlap(each.box, target) > crossing for each in self._merged)

    def _overlap(self, box: Box) -> float:
        """The largest IoU of a box with a distractor."""
        return max((overlap(box, each.box) for each in self._tracks), default=0.0)

    def known_for(self, box: Box, target: Box) -> float:
        """The seconds for which the thing at a box, rather than the target's, has been a distractor."""
        near = self._config.stranger_reach
        return max(
            (each.age for each in self._tracks if each.offset(box) < min(near, each.offset(target))),
            default=0.0,
        )

    def explain(self, box: Box, *targets: Box) -> float:
        """From 0 to 1: how much better a distractor fits a box than any place where the target may be."""
        return min(max(2 * (self._overlap(box) - max(overlap(box, each) for each in targets)), 0.0), 1.0)

    def update(self, others: list[Candidate], target: Box | None, sure: bool) -> None:
        """Follows the distractors into the candidates that were not chosen.

        Only clear of a sure target is a new candidate known to be something else.
        """
        config, free = self._config, list(self._tracks)
        for box, score, _ in others:
            if score < config.distractor_score or (target and overlap(box, target) > config.apart):
                continue
            nearest = max(free, key=lambda each: overlap(each.box, box), default=None)
            if nearest and overlap(nearest.box, box) > config.same_distractor:
                nearest.correct(box, config.distractor_doubt, config.size_rate)
                free.remove(nearest)
            elif sure and target and not overlap(box, target) and self._overlap(box) < config.apart:
                self._tracks = [Prediction(box, config, config.distractor_speed), *self._tracks][
                    : config.distractors
                ]

    def forget(self, box: Box) -> None:
        """What is at this box has turned out to be the target."""
        self._tracks = [each for each in self._tracks if overlap(each.box, box) < self._config.apart]

    def score_before(self, box: Box, templates: list[object], factor: float) -> Measuring[float]:
        """What this place scored in the kept frame, unless the target was on it. A new place costs a pass."""
        place = x, y = warp(np.linalg.pinv(self._since), *box.centre)
        near, then = self._config.same_place * box.size, Box.at(x, y, box.w, box.h)
        height, width = self._image.shape[:2]
        if not (0 <= x < width and 0 <= y < height) or overlap(then, self._box) > self._config.crossing:
            return 0.0
        score = next((score for old, score in self._scores if math.dist(old, place) < near / 2), None)
        if score is None:
            answer = yield SearchRequest(around(then, factor), templates, image=self._image, hide=self._box)
            found = find_candidates(answer, self._config)
            score = max(each.score * (math.dist(each.box.centre, place) < near) for each in found)
            self._scores = [(place, score), *self._scores[: self._config.kept_places]]
        return score
