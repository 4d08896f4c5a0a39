"""Where to look for a target that is not where it was predicted, and how often."""

import math

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.crops import around, square
from hftrack_ros.tracking.config import TrackingConfig
from hftrack_ros.tracking.context import Context
from hftrack_ros.tracking.sources.matcher import colour
from hftrack_ros.tracking.sources.matcher.candidates import (
    Candidate,
    Measuring,
    SearchRequest,
    find_candidates,
)
from hftrack_ros.tracking.sources.matcher.proposals import Overview, is_near
from hftrack_ros.tracking.sources.matcher.sweep import Sweep
from hftrack_ros.tracking.sources.matcher.templates import Templates

_SAVED_PASSES = 12.0  # the most of the budget that can be saved up
_REVISIT_TIME = 0.4  # seconds before a proposal is tried again
_COURSE_TURNS = 6  # one turn in this many looks where the target was heading


class Search:
    """Begins where the target was heading, then takes turns between places of its colours and a sweep.

    The budget is in passes a second of the stamps, so that a recording always gives the same boxes.
    """

    def __init__(self, templates: Templates, factor: float, config: TrackingConfig) -> None:
        self._templates, self._factor, self._config = templates, factor, config
        self._budget = _SAVED_PASSES
        self.lone = False  # the last overview showed just one object, on plain ground
        self.restart()

    def restart(self) -> None:
        """The target is sure again, or after a cut every place is worth a new look."""
        self._seconds, self._turn = 0.0, 0
        self._sweep: Sweep | None = None
        self._visits: list[tuple[float, Box]] = []
        self.lead: Box | None = None  # what a wide crop showed, to be seen closely

    def earn(self, seconds: float, rate: float) -> None:
        self._budget = min(self._budget + rate * seconds, _SAVED_PASSES)
        self._seconds += seconds

    def step(
        self, course: Box, taken: Box | None, request: SearchRequest, context: Context
    ) -> Measuring[list[Candidate]]:
        """One pass like `request`, if the budget has one. What is `taken` is known, and is painted out."""
        if self._budget < 1:
            return []
        self._budget -= 1
        config, place, self.lead = self._config, self.lead, None
        if place is None:
            self._turn += 1
            place = None if self._turn % 2 else self._proposal(course, taken or course, context)
        if place is not None:
            self._visits.append((self._seconds, place))
            hide = taken if taken and not is_near(place, taken) else None
            answer = yield request._replace(region=around(place, self._factor), hide=hide)
            return find_candidates(answer, config.matcher)
        side = config.search.wide * self._factor * course.size
        answer = yield request._replace(region=square(*self._tile(course, side, context), side), hide=taken)
        box, score, _ = find_candidates(answer, config.matcher)[0]
        if score >= config.search.lead_score and not (taken and is_near(box, taken)):
            self.lead = Box.at(*box.centre, math.sqrt(box.w * course.w), math.sqrt(box.h * course.h))
        return []

    def _tile(self, course: Box, side: float, context: Context) -> tuple[float, float]:
        bounds = context.observation.bounds
        centre = Box(0, 0, *bounds).nearest(*course.centre)
        if self._turn % _COURSE_TURNS == 1:
            return centre
        if self._sweep is None or self._sweep.bounds != bounds:
            self._sweep = Sweep(centre, side, bounds)
        return self._sweep.next(1 + self._config.search.spread * self._seconds)

    def _proposal(self, course: Box, seen: Box, context: Context) -> Box | None:
        """The likeliest place that has not been tried lately."""
        self._visits = [each for each in self._visits if self._seconds - each[0] < _REVISIT_TIME]
        visited, templates = [seen, *(box for _, box in self._visits)], self._templates
        overview = Overview(context.image.pixels, course, self._config.search)

        def is_new(box: Box) -> bool:
            return not any(is_near(box, each) for each in visited)

        def merit(proposal: tuple[Box, float]) -> float:
            box, strength = proposal
            unlike = colour.distance(colour.describe(context.image.pixels, box), templates.colours)
            away = math.dist(box.centre, course.centre) / course.size
            return math.log(strength) - 3 * unlike - 0.3 * math.log1p(away)

        lone = overview.lone_things()
        self.lone = len(lone) == 1
        if new := [box for box in lone if is_new(box)]:
            return new[0]
        proposals = [each for each in overview.by_colour(templates.pixels) if is_new(each[0])]
        return max(proposals, key=merit)[0] if proposals else None
