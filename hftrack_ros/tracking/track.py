"""One target, in frames, in the dark or on events alone: it takes its sources' measurements."""

from collections import deque

from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.core.masks import Mask
from hftrack_ros.engines.guide.base import GuideEngine
from hftrack_ros.events.types import SECOND
from hftrack_ros.tracking.association import Offer
from hftrack_ros.tracking.confidence import Confidence
from hftrack_ros.tracking.config import TrackingConfig
from hftrack_ros.tracking.context import Context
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
        self._trajectory = Trajectory(box, observation.bounds, config.motion)
        self._history = History(config.trust)
        self._events, self._visibility = events, Visibility.CLEAR
        self._matcher = MatcherSource(box, context, config) if not events or events.uses_matcher else None
        self.adviser: Adviser | None = None
        if guide:
            source = GuideSource(guide, Look(context.image.kept, self.stamp, box), mask, config.guide)
            self.adviser = Adviser(source, Moment(context, box, 1.0, True, box), self._move, config.guide)
        self._verdict = Verdict()
        self._past = deque([(self.stamp, box)], _PAST_STEPS)
        self._seconds, self._score, self._held = 0.0, 1.0, False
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
        _, box = min(wrong._past, key=lambda past: abs(past[0] - self.stamp))
        if (
            self._matcher
            and wrong._verdict.state is not State.LOST
            and overlap(box, self.box) < self._config.matcher.apart
        ):
            self._matcher.disown(box, context)

    def predict(self, observation: Observation) -> Visibility:
        """Moves on to the observation's stamp, and says how well its frame shows the target."""
        self._seconds, self.stamp = (observation.stamp - self.stamp) / SECOND, observation.stamp
        self._trajectory.predict(self._seconds, observation)
        if self._events:
            self._visibility = self._events.see(observation, self._trajectory.box)
        return self._visibility

    def measure(self, context: Context) -> Measuring[list[Offer]]:
        """What the matcher and the events offer, each with its likelihood."""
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
                True,
                self._history.wants_first_template,
            )
        if self._events and poor:
            by_events = self._events.measure(context.observation, trajectory.box, found[0] if found else None)
            found, self._held = [by_events] if by_events else [], by_events is None
        return [(trajectory.likelihood(each), each) for each in found]

    def correct(self, found: Measurement | None, context: Context) -> None:
        """Takes the measurement that association has given this track."""
        trajectory, history, seconds = self._trajectory, self._history, self._seconds
        self._score, self._cues, sure = found.quality if found else 0.0, None, False
        leapt = found is not None and trajectory.leaps(found.box)
        if found:
            looks = self._matcher.review(found.box) if self._matcher else Appearance()
            cues = history.see(seconds, found, looks, trajectory, context.observation.bounds)
            self._cues = cues._replace(with_events=context.image.from_events)
            trajectory.correct(found, history.usual_score, found.quality >= self._config.trust.firm_score)
            confirmed = self.adviser is not None and self.adviser.confirms and not leapt
            sure = history.is_sure(found.quality, trajectory.unsure_time, confirmed)
        elif self._held:
            trajectory.move(self._past[-1][1])
        else:
            history.miss(seconds)
            trajectory.miss()
        if sure:
            trajectory.confirm()
            history.confirm(seconds)
        box = trajectory.box
        if self._matcher and self._matcher.learn(found, box, sure, context, True) and self._events:
            if self._visibility is Visibility.CLEAR:
                self._events.learn(context.observation, box)
        if self.adviser:
            self.adviser.note(seconds, Moment(context, box, self._score, sure, trajectory.course.box), leapt)

    def report(self, confidence: Confidence, neighbours: list[Box], settings: Settings) -> Target:
        """`neighbours` are the boxes of other tracks that have a better claim to their object."""
        self.box, cues, adviser, mask = self._trajectory.box, self._cues, self.adviser, None
        self._past.append((self.stamp, self.box))
        if adviser:
            self.box, mask = adviser.refine(self.box), adviser.mask(self.box)
            if cues and adviser.age < self._config.guide.stale_time:
                cues = cues._replace(
                    guided=True,
                    guide=adviser.support,
                    **dict(
                        zip(("guide_low", "guide_quality", "guide_presence", "guide_overlap"), adviser.extra)
                    ),
                )
        chance = confidence.of(cues)
        if any(overlap(self.box, each) > _SHARED_OBJECT for each in neighbours):
            chance /= 2  # at most one of the two is right
        self._verdict = judge(self._verdict, self._score, chance, self._held, self._seconds, settings)
        state, shown = self._verdict.state, self._matcher and self._matcher.score_map
        region, scores = (shown.region, shown.scores) if shown else (None, None)
        mask = None if state is State.LOST else mask
        return Target(
            self.id, self.box, self._score, state, region, scores, self.motion, chance, cues, self._held, mask
        )

    def _move(self, answer: Measurement, since: list[Context]) -> Box | None:
        """Takes the guide's box of the first of these steps, and catches up. Gives the box in the last."""
        trajectory, context = self._trajectory, since[-1]
        box = (
            self._matcher.catch_up(answer.box, since)
            if self._matcher
            else answer.box.moved(self._past[-len(since) + 1][1], trajectory.box)
        )
        if self._events:
            self._events.move(box)
        if trajectory.leaps(box) and trajectory.strays(box):
            self._history.begin_run(
                answer._replace(box=box), Appearance(), trajectory, context.observation.bounds
            )
        trajectory.move(box, trajectory.course.velocity)
        return box
