"""What a track has been through: whether its box is sure enough to learn from, and the confidence's cues."""

import math
from dataclasses import dataclass, replace

from hftrack_ros.core.boxes import Box
from hftrack_ros.tracking.config import TrustConfig
from hftrack_ros.tracking.cues import Cues
from hftrack_ros.tracking.measurement import Measurement
from hftrack_ros.tracking.sources.matcher.source import Appearance
from hftrack_ros.tracking.trajectory import Trajectory

_USUAL_SCORE = 0.8  # until the target has shown its own
_FURTHEST = 10.0  # the offset from which all leaps count the same


@dataclass
class _Run:
    """Means since the box came onto the object that it is on."""

    steps: int = 0
    seconds: float = 0.0
    score: float = 0.0
    slow_score: float = 0.0
    colour: float = 0.0
    first_colour: float = 0.0
    resemblance: float = 0.0  # to something that was seen beside the target
    pace: float = 0.0  # a logarithm of the speed against the scene
    first_share: float | None = None  # the first template's score over that of both, once it has been tried
    found: bool = False  # the run began after a gap or a leap, and has not been sure since
    far: bool = False  # it began away from the target's course, in another scene, or after an exit
    cut: bool = False  # the camera's motion since the last sure step is unknown
    exited: bool = False  # the target had left by the border
    inland: bool = False  # and the run began away from it
    unreachable: bool = False  # further than the target can have come in meanwhile
    stranger: float = 0.0
    dip: float = 0.0  # the deepest recent fall of the score


@dataclass
class _Trouble:
    """What fades only while the box is sure."""

    gap: float = 0.0
    leap: float = 0.0
    exit: float = 0.0
    crossing: float = 0.0
    crowd: float = 0.0


class History:
    """When the box leaves for another object, all that was noted since the last sure step is forgotten."""

    def __init__(self, config: TrustConfig) -> None:
        self._config = config
        self._run, self._trouble = _Run(first_share=1.0, seconds=1.0), _Trouble()
        self._usual, self._sure_trouble = _Run(steps=2, score=_USUAL_SCORE), _Trouble()
        self._weak = 0.0  # seconds since the last firm measurement
        self._left: _Run | None = None  # the sure run that the box has leapt from

    @property
    def usual_score(self) -> float:
        return self._usual.score

    @property
    def steadiness(self) -> float:
        """From 0 to 1: how good and how unbroken the run is."""
        breaks = self._trouble.gap + self._trouble.leap + self._weak / self._config.brief_time
        return self._run.slow_score * math.exp(-breaks)

    @property
    def wants_first_template(self) -> bool:
        """Whether the box has come onto an object that the first template has not been tried on."""
        return self._run.first_share is None

    @property
    def is_like_first(self) -> bool:
        """Whether the first template alone scores well on the box."""
        return self._run.score * (self._run.first_share or 0) >= self._config.sure_score

    def miss(self, seconds: float) -> None:
        self._weak += seconds

    def begin_run(self, box: Box, looks: Appearance, trajectory: Trajectory) -> None:
        """The box is on an object that it was not seen to move to."""
        config, trouble, exited = self._config, replace(self._sure_trouble), trajectory.has_exited
        gap = min(trajectory.unsure_time, config.fade_time) / config.brief_time
        offset = 0.0 if looks.alone else min(trajectory.course.offset(box), _FURTHEST)
        trouble.gap, trouble.leap = max(trouble.gap, math.log1p(gap)), max(trouble.leap, math.log1p(offset))
        new_scene = trajectory.cut and looks.scene > config.new_scene
        far = (trajectory.strays(box) and not looks.alone) or new_scene or exited
        depth = exited * (box.margin(trajectory.bounds) - box.size)
        unreachable = depth > config.entry_speed * min(trajectory.bounds) * trajectory.unsure_time
        self._run = _Run(
            found=True, far=far, cut=trajectory.cut, exited=exited, inland=depth > 0, unreachable=unreachable
        )
        self._trouble, self._weak = trouble, 0.0

    def see(self, seconds: float, found: Measurement, looks: Appearance, trajectory: Trajectory) -> Cues:
        """Takes a step's measurement, before the trajectory does."""
        config, firm = self._config, found.quality >= self._config.firm_score
        if self._left and trajectory.unsure_time <= config.brief_time and not trajectory.strays(found.box):
            # One corrupt frame can throw the box off, and what it landed on says nothing of the target.
            self._run, self._trouble, self._left = self._left, replace(self._sure_trouble), None
        elif trajectory.leaps(found.box) or (firm and self._weak > config.brief_time):
            self._left = self._run if trajectory.was_sure else self._left
            self.begin_run(found.box, looks, trajectory)
        self._weak = 0.0 if firm else self._weak + seconds
        self._average(
            seconds, found.quality, looks, math.hypot(*trajectory.filter.velocity) / trajectory.filter.size
        )
        run, usual, trouble = self._run, self._usual, self._trouble
        dip = max(1 - found.quality / usual.score, 0.0)
        run.dip = max(run.dip * math.exp(-seconds / config.probation_time), dip)
        trouble.crossing = max(trouble.crossing, math.sqrt(dip * looks.rival))
        trouble.crowd = max(trouble.crowd, looks.rival > 0)
        trouble.exit = max(trouble.exit, run.exited and looks.stranger > 0)
        run.stranger = max(self._suspicion(), run.stranger * math.exp(-seconds / config.fade_time))
        slower = 0.0 if looks.alone else max(usual.pace - run.pace, 0.0)
        return Cues(
            first_score=run.score * (1.0 if run.first_share is None else run.first_share),
            shortfall=max(usual.score - run.score, 0.0),
            colour=run.first_colour,
            gap=trouble.gap,
            leap=trouble.leap,
            stranger=run.stranger,
            exit=trouble.exit,
            crossing=trouble.crossing,
            stop=slower * max(run.dip, min(trouble.gap, 1)),
            score=run.score,
            crowd=trouble.crowd,
        )

    def is_sure(self, score: float, unsure_time: float, confirmations: int) -> bool:
        """Whether to learn from the step just seen. `confirmations` are the guide's, or -1 after a denial.

        Whatever is learned will score well from then on, so a find must first score much as the target did.
        """
        config, run, usual = self._config, self._run, self._usual
        if score < config.sure_score or run.stranger > config.stranger:
            return False
        if run.found and (run.seconds < config.brief_time or confirmations < 0):
            return False
        if confirmations > run.far and not (run.far and run.cut):  # another scene may have a twin
            return True
        same_colours = run.colour - usual.colour < config.colour_jump
        if not run.far:
            return same_colours or unsure_time > config.probation_time
        as_good = usual.score - run.slow_score < config.found_shortfall
        return same_colours and as_good and self.is_like_first and run.seconds >= config.probation_time

    def confirm(self, seconds: float) -> None:
        """The step just seen was sure. Nothing else changes what is usual, or lets trouble fade."""
        config, run, usual = self._config, self._run, self._usual
        kept = math.exp(-seconds / config.fade_time)
        gap, leap, exit, crossing, crowd = vars(self._trouble).values()
        # How well a find goes on to score says least of whether it is the one that left.
        faded = kept * gap, kept * leap, kept**0.25 * exit, kept * crossing, kept * crowd
        self._trouble, self._sure_trouble = _Trouble(*faded), _Trouble(*faded)
        run.found = run.far = run.exited = run.inland = False
        self._left = None
        usual.steps += 1
        share = _share(seconds, config.usual_time, usual.steps)
        usual.score += share * (run.score - usual.score)
        usual.colour += share * (run.colour - usual.colour)
        usual.pace += share * (run.pace - usual.pace)

    def _average(self, seconds: float, score: float, looks: Appearance, speed: float) -> None:
        config, run = self._config, self._run
        run.steps, run.seconds = run.steps + 1, run.seconds + seconds
        quick, slow = (
            _share(seconds, time, run.steps) for time in (config.brief_time, config.usual_time / 2)
        )
        if looks.first_score is not None:
            share = min(looks.first_score / max(run.score or score, config.firm_score), 1.2)
            run.first_share = share if run.first_share is None else (run.first_share + share) / 2
        run.score += quick * (score - run.score)
        run.slow_score += slow * (score - run.slow_score)
        run.colour += quick * (looks.colour - run.colour)
        run.first_colour += quick * (looks.first_colour - run.first_colour)
        run.resemblance += slow * (looks.stranger - run.resemblance)
        run.pace += quick * (math.log1p(2 * speed) - run.pace)

    def _suspicion(self) -> float:
        """Resembling a look-alike counts for more if a find does not come and move as the target would."""
        run = self._run
        settled = run.found and run.seconds > self._config.brief_time
        unlike = max(abs(self._usual.pace - run.pace) - 1.5, 0.0) * settled
        suspicion = run.resemblance * (1 + 0.3 * run.far + 2 * (run.inland + unlike))
        return 1.0 if run.unreachable else min(suspicion, 1.0)


def _share(seconds: float, time: float, count: int) -> float:
    """The weight of a new value in a mean over `time` seconds, of which it is the `count`-th."""
    return max(-math.expm1(-seconds / time), 1 / count)
