"""What the guide's late answers mean for one track."""

import math
from collections.abc import Callable
from typing import NamedTuple

from hftrack_ros.core.boxes import Box, overlap, share_inside
from hftrack_ros.core.masks import Mask
from hftrack_ros.tracking.config import TICK, GuideConfig
from hftrack_ros.tracking.context import Context
from hftrack_ros.tracking.measurement import Measurement
from hftrack_ros.tracking.sources.guide.source import GuideSource, Look

_CATCH_UP_STEPS = 4  # that are kept while an answer is awaited


class Moment(NamedTuple):
    """A step of the track."""

    context: Context
    box: Box
    score: float
    sure: bool
    course: Box  # where the target was heading when it was last sure


class Adviser:
    """The track `note`s each step. The schedule then may `ask` the guide, and later `take` its answer."""

    def __init__(
        self,
        source: GuideSource,
        first: Moment,
        move: Callable[[Measurement, list[Context]], Box | None],
        config: GuideConfig,
    ) -> None:
        self.source, self._move, self._config = source, move, config
        self._now = self._asked = first
        self._since: list[Context] | None = None  # from the look that is under way to the present
        self.waited = 0.0  # seconds since the last look began
        self.age = math.inf  # the same for the look that was last answered
        self.support = 0.0  # from -1 to 1: how firmly that answer denies or confirms the box
        self._seen: tuple[Box, Measurement] | None = None  # the track's box then, and the answer that agreed
        self._leapt, self._misses = False, 0
        self.extra = (0.0, 0.0, 0.0, 0.0)
        self.log = None

    @property
    def urgency(self) -> float:
        """How overdue a look is. It is due from 1 on."""
        if self.source.prompt:
            return math.inf
        well = self._now.sure and self.support > 0
        return (self.waited + TICK) / (self._config.rest if well else self._config.lag / 2)

    @property
    def confirms(self) -> bool:
        return self.age < self._config.stale_time and self.support >= self._config.good_quality

    def note(self, seconds: float, moment: Moment, leapt: bool) -> None:
        self._now, self.waited, self.age = moment, self.waited + seconds, self.age + seconds
        if leapt:
            self.support, self._seen, self._leapt, self.extra = 0.0, None, True, (0.0, 0.0, 0.0, 0.0)
        if self._since is not None:
            self._since.append(moment.context.keep())
            if len(self._since) > _CATCH_UP_STEPS + 1:
                del self._since[1]

    def ask(self) -> Look:
        """While the guide does not see the target at the box, every other look is where it was heading."""
        now = self._asked = self._now
        self._since, self.waited, self._leapt = [now.context.keep()], 0.0, False
        box = now.course if self._misses % 2 or now.score < self._config.follow_score else now.box
        return Look(now.context.image.kept, now.context.observation.stamp, box, now.sure and self.support > 0)

    def take(self, answer: Measurement) -> None:
        """Confirms the box, denies it, or moves the track."""
        config, asked, since = self._config, self._asked, self._since or []
        self._since, self.age = None, self.waited
        if answer.stamp != asked.context.observation.stamp:  # the first look was at an earlier frame
            self.support, self._seen = 1.0, (answer.box, answer)
            return
        good = answer.quality >= config.good_quality and answer.presence >= config.good_presence
        self._misses = 0 if good else self._misses + 1
        strength, fit = (
            answer.quality * answer.presence,
            overlap(answer.box, asked.box) if answer.mask else 0.0,
        )
        agrees = answer.mask is not None and self._agrees(answer.box, asked, answer.quality)
        self.log = (
            answer.stamp,
            *asked.box,
            asked.score,
            asked.sure,
            *answer.box,
            *(answer.mask.bounds() if answer.mask else answer.box),
            answer.quality,
            answer.presence,
            agrees,
        )
        self._seen, logit = None, math.log((answer.presence + 1e-4) / (1 - answer.presence + 1e-4))
        if agrees and not self._leapt and (self._now.score >= config.follow_score or not good):
            self.support, self._seen = strength, (asked.box, answer)
            self.extra = (min(self.extra[0] + 0.1, strength), answer.quality, min(logit, 6), fit)
        elif good and (box := self._move(answer, since)):
            self._now = self._now._replace(box=box, course=box)
            self.support, self._seen = strength, (answer.box, answer)
            self.extra = (min(self.extra[0], 0), answer.quality, min(logit, 6), 0.5)
        else:
            self.support = 0.0 if self._leapt else -max(1 - answer.presence, strength)
            self.extra = (min(self.extra[0], self.support), 0.0, min(logit, 0), 0.0)

    def _agrees(self, found: Box, asked: Moment, quality: float) -> bool:
        """The guide's box leaves out what is hidden, and takes in the whole of an object."""
        config, shared = self._config, overlap(found, asked.box)
        hidden = share_inside(found, asked.box) > 0.85 and quality < 0.8
        whole = share_inside(asked.box, found) > 0.8 and asked.sure
        return shared >= (config.agreement / 2 if hidden or whole else config.agreement)

    def refine(self, box: Box) -> Box:
        """The track's box, drawn towards the guide's."""
        return box

    def mask(self, box: Box) -> Mask | None:
        """The newest mask, moved with the track's box."""
        if self._seen is None or self.age > self._config.stale_time:
            return None
        then, answer = self._seen
        return answer.mask and answer.mask.moved(then, box)
