"""What a target's edges look like."""

import cv2
import numpy as np

from hftrack_ros.tracking.sources.events.config import EventsConfig
from hftrack_ros.tracking.sources.events.template import Fit, WarpTemplate, bell
from hftrack_ros.tracking.sources.patch import find_patch

BOX, TEMPLATE, WINDOW = 24, 32, 56  # cells along the sides of the box, of its template and of a picture
_FIRST_LESSONS = 8  # pictures that make the lasting mean
_UNSIGNED = np.s_[..., :3]  # the channels that do not depend on the heading
_MIDDLE = (slice((WINDOW - TEMPLATE) // 2, (WINDOW + TEMPLATE) // 2),) * 2


class EdgeModel:
    """A mean of the latest pictures finds the target. It learns whatever it follows, so only likeness to a
    lasting mean can tell whether that is still the target.
    """

    def __init__(self, planes: np.ndarray, config: EventsConfig) -> None:
        self._config, self._lessons = config, 0
        self._recent = self._lasting = planes
        self.usual = 0.35  # the running mean of the correlations
        self.identity = 1.0  # from 0 to 1. It falls quickly and recovers slowly

    def find(self, planes: np.ndarray, far: bool = False) -> Fit | None:
        """The best match near the middle of a square picture or, if `far`, of the lasting mean anywhere."""
        sought, weights = (self._lasting if far else self._recent)[_MIDDLE], bell(TEMPLATE, TEMPLATE, 0.4, 6)
        places = len(planes) - TEMPLATE + 1
        prior = None if far else 2 * self._config.distance_cost * np.log(bell(places, places, BOX / places))
        match = find_patch(planes[_UNSIGNED], (sought * weights[..., None])[_UNSIGNED], prior)
        return match and WarpTemplate(sought, weights, self._config.stiffness).fit(planes, *match[:2])

    def learn(self, planes: np.ndarray, fit: Fit, alone: bool) -> None:
        """Takes a match that is followed. What fires `alone` is the target, however it has changed."""
        config, share = self._config, BOX / WINDOW
        centred = cv2.warpAffine(planes, np.array([[1, 0, -fit.dx], [0, 1, -fit.dy]]), (WINDOW, WINDOW))
        seen = centred / float(np.linalg.norm(centred[_MIDDLE]) + 1e-9)
        inside, around = bell(WINDOW, WINDOW, 0.55 * share, 6), 1 - bell(WINDOW, WINDOW, 0.6 * share, 12)
        likeness = _correlation(seen[_UNSIGNED], self._lasting[_UNSIGNED], inside)
        # A piece of ground keeps its place among the edges around it. What does not is no background.
        escort = _correlation(seen[..., 1:], self._recent[..., 1:], around**2)
        power = np.square(seen).sum(2)
        outer, inner = (float(np.average(power, weights=each)) for each in (around, inside))
        escort *= min(2 * outer / (inner + 1e-12), 1)
        evidence = max(likeness / config.likeness, 1.5 - 2 * escort, alone)
        self.identity += (0.4 if evidence < self.identity or alone else 0.05) * (
            min(evidence, 1) - self.identity
        )
        self._lessons += 1
        self._recent = self._recent + max(config.learn_rate, 1 / self._lessons) * (seen - self._recent)
        self.usual += config.learn_rate * (max(fit.correlation, 0.1) - self.usual)
        self.confirm(1.0 if self._lessons <= _FIRST_LESSONS else config.lasting_rate * (evidence >= 1))

    def confirm(self, share: float) -> None:
        """The latest pictures are of the target, so the lasting mean moves towards them."""
        self._lasting = self._lasting + share * (self._recent - self._lasting)


def _correlation(one: np.ndarray, other: np.ndarray, weights: np.ndarray) -> float:
    weighted, others = one * weights[..., None], other * weights[..., None]
    return float(np.vdot(weighted, other) / np.sqrt(np.vdot(weighted, one) * np.vdot(others, other) + 1e-12))
