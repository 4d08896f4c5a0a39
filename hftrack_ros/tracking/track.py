"""One target, in frames, in the dark or on events alone: it takes its sources' measurements."""

from collections import deque
from dataclasses import replace

from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.core.masks import Mask
from hftrack_ros.engines.guide.base import GuideEngine
from hftrack_ros.events.types import SECOND
from hftrack_ros.selection.reticle import Reticle
from hftrack_ros.tracking.association import Offer
from hftrack_ros.tracking.confidence import Confidence
from hftrack_ros.tracking.config import TrackingConfig
from hftrack_ros.tracking.context import Context, SharedImage
from hftrack_ros.tracking.cues import Cues
from hftrack_ros.tracking.history import History
from hftrack_ros.tracking.measurement import Measurement, Observation
from hftrack_ros.tracking.motion import Motion
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.tracking.sources.events.source import EventSource
from hftrack_ros.tracking.sources.events.visibility import Visibility
from hftrack_ros.tracking.sources.guide.adviser import Adviser, Moment
from hftrack_ros.tracking.sources.guide.source import GuideSource, Look
from hftrack_ros.tracking.sources.matcher.candidates import Measuring
from hftrack_ros.tracking.sources.matcher.source import Appearance, MatcherSource
from hftrack_ros.tracking.state import Verdict, judge
from hftrack_ros.tracking.target import State, Target
from hftrack_ros.tracking.trajectory import Trajectory

_PAST_STEPS = 256  # whose boxes are kept, for a correction that names an earlier frame
_LEAST_SIDE = 8.0  # pixels of the box that the sources are given
_SHARED_OBJECT = 0.35  # the IoU from which two boxes cannot both be tracking


class Track:
    """The tracker calls `predict`, `measure`, `correct` and `report` once a step, in that order."""

    def __init__(
        self,
        id: int,
        box: Box,
        mask: Mask | None,
        context: Context,
        events: EventSource | None,
        guide: GuideEngine | None,
        config: TrackingConfig,
    ) -> None:
        observation = context.observation
        self.id, self.box, self.stamp, self._config = id, box, observation.stamp, config
        self._drawn = box
        self._given = box = box if context.image.from_events else _with_room(box)
        self._trajectory = Trajectory(box, observation.bounds, config.motion)
        self._history = History(config.trust)
        self._events, self._visibility = events, Visibility.CLEAR
        self._matcher: MatcherSource | None = None
        self.adviser: Adviser | None = None
        self._guide, self._context = guide, context
        self._start_sources(box, mask, context)
        reticle = None if context.image.from_events else Reticle(context.image.pixels, box)
        self._reticle = (reticle, context.keep()) if reticle and reticle.is_possible else None
        self._verdict = Verdict()
        self._past = deque([(self.stamp, box)], _PAST_STEPS)
        self._seconds, self._score, self._held, self._leapt = 0.0, 1.0, False, False
        self._cues: Cues | None = None

    @property
    def is_sure(self) -> bool:
        """Whether the last box was good enough to learn from."""
        return not self._trajectory.unsure_time

    @property
    def claim(self) -> float:
        """From 0 to 1: how long the box has kept to its object, for when two tracks want the same one."""
        return self._history.steadiness

    @property
    def motion(self) -> Motion:
        return self._trajectory.motion(self.stamp, self.box)

    def take_over(self, wrong: "Track", context: Context) -> None:
        """This track corrects another: it keeps the guide's first memory, and shuns the other's object."""
        if self.adviser and wrong.adviser:
            self.adviser.source.anchors = wrong.adviser.source.anchors[:1]
        box = wrong._box_at(self.stamp)
        if (
            self._matcher
            and wrong._verdict.state is not State.LOST
            and overlap(box, self.box) < self._config.matcher.apart
        ):
            self._matcher.shun(box, context)

    def predict(self, observation: Observation) -> Visibility:
        """Moves on to the observation's stamp, and says how well its frame shows the target."""
        self._seconds, self.stamp = (observation.stamp - self.stamp) / SECOND, observation.stamp
        self._trajectory.predict(self._seconds, observation)
        if self._events:
            self._visibility = self._events.see(observation, self._trajectory.box)
        return self._visibility

    def measure(self, context: Context) -> Measuring[list[Offer]]:
        """What the matcher and the events offer, each with its likelihood."""
        context = self._context = self._without_reticle(context)
        trajectory, found, self._held = self._trajectory, [], False
        poor = self._visibility is not Visibility.CLEAR and context.observation.events is not None
        if not self._matcher and self._events and self._events.uses_matcher:  # the first light on the target
            self._matcher = MatcherSource(trajectory.box, context, self._config)
        if self._matcher:
            found = yield from self._matcher.measure(
                self._seconds,
                trajectory,
                context,
                poor and bool(context.observation.events),
                self._history.wants_first_template,
            )
        if self._events and poor:
            by_events = self._events.measure(context.observation, trajectory.box, found[0] if found else None)
            found, self._held = [by_events] if by_events else [], by_events is None
        return [(trajectory.likelihood(each), each) for each in found]

    def correct(self, found: Measurement | None, context: Context) -> None:
        """Takes the measurement that association has given this track."""
        trajectory, history, seconds, context = self._trajectory, self._history, self._seconds, self._context
        self._score, self._cues, sure = found.quality if found else 0.0, None, False
        self._leapt = found is not None and trajectory.leaps(found.box)
        firm = self._score >= self._config.trust.firm_score
        if found:
            looks = self._matcher.review(found.box) if self._matcher else Appearance()
            cues = history.see(seconds, found, looks, trajectory)
            self._cues = cues._replace(with_events=context.image.from_events, by_edges=not self._matcher)
            trajectory.correct(found, history.usual_score, firm)
            adviser = self.adviser if self.adviser and self.adviser.is_fresh else None
            confirmations = adviser.confirmations if adviser and not self._leapt else 0
            # The guide often misses a target in a picture of events, where the matcher must keep learning.
            vetoed = adviser is not None and adviser.vetoes and not context.image.from_events
            sure = not vetoed and history.is_sure(found.quality, trajectory.unsure_time, confirmations)
        elif self._held:
            trajectory.move(self._past[-1][1])
        else:
            history.miss(seconds)
            trajectory.miss()
        if sure:
            trajectory.confirm()
            history.confirm(seconds)
        box = trajectory.box
        self._past.append((self.stamp, box))
        # Without the guide, a template of the whole target would match more strangers once it has left.
        whole = not (self.adviser and trajectory.is_crossing_border)
        if self._matcher and self._matcher.learn(found, box, sure, whole, context) and self._events:
            self._events.learn(context.observation, box)
        if self._guide and not self.adviser and self._events and self._events.has_shown:
            self._start_sources(box, None, context)
        elif self.adviser:
            astray = trajectory.astray or trajectory.strays(box)
            course = trajectory.course.box
            moment = Moment(context, box, course, firm, sure, astray, history.is_like_first, whole)
            self.adviser.note(seconds, moment, self._leapt)

    def report(self, confidence: Confidence, neighbours: list[Box], settings: Settings) -> Target:
        """`neighbours` are the boxes of other tracks that have a better claim to their object."""
        box, cues, adviser, mask = self._trajectory.box, self._cues, self.adviser, None
        if adviser:
            box, mask = adviser.refine(box), adviser.mask(box)
            if cues and adviser.is_fresh:
                cues = cues._replace(guided=True, presence=adviser.presence, dissent=adviser.dissent)
        self.box = box if self._drawn == self._given else self._drawn.moved(self._given, box)
        chance = confidence.of(cues)
        if self._score < settings.lost_score:  # the fit knows only steps in which something was seen
            chance = min(chance, self._score)
        if any(overlap(self.box, each) > _SHARED_OBJECT for each in neighbours):
            chance /= 2  # at most one of the two is right
        alone = self._context.observation.image is None
        self._verdict = judge(self._verdict, self._score, chance, self._held, self._seconds, settings, alone)
        state, shown = self._verdict.state, self._matcher and self._matcher.score_map
        region, scores = (shown.region, shown.scores) if shown else (None, None)
        mask = None if state is State.LOST else mask
        return Target(
            self.id,
            self.box,
            self._score,
            state,
            region,
            scores,
            self.motion,
            chance,
            cues,
            self._held,
            mask,
            self._leapt,
        )

    def _start_sources(self, box: Box, mask: Mask | None, context: Context) -> None:
        config = self._config
        if not self._events or self._events.uses_matcher:
            self._matcher = MatcherSource(box, context, config)
        if self._guide and (not self._events or self._events.has_shown):
            source = GuideSource(
                self._guide, Look(context.image.kept, context.observation.stamp, box), mask, config.guide
            )
            self.adviser = Adviser(source, Moment(context, box, box), self._move, config.guide)

    def _without_reticle(self, context: Context) -> Context:
        """Once marks on the screen are found in the first box, the sources start again without them."""
        if self._reticle is None or context.image.from_events:
            return context
        reticle, first = self._reticle
        if reticle.watch(context.image.pixels, context.observation.camera_motion):
            self._start_sources(
                self._given,
                None,
                replace(first, image=SharedImage(lambda: reticle.remove(first.image.pixels))),
            )
        self._reticle = self._reticle if reticle.is_possible else None
        return replace(context, image=SharedImage(lambda: reticle.remove(context.image.pixels)))

    def _move(self, found: Measurement, since: list[Context], as_first: bool, unbroken: bool) -> Box:
        """Takes the guide's box of the first of these steps, and catches up. Gives the box in the last."""
        trajectory = self._trajectory
        if self._matcher:
            box = self._matcher.catch_up(found.box, since, as_first)
        else:
            box = found.box.moved(self._box_at(found.stamp), trajectory.box)
        if self._events:
            self._events.move(box)
        self._leapt = trajectory.leaps(box)
        if self._leapt:
            self._cues = None  # they were another object's
        if self._leapt and (trajectory.strays(box) or not unbroken):
            self._history.begin_run(box, Appearance(), trajectory)
        if self._leapt:
            trajectory.move(box, trajectory.course.velocity)
        elif overlap(box, trajectory.box) > self._config.matcher.apart:
            trajectory.move(box, trajectory.filter.velocity)
        else:  # the filter has the velocity of another object
            trajectory.move(box)
        if unbroken and not (trajectory.cut and trajectory.astray):
            trajectory.confirm()
        return box

    def _box_at(self, stamp: int) -> Box:
        """The box of the recent step that is nearest to a stamp."""
        return min(self._past, key=lambda past: abs(past[0] - stamp))[1]


def _with_room(box: Box) -> Box:
    """The box, widened if it is tiny: the networks have seen nothing like that."""
    return Box.at(*box.centre, max(box.w, _LEAST_SIDE), max(box.h, _LEAST_SIDE))
