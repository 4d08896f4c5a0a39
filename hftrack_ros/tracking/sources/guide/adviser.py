"""What the guide's late answers mean for one track."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from hftrack_ros.core.boxes import Box, blend, overlap, share_inside
from hftrack_ros.core.masks import Mask
from hftrack_ros.tracking.config import TICK, GuideConfig
from hftrack_ros.tracking.context import Context
from hftrack_ros.tracking.measurement import Measurement
from hftrack_ros.tracking.sources.guide.source import GuideSource, Look, is_plausible
from hftrack_ros.tracking.trajectory import BORDER

_CATCH_UP_STEPS = 4  # that are kept while an answer is awaited
_PATIENCE = 4  # answers in a row without the target, after which the guide looks less often
_GROWN = 1.1  # how much larger the guide must then see the object, for that to become its first look
_SUREST = 0.998  # no presence counts for more
_UNIT = Box(0, 0, 1, 1)


class Moment(NamedTuple):
    """One step of the track."""

    context: Context
    box: Box
    course: Box  # where the target was heading when it was last sure
    firm: bool = True
    sure: bool = True
    astray: bool = False  # the box has left the course
    like_first: bool = True  # the matcher's first template still fits the box
    whole: bool = True  # the target is not crossing the border


class Move(Protocol):
    def __call__(self, found: Measurement, since: list[Context], as_first: bool, unbroken: bool) -> Box:
        """Puts the track on a box of the first of these steps, and gives its box in the last.

        The box may serve `as_first` look. The guide's hold on the object may have been `unbroken`.
        """


class Adviser:
    """The track `note`s each step. The schedule may then `ask` the guide, and later `take` its answer."""

    def __init__(self, source: GuideSource, first: Moment, move: Move, config: GuideConfig) -> None:
        self.source, self._move, self._config = source, move, config
        self._now = self._asked = first
        self._since: list[Context] = []  # the steps from the look that is under way to the present
        self._leapt = False  # since that look
        self._cut_off = _margins(first.box, first.context) < BORDER
        self._growing = False  # the last answer showed more of it. A single one may have leaked
        self._shift = _UNIT  # where the box should be, in its own widths and heights
        self._at_box = True  # that look is at the track's box, and not at its course
        self._misses = 0  # answers in a row without the target
        self._unbroken = True  # once it has lost the target, the guide readily takes a stranger for it
        self._leaked = False  # the last answer's mask had spread beyond the target
        self._misfit = False  # the last answer was good, but of another size than the track's box
        self._agreed: tuple[Box, Measurement] | None = None  # the track's box, and the answer that was on it
        if source.prompt and (mask := source.prompt[1]):  # a click's outline shows at once
            self._agreed = first.box, Measurement(first.context.observation.stamp, first.box, 1.0, 1.0, mask)
        self._confirmations = 0  # good answers in a row on the track's object; -1 after a denial
        self.waited = 0.0  # seconds since the last look began
        self._age = math.inf  # the same for the look that was last answered
        self.dissent = 0.0  # from 0 to 1: how lately it has failed to confirm the box

    @property
    def is_fresh(self) -> bool:
        """Whether the guide has answered lately."""
        return self._age < self._config.stale_time

    @property
    def confirmations(self) -> int:
        """Good answers in a row that vouch for the track's object, or -1 after a denial."""
        return self._confirmations if self._unbroken else min(self._confirmations, 0)

    @property
    def vetoes(self) -> bool:
        """Nothing is learned while the guide misses the target, unless it seems to have lost it for good."""
        return 0 < self._misses <= self._config.vetoes

    @property
    def urgency(self) -> float:
        """How overdue a look is. It is due from 1 on."""
        if self.source.prompt:
            return math.inf
        well = self._now.sure and self._confirmations > 0
        calm = well or self._misses > _PATIENCE
        return (self.waited + TICK) / (self._config.rest if calm else self._config.lag / 2)

    @property
    def presence(self) -> float:
        """The newest answer's presence as a logit, if it was on the track's object, and otherwise 0."""
        chance = min(self._agreed[1].presence, _SUREST) if self._agreed else 0.5
        return math.log(chance / (1 - chance))

    def refine(self, box: Box) -> Box:
        """The track's box, drawn towards where the guide has lately put it."""
        return self._shift.moved(_UNIT, box)

    def mask(self, box: Box) -> Mask | None:
        """The newest mask, moved with the track's box."""
        if self._agreed is None or not (self.is_fresh or self._age == math.inf):
            return None
        then, answer = self._agreed
        return answer.mask and answer.mask.moved(then, box)

    def note(self, seconds: float, moment: Moment, leapt: bool) -> None:
        self._now, self.waited, self._age = moment, self.waited + seconds, self._age + seconds
        if leapt:
            self._agreed, self._confirmations, self._shift, self._leapt = None, 0, _UNIT, True
            self._misses = min(self._misses, 1)
        if self._since:
            self._since.append(moment.context.keep())
            if len(self._since) > _CATCH_UP_STEPS + 1:
                del self._since[1]

    def ask(self) -> Look:
        """After a leap the guide first looks where the target was heading, then at both places in turn."""
        now = self._asked = self._now
        self._since, self.waited, self._leapt = [now.context.keep()], 0.0, False
        self._at_box = now.firm and (self._agreed is not None or not now.astray or self._misses % 2 == 1)
        keeps_last = now.sure and now.whole and self._agreed is not None and not self._leaked
        box = now.box if self._at_box else now.course
        return Look(now.context.image.kept, now.context.observation.stamp, box, keeps_last)

    def take(self, answer: Measurement) -> None:
        """Confirms the track's object, denies it, or moves the track."""
        config, box, since = self._config, self._asked.box, self._since
        self._since, self._age = [], self.waited
        if answer.presence == 1:  # the user's own box, perhaps of an earlier step
            self._agreed, self._confirmations = (answer.box, answer), 1
            return
        good = answer.quality >= config.good_quality and answer.presence >= config.good_presence
        fits = overlap(answer.box, box) >= config.agreement
        inside = max(share_inside(answer.box, box), share_inside(box, answer.box)) > config.inside
        same = answer.mask is not None and (fits or inside)
        # A guide that has just had the target is believed more readily than one that finds it again.
        holds = same and is_plausible(answer, config) and self._misses <= _PATIENCE
        whole = self._with_what_came_in(box, answer, since[0]) if same else box
        grown, self._growing = self._growing, whole.size > _GROWN * box.size
        grown &= self._growing
        # The matcher tends to settle on a part of the target, and a mask to spread beyond it.
        leaked = same and not (fits or grown) and answer.box.size > box.size and self._asked.like_first
        misfit = good and not (fits or leaked)
        corrects = grown or not same or self._leapt or not self._now.firm or (misfit and self._misfit)
        confirmations, shift = (max(self._confirmations, 0) * same + 1) * good, _UNIT
        believed = good or (holds and not self._asked.astray)
        if corrects and believed and (self._unbroken or not self._leapt):
            # The guide's box leaves out what is hidden. At the border that may be nearly all.
            cut_off = _margins(answer.box, since[0]).min() < BORDER
            between = blend(box, Box.at(*answer.box.centre, box.w, box.h) if cut_off else answer.box, 0.5)
            place = whole if grown else between if same else Box.at(*answer.box.centre, between.w, between.h)
            found = answer._replace(box=place)
            now = self._move(found, since, as_first=grown, unbroken=self._unbroken and not self._misses)
            self._now, self._shift = self._now._replace(box=now, course=now, firm=True), _UNIT
            self._agreed, self._confirmations = (found.box, answer), confirmations
        elif same and not self._leapt:
            self._agreed, self._confirmations = (box, answer), confirmations
            shift = blend(
                _UNIT, answer.box.moved(box, _UNIT), config.box_share * (good or holds) * (not leaked)
            )
        else:
            denied = self._at_box and not self._leapt
            self._agreed, self._confirmations = None, -1 if denied else min(self._confirmations, 0)
        self.dissent = (
            max(self.dissent - 0.1, 0.0)
            if good and same
            else max(self.dissent, 0.5 if same or self._leapt else 1.0)
        )
        self._misfit, self._leaked, self._misses = misfit, leaked, 0 if good or holds else self._misses + 1
        regained = self._confirmations >= (1 if self._asked.sure else config.probation)
        self._unbroken = self._misses <= 1 and (self._unbroken or regained)
        self._shift = blend(self._shift, shift, 0.5 if self._age else 1.0)

    def _with_what_came_in(self, box: Box, answer: Measurement, context: Context) -> Box:
        """The track's box, with the guide's edge on each side where the border has hidden a part of it."""
        left, top, right, bottom = np.where(self._cut_off, _edges(answer.box), _edges(box)).tolist()
        self._cut_off &= _margins(answer.box, context) < answer.box.size  # the guide takes its time
        return Box(left, top, right - left, bottom - top)


def _edges(box: Box) -> np.ndarray:
    return np.array([box.x, box.y, box.x + box.w, box.y + box.h])


def _margins(box: Box, context: Context) -> np.ndarray:
    """From each edge to the image's border on its side."""
    return (_edges(box) - (0, 0, *context.observation.bounds)) * (1, 1, -1, -1)
