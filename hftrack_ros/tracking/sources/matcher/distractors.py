"""The objects next to a target that resemble it. What is known to be one of them is not the target."""

from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.tracking.config import TrackingConfig
from hftrack_ros.tracking.measurement import Observation
from hftrack_ros.tracking.prediction import Prediction

_MOST = 6


class Distractors:
    """A filter for each candidate that the network has offered beside the target."""

    def __init__(self, config: TrackingConfig) -> None:
        self._config, self._motion = config.matcher, config.motion
        self._filters: list[Prediction] = []

    def add(self, box: Box) -> None:
        self._filters = [Prediction(box, self._motion), *self._filters][:_MOST]

    def predict(self, seconds: float, observation: Observation) -> None:
        self._filters = [each for each in self._filters if each.coasted < self._config.distractor_time]
        for each in self._filters:
            each.predict(seconds, observation.camera_motion, Box(0, 0, *observation.bounds))

    def explain(self, box: Box, *targets: Box) -> float:
        """From 0 to 1: how much better a distractor fits a box than any place where the target may be."""
        if not self._filters:
            return 0.0
        return min(max(2 * (self._overlap(box) - max(overlap(box, each) for each in targets)), 0.0), 1.0)

    def update(self, others: list[Box], target: Box | None, sure: bool) -> None:
        """Follows the distractors into the candidates that were not chosen.

        Only clear of a sure target is a new candidate known to be something else. One that merges with the
        target is dropped, since which is which is then no longer known.
        """
        apart = self._config.apart
        if target:
            self._filters = [each for each in self._filters if overlap(each.box, target) < apart]
            others = [box for box in others if overlap(box, target) < apart]
        free = list(self._filters)
        for box in others:
            nearest = max(free, key=lambda each: overlap(each.box, box), default=None)
            if nearest and overlap(nearest.box, box) > apart:
                nearest.correct(box, 2.0, self._motion.size_rate)
                free.remove(nearest)
            elif sure and target and not overlap(box, target) and self._overlap(box) < apart:
                self.add(box)

    def _overlap(self, box: Box) -> float:
        return max((overlap(box, each.box) for each in self._filters), default=0.0)
