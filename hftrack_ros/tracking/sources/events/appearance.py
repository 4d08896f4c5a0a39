"""What a target's edges look like."""

import cv2
import numpy as np

from hftrack_ros.tracking.sources.events.config import EventsConfig
from hftrack_ros.tracking.sources.events.template import Fit, WarpTemplate, bell
from hftrack_ros.tracking.sources.patch import find_patch

BOX, TEMPLATE, WINDOW = 24, 32, 56  # cells along the sides of the box, of its template and of a picture
K = dict(rep=0.5,sp=0,out=0.75,settle=0.2,deep=0.25,hidden=1.0,good=0.95,busy=0.4,crowd=0.0,cn=4,hp=15,ew=1.0,pw=0.7,os=2.5,ot=0.2,up=1.0,down=0.6,elo=0.7,ehi=0.9,noisy=0.4,first=8, lasting=0.006, anchor=0.0, spread=0.4, own=0.5, lo=0.25, hi=0.5, lrate=0.3, first_speed=20.0, alone=0.2, aspect=0.35, coast=0.2, least=50, most=2000, edges=3.0, margin=3, glide=0.05, usual=0.06, near=0.35, back=0.5, search=1, fast=2.0, adopt=0.85, border=1, pull=3)
_UNSIGNED = np.s_[..., :3]  # the channels that do not depend on the heading


class Appearance:
    """A mean of the latest pictures finds the target. It learns whatever it follows, so only likeness to a
    lasting mean can tell whether that is still the target.
    """

    def __init__(self, planes: np.ndarray, config: EventsConfig) -> None:
        self._config, self._lessons = config, 1
        self._weights = bell(TEMPLATE, TEMPLATE, K["spread"], 6)
        self._recent = self._lasting = _centred(planes, Fit(0, 0, 0, 0, 0))
        self.usual = 0.35  # the running mean of the correlations

    def find(self, planes: np.ndarray, distance_cost: float, lasting: bool = False) -> Fit | None:
        """The best match in a square picture of any size."""
        sought = _middle(self._lasting if lasting else self._recent + K["anchor"] * (self._lasting - self._recent))
        places = len(planes) - TEMPLATE + 1
        prior = 2 * distance_cost * np.log(bell(places, places, BOX / places))
        match = find_patch(planes[_UNSIGNED], (sought * self._weights[..., None])[_UNSIGNED], prior)
        return match and WarpTemplate(sought, self._weights, self._config.stiffness).fit(planes, *match[:2])

    def learn(self, planes: np.ndarray, fit: Fit) -> float:
        """Takes a match that is followed, and returns its likeness to the target."""
        seen, inside = _centred(planes, fit), bell(WINDOW, WINDOW, 0.55 * BOX / WINDOW, 6)
        likeness = _correlation(seen[_UNSIGNED], self._lasting[_UNSIGNED], inside)
        # A piece of ground keeps its place among the edges around it. What does not is no background.
        escort = _correlation(seen[..., 1:], self._recent[..., 1:], (1 - bell(WINDOW, WINDOW, 0.6 * BOX / WINDOW, 12)) ** 2)
        self.dbg = likeness, escort, fit.correlation, self.usual
        self._lessons += 1
        self._recent = self._recent + max(self._config.learn_rate, 1 / self._lessons) * (seen - self._recent)
        self.confirm(1.0 if self._lessons <= K["first"] else K["lasting"] * (likeness > K["lo"]))
        self.usual += K["usual"] * (max(fit.correlation, 0.1) - self.usual)
        return max(likeness, K["own"] - escort)

    def confirm(self, share: float) -> None:
        """The latest pictures are of the target, so the lasting one moves towards them."""
        self._lasting = self._lasting + share * (self._recent - self._lasting)


def _middle(planes: np.ndarray) -> np.ndarray:
    margin = (WINDOW - TEMPLATE) // 2
    return planes[margin:-margin, margin:-margin]


def _centred(planes: np.ndarray, fit: Fit) -> np.ndarray:
    shift = np.array([[1.0, 0, -fit.dx], [0, 1, -fit.dy]])
    moved = cv2.warpAffine(planes, shift, (WINDOW, WINDOW))
    return moved / (np.linalg.norm(_middle(moved)) + 1e-9)


def _correlation(one: np.ndarray, other: np.ndarray, weights: np.ndarray) -> float:
    shared, own, theirs = (np.vdot(a * weights[..., None], b) for a, b in ((one, other), (one, one), (other, other)))
    return float(shared / np.sqrt(own * theirs + 1e-12))
