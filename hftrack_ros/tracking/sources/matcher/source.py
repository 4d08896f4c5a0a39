"""Measures one target in each frame: asks the network, and weighs each candidate by the target's looks."""

import math
from typing import NamedTuple

import numpy as np

from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.core.camera_motion import warp
from hftrack_ros.core.crops import around
from hftrack_ros.tracking.config import TICK, TrackingConfig
from hftrack_ros.tracking.context import Context
from hftrack_ros.tracking.measurement import Measurement
from hftrack_ros.tracking.sources.matcher import colour
from hftrack_ros.tracking.sources.matcher.candidates import (
    Candidate,
    Measuring,
    ScoreMap,
    SearchRequest,
    find_candidates,
)
from hftrack_ros.tracking.sources.matcher.carry import Carry
from hftrack_ros.tracking.sources.matcher.lookalikes import Lookalikes
from hftrack_ros.tracking.sources.matcher.proposals import is_near
from hftrack_ros.tracking.sources.matcher.search import Search
from hftrack_ros.tracking.sources.matcher.templates import Templates
from hftrack_ros.tracking.trajectory import Trajectory

_RENEW_STEPS = 5  # the fewest between recent templates, which bounds their cost at low frame rates
_SEARCH_PASSES = 2  # in one frame


class Appearance(NamedTuple):
    """How the object in a box compares with the target. The defaults say nothing against it."""

    colour: float = 0.0  # distances from 0 to 1, less what the whole frame has changed by
    first_colour: float = 0.0
    scene: float = 0.0  # that change
    stranger: float = 0.0  # from 0 to 1: how well something that was seen beside the target explains it
    rival: float = 0.0  # the score of the best other candidate
    first_score: float | None = None  # with the first template alone, if that was tried
    alone: bool = False  # it is the only thing in sight that the target could be


class _Weighed(NamedTuple):
    candidate: Candidate
    measurement: Measurement
    likelihood: float
    looks: Appearance


class MatcherSource:
    """The track calls `measure`, then `review` with its choice, then `learn`."""

    score_map: ScoreMap | None = None  # of the last choice, or else of the likeliest candidate

    def __init__(self, box: Box, context: Context, config: TrackingConfig) -> None:
        model = context.passes.model
        self._config, self._factor = config, model.search_factor
        self._templates = Templates(box, context, config.matcher)
        self._lookalikes = Lookalikes(context.image.kept, box, self._factor, config)
        self._search = Search(self._templates, self._factor, config)
        self._query = np.zeros((1, model.query_width), np.float32)  # the event branch's state
        self._carry: Carry | None = None
        self._weighed: list[_Weighed] = []  # this frame's candidates, the likeliest first
        self._score, self._whole = 1.0, True
        self._first_score: float | None = None
        self._carried = self._since_try = 0.0  # seconds without the network, and without the first template
        self._steps_since_try, self._stale, self._steady = 0, False, False

    def measure(
        self, seconds: float, trajectory: Trajectory, context: Context, with_events: bool, compares: bool
    ) -> Measuring[list[Measurement]]:
        """This frame's candidates, the likeliest first. It takes one pass or none while all is well."""
        config, moved = self._config, context.observation.camera_motion
        self._lookalikes.predict(moved)
        if self._steady and moved is None:
            self._search.restart()
        self._steady, self._weighed, self._first_score = moved is not None, [], None
        self._trajectory, self._context, self._with_events = trajectory, context, with_events
        compares = (self._template_is_due(seconds) or compares) and self._score >= config.trust.firm_score
        request = SearchRequest(
            context.image.pixels,
            around(trajectory.box, self._factor),
            self._templates.encoded,
            self._query if with_events else None,
        )
        if not (compares or with_events) and (carried := self._carry_over(seconds)):
            yield from self._add([carried])
        else:
            self._carry, self._carried = None, 0.0
            yield from self._follow(request, compares and not with_events and len(request.templates) > 1)
            yield from self._look_before_leaping(request)
            yield from self._look_around(seconds, request)
        self.score_map = self._weighed[0].candidate.score_map
        return [each.measurement for each in self._weighed]

    def review(self, box: Box) -> Appearance:
        """The looks of the candidate that the track has taken."""
        chosen = self._chosen(box)
        self.score_map = chosen.candidate.score_map
        if self.score_map.query is not None:
            self._query = self.score_map.query
        return chosen.looks._replace(
            rival=self._rival(box), first_score=self._first_score, alone=self._search.lone
        )

    def learn(self, found: Measurement | None, box: Box, sure: bool, whole: bool, context: Context) -> bool:
        """Takes the track's choice and its new box. Says whether a recent template was due.

        One is only made of a target that is `whole` in view.
        """
        self._score, self._whole = found.quality if found else 0.0, whole
        if not (found and sure) or self._rival(found.box) > self._config.matcher.carry_beside:
            self._carry = None
        elif self._carry is None and not self._with_events:
            self._carry = Carry(context.image.pixels, self._chosen(found.box).candidate)
        if sure:
            self._search.restart()
            self._search.lone = False
        if not (sure and self._stale):
            return False
        self._renew(box, context)
        self._lookalikes = Lookalikes(context.image.kept, box, self._factor, self._config)
        return True

    def catch_up(self, box: Box, contexts: list[Context], as_first: bool) -> Box:
        """Learns a box of the first of these steps, and follows it to the last."""
        if as_first:
            self._templates.restart(box, contexts[0])
        self._renew(box, contexts[0])
        for context in contexts[1:]:
            moved = context.observation.camera_motion
            box = box if moved is None else Box.at(*warp(moved, *box.centre), box.w, box.h)
            request = SearchRequest(context.image.kept, around(box, self._factor), self._templates.encoded)
            found = find_candidates(context.passes.answer({0: request})[0], self._config.matcher)
            best = max(found, key=lambda each: each.score * (0.1 + overlap(each.box, box)))
            if best.score >= self._config.trust.firm_score:
                box = Box.at(*best.box.centre, box.w, box.h)
        self._score, self._carry = 1.0, None
        return box

    def shun(self, box: Box, context: Context) -> None:
        """What is in this box is not the target, now or later."""
        self._templates.shunned = colour.describe(context.image.pixels, box)

    def _renew(self, box: Box, context: Context) -> None:
        if self._whole:
            self._templates.renew(box, context)
        self._since_try, self._steps_since_try, self._stale = 0.0, 0, False

    def _rival(self, box: Box) -> float:
        candidates = (each.candidate for each in self._weighed)
        return max((each.score for each in candidates if not is_near(each.box, box)), default=0.0)

    def _chosen(self, box: Box) -> _Weighed:
        return max(self._weighed, key=lambda each: overlap(each.candidate.box, box))

    def _template_is_due(self, seconds: float) -> bool:
        self._since_try, self._steps_since_try = self._since_try + seconds, self._steps_since_try + 1
        if self._since_try + TICK < self._config.matcher.renew_time or self._steps_since_try < _RENEW_STEPS:
            return False
        self._since_try, self._steps_since_try, self._stale = 0.0, 0, True
        return True

    def _carry_over(self, seconds: float) -> Candidate | None:
        config, before, self._carried = self._config.matcher, self._carried, self._carried + seconds
        if self._carry is None or before >= config.carry_time or self._carried > config.renew_time:
            return None
        return self._carry.find(self._context.image.pixels, self._trajectory.box, config.carry_correlation)

    def _follow(self, request: SearchRequest, first_alone: bool) -> Measuring[None]:
        """Looks around the prediction. Before a template is renewed, the first one alone has a try.

        A recent template that is cut where the recent template put the box would feed on its own errors.
        """
        config = self._config
        if first_alone:
            found = find_candidates(
                (yield request._replace(templates=self._templates.first_alone)), config.matcher
            )
            self._first_score = max(each.score * (not self._trajectory.leaps(each.box)) for each in found)
            if self._first_score >= max(config.trust.sure_score, config.matcher.first_share * self._score):
                yield from self._add(found)
                return
        yield from self._add(find_candidates((yield request), config.matcher))

    def _look_before_leaping(self, request: SearchRequest) -> Measuring[None]:
        """After a zoom the target is only a faint candidate, so that gets a pass at its own size."""
        favourite = max(self._weighed, key=lambda each: each.candidate.score).candidate
        if not (self._trajectory.was_sure and self._trajectory.leaps(favourite.box)):
            return
        for faint in [
            each.candidate.box for each in self._weighed if not self._trajectory.leaps(each.candidate.box)
        ][:1]:
            answer = yield request._replace(region=around(faint, self._factor), hide=favourite.box)
            yield from self._add(find_candidates(answer, self._config.matcher)[:1])

    def _look_around(self, seconds: float, request: SearchRequest) -> Measuring[None]:
        """This frame's share of the search. A firm box that is merely not sure gets a slower one."""
        config, firm, best = self._config.search, self._config.trust.firm_score, self._weighed[0]
        weak, was_sure = best.candidate.score < firm or best.looks.stranger > 0.5, self._trajectory.was_sure
        self._search.earn(
            seconds, self._context.search_share * (config.rate if weak or was_sure else config.idle_rate)
        )
        for _ in range(_SEARCH_PASSES if weak or not was_sure else 0):
            box, score, _ = self._weighed[0].candidate
            taken = box if score >= firm else None
            found = yield from self._search.step(self._trajectory.course.box, taken, request, self._context)
            yield from self._add([each for each in found if each.score >= firm])
            if self._weighed[0].candidate.score >= firm and not self._search.lead:
                return

    def _add(self, candidates: list[Candidate]) -> Measuring[None]:
        """Weighs more candidates. Of two on one object, the higher score stays."""
        for each in candidates:
            same = [
                old
                for old in self._weighed
                if overlap(old.candidate.box, each.box) > self._config.matcher.same_box
            ]
            if all(old.candidate.score < each.score for old in same):
                kept = [old for old in self._weighed if not any(old is other for other in same)]
                self._weighed = sorted(
                    [*kept, (yield from self._weigh(each))], key=lambda one: -one.likelihood
                )

    def _weigh(self, candidate: Candidate) -> Measuring[_Weighed]:
        """The box never leaps to what is faint or a stranger, and hardly to other colours."""
        config, leaps, presence = self._config, self._trajectory.leaps(candidate.box), 1.0
        # A picture of events has no colours.
        looks = (
            Appearance() if self._context.image.from_events else (yield from self._compare(candidate, leaps))
        )
        if leaps:
            jump = max(looks.colour - config.trust.colour_jump, 0.0)
            possible = candidate.score >= config.trust.firm_score and looks.stranger < 1
            presence = possible * math.exp(-config.matcher.colour_weight * jump)
        found = Measurement(self._context.observation.stamp, candidate.box, candidate.score, presence)
        return _Weighed(candidate, found, self._trajectory.likelihood(found), looks)

    def _compare(self, candidate: Candidate, leaps: bool) -> Measuring[Appearance]:
        trust, trajectory, image, templates = (
            self._config.trust,
            self._trajectory,
            self._context.image,
            self._templates,
        )
        colours = colour.describe(image.pixels, candidate.box)
        recent, first = templates.distances(colours, colour.distance)
        if first > trust.colour_jump and colour.is_grey(image.pixels):  # as a camera is in its night mode
            recent, first = templates.distances(colours, colour.brightness_distance)
        doubted, scene, first_scene, stranger = leaps or not trajectory.was_sure, 0.0, 0.0, 0.0
        if doubted and candidate.score >= trust.firm_score:
            stranger = yield from self._strangeness(candidate, colours, leaps)
        if doubted or max(recent, first) > trust.colour_jump:
            scene, first_scene = templates.scene_changes(image.scene)
        if not (trajectory.cut and (leaps or trajectory.astray)):  # the light has changed, and not the object
            recent, first = max(recent - scene, 0.0), max(first - first_scene, 0.0)
        return Appearance(recent, first, scene, stranger)

    def _strangeness(self, find: Candidate, colours: np.ndarray, leaps: bool) -> Measuring[float]:
        """From 0 to 1: how well something that was seen beside the target explains a find."""
        templates, lookalikes, strays = self._templates, self._lookalikes, self._trajectory.strays(find.box)
        if leaps and templates.shuns(colours):
            return 1.0
        if leaps and strays and (yield from lookalikes.stood_there(find, templates.encoded)):
            return 1.0
        if not strays and self._trajectory.unsure_time <= self._config.trust.brief_time:
            return 0.0
        if leaps or self._first_score is not None:
            pixels = colour.sample(self._context.image.pixels, find.box)
            yield from lookalikes.find(colours, pixels, templates.encoded)
        return lookalikes.resemblance(colours, find.score)
