"""What the guide's late answers mean for one track."""

import math
from typing import NamedTuple, Protocol

from hftrack_ros.core.boxes import Box, blend, overlap, share_inside
from hftrack_ros.core.masks import Mask
from hftrack_ros.tracking.config import TICK, GuideConfig
from hftrack_ros.tracking.context import Context
from hftrack_ros.tracking.measurement import Measurement
from hftrack_ros.tracking.sources.guide.source import GuideSource, Look, is_good

_CATCH_UP_STEPS = 4  # that are kept while an answer is awaited
_PATIENCE = 4  # answers in a row without the target, after which the guide looks less often
_UNIT = Box(0, 0, 1, 1)


class Moment(NamedTuple):
    """One step of the track."""

    context: Context
    box: Box
    course: Box  # where the target was heading when it was last sure
    firm: bool = True
    sure: bool = True
    astray: bool = False  # the box has leapt away from the course


class Move(Protocol):
    def __call__(self, found: Measurement, since: list[Context], as_first: bool = False) -> Box:
        """Puts the track on a box of the first of these steps, and gives its box in the last."""


class Adviser:
    """The track `note`s each step. The schedule may then `ask` the guide, and later `take` its answer."""

    def __init__(self, source: GuideSource, first: Moment, move: Move, config: GuideConfig) -> None:
        self.source, self._move, self._config = source, move, config
        self._now = self._asked = first
        self._since: list[Context] = []  # the steps from the look that is under way to the present
        self._leapt = False  # since that look
        self._cut_off = first.box.margin(first.context.observation.bounds) < 1  # a part may be out of view
        self._shift = _UNIT  # where the box should be, in its own widths and heights
        self._misses = 0
        self._agreed: tuple[Box, Measurement] | None = None  # the track's box, and the answer that was on it
        self.confirmations = 0  # good answers in a row on the track's object
        self.waited = 0.0  # seconds since the last look began
        self._age = math.inf  # the same for the look that was last answered
        self.low = 0.0

    @property
    def is_fresh(self) -> bool:
        """Whether the guide has answered lately."""
        return self._age < self._config.stale_time

    @property
    def urgency(self) -> float:
        """How overdue a look is. It is due from 1 on."""
        if self.source.prompt:
            return math.inf
        well = self._now.sure and self.confirmations > 0
        calm = well or self._misses > _PATIENCE
        return (self.waited + TICK) / (self._config.rest if calm else self._config.lag / 2)

    def support(self) -> tuple[float, float, float, float]:
        """The presence logit and the quality of the newest answer, if that was on the track's object."""
        if self._agreed is None:
            return self.low, 0.0, 0.0, 0.0
        then, answer = self._agreed
        presence = min(answer.presence, 0.998)
        return self.low, answer.quality, math.log(presence / (1 - presence)), overlap(then, answer.box)

    def refine(self, box: Box) -> Box:
        """The track's box, drawn towards where the guide has lately put it."""
        return self._shift.moved(_UNIT, box)

    def mask(self, box: Box) -> Mask | None:
        """The newest mask, moved with the track's box."""
        if self._agreed is None or not self.is_fresh:
            return None
        then, answer = self._agreed
        return answer.mask and answer.mask.moved(then, box)

    def note(self, seconds: float, moment: Moment, leapt: bool) -> None:
        self._now, self.waited, self._age = moment, self.waited + seconds, self._age + seconds
        if leapt:
            self._agreed, self.confirmations, self._shift, self._leapt = None, 0, _UNIT, True
            self._misses = min(self._misses, 1)
        if self._since:
            self._since.append(moment.context.keep())
            if len(self._since) > _CATCH_UP_STEPS + 1:
                del self._since[1]

    def ask(self) -> Look:
        """After a leap the guide first looks where the target was heading, and then takes turns."""
        now = self._asked = self._now
        self._since, self.waited, self._leapt = [now.context.keep()], 0.0, False
        self._at_box = now.firm and (self._agreed or not now.astray or self._misses % 2)
        stamp, keeps_last = now.context.observation.stamp, now.sure and self._agreed is not None
        return Look(now.context.image.kept, stamp, now.box if self._at_box else now.course, keeps_last)

    def take(self, answer: Measurement) -> None:
        """Confirms the track's object, denies it, or moves the track."""
        config, asked, since, box = self._config, self._asked, self._since, self._asked.box
        self._since, self._age = [], self.waited
        if answer.presence == 1:  # the user's own box, perhaps of an earlier step
            self._agreed, self.confirmations = (answer.box, answer), 1
            return
        good, fit = is_good(answer, config), overlap(answer.box, box)
        inside = max(share_inside(answer.box, box), share_inside(box, answer.box))
        same = answer.mask is not None and (fit >= config.agreement or inside > config.inside)
        self.log = (
            answer.stamp,
            *box,
            asked.firm,
            asked.sure,
            *answer.box,
            *(answer.mask.bounds() if answer.mask else answer.box),
            answer.quality,
            answer.presence,
            same,
        )
        grown = self._cut_off and same and answer.box.size > config.growth * box.size
        shift = _UNIT
        plausible = answer.quality >= config.good_quality and answer.presence >= config.kept_presence
        if (good or (plausible and self._misses <= 2 and not asked.astray)) and (
            grown
            or not same
            or self._leapt
            or not self._now.firm
            or (fit < config.agreement and self._was_off)
        ):
            found = answer._replace(box=blend(box, answer.box, 0.5)) if same and not grown else answer
            now = self._move(found, since, grown)
            self._now, self._shift = self._now._replace(box=now, course=now, firm=True), _UNIT
            self._cut_off = self._cut_off and answer.box.margin(asked.context.observation.bounds) < 2
            self._agreed, self.confirmations = (found.box, answer), max(self.confirmations, 0) * same + good
        elif same and not self._leapt:
            self._agreed, self.confirmations = (box, answer), (max(self.confirmations, 0) + 1) * good
            if good and fit >= config.agreement:
                shift = blend(_UNIT, answer.box.moved(box, _UNIT), config.box_share)
        else:
            denied = self._at_box and not self._leapt
            self._agreed, self.confirmations = None, -1 if denied else min(self.confirmations, 0)
        self._was_off = good and fit < config.agreement and answer.quality > config.off_quality
        self.low = (
            min(self.low + 0.1, 0.0)
            if good and same
            else -1.0
            if not same and not self._leapt
            else min(self.low, -0.5)
        )
        self._misses = 0 if plausible and (good or self._misses <= 2) else self._misses + 1
        self._shift = blend(
            self._shift, shift, 1 - math.exp(-config.shift_rate * (1 + 5 * (self.waited == 0)))
        )

    _was_off = False
