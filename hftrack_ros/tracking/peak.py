"""A target that only follows the best score, with OSTrack's window and limits, for comparing networks."""

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.crops import around
from hftrack_ros.events.types import SECOND
from hftrack_ros.tracking.association import Offer
from hftrack_ros.tracking.confidence import Confidence
from hftrack_ros.tracking.config import MotionConfig
from hftrack_ros.tracking.context import Context
from hftrack_ros.tracking.measurement import Measurement, Observation
from hftrack_ros.tracking.motion import Motion
from hftrack_ros.tracking.prediction import Prediction
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.tracking.sources.events.visibility import Visibility
from hftrack_ros.tracking.sources.matcher.candidates import Measuring, ScoreMap, SearchRequest
from hftrack_ros.tracking.state import Verdict, judge
from hftrack_ros.tracking.target import Target

_MARGIN = 10.0  # OSTrack keeps a box at least this many pixels wide, and as far inside the image


class PeakTrack:
    """It keeps its first template, never searches, and ignores other targets. Its confidence is its score."""

    _answer: ScoreMap
    adviser, is_sure, claim = None, True, 0.0

    def __init__(self, id: int, box: Box, context: Context, config: MotionConfig) -> None:
        self.id, self.box, self.stamp = id, box, context.observation.stamp
        self._filter, self._model = Prediction(box, config), context.passes.model
        self._templates = [context.passes.encode_template(context.image.pixels, box)] * self._model.templates
        self._query = np.zeros((1, self._model.query_width), np.float32)
        line = np.hanning(self._model.grid + 2)[1:-1]
        self._window = np.outer(line, line)
        self._verdict = Verdict()
        self._seconds = self._score = 0.0

    @property
    def motion(self) -> Motion:
        return self._filter.motion._replace(stamp=self.stamp)

    def predict(self, observation: Observation) -> Visibility:
        self._seconds, self.stamp = (observation.stamp - self.stamp) / SECOND, observation.stamp
        self._filter.predict(self._seconds, None, Box(0, 0, *observation.bounds))
        return Visibility.CLEAR

    def measure(self, context: Context) -> Measuring[list[Offer]]:
        region = around(self.box, self._model.search_factor)
        self._answer = yield SearchRequest(context.image.pixels, region, self._templates, self._query)
        return []

    def correct(self, found: Measurement | None, context: Context) -> None:
        region, scores, boxes, query = self._answer
        best = (scores * self._window).argmax()
        x, y, w, h = (boxes.reshape(-1, 4)[best] * region.side).tolist()
        middle = self.box.centre
        peak = Box.at(middle[0] + x - region.side / 2, middle[1] + y - region.side / 2, w, h)
        (left, w), (top, h) = map(_clip, peak[:2], peak[2:], context.observation.bounds)
        self.box, self._score = Box(left, top, w, h), float(scores.flat[best])
        self._query = self._query if query is None else query
        self._filter.correct(self.box, 1.0, 1.0)

    def report(self, confidence: Confidence, neighbours: list[Box], settings: Settings) -> Target:
        self._verdict = judge(self._verdict, self._score, 1.0, False, self._seconds, settings)
        region, scores, _, _ = self._answer
        return Target(
            self.id, self.box, self._score, self._verdict.state, region, scores, self.motion, self._score
        )


def _clip(start: float, length: float, limit: int) -> tuple[float, float]:
    low, high = min(max(start, 0.0), limit - _MARGIN), min(max(start + length, _MARGIN), limit)
    return low, max(high - low, _MARGIN)
