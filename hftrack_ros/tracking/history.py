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
_ENTRY = 1.0  # sizes from the border within which a find may just have come in


@dataclass
class _Run:
    """Means since the box came onto the object that it is on."""

    steps: int = 0
    seconds: float = 0.0
    score: float = 0.0
    slow_score: float = 0.0
    colour: float = 0.0
    first_colour: float = 0.0
    stranger: float = 0.0
    pace: float = 0.0  # a logarithm of the speed against the scene
    first_share: float | None = None  # the first template's score over that of both, once it has been tried
    found: bool = False  # the run began after a gap or a leap, and has not been sure since
    far: bool = False  # it began away from the target's course, or in another scene
    other: bool = False
    inland: bool = False  # it began far from the border, after the target had left by it


@dataclass
class _Trouble:
    """What fades only while the box is sure."""

    gap: float = 0.0
    leap: float = 0.0
    scene: float = 0.0
    exit: float = 0.0
    stranger: float = 0.0
    crossing: float = 0.0
    crowd: float = 0.0


class History:
    """When the box leaves for another object, all that was noted since the last sure step is forgotten."""

    def __init__(self, config: TrustConfig) -> None:
        self._config = config
        self._run, self._trouble = _Run(first_share=1.0, seconds=1.0), _Trouble()
        self._usual, self._sure_trouble = _Run(steps=2, score=_USUAL_SCORE), _Trouble()
        self._weak = 0.0  # seconds since the last firm measurement
        self._dip = self._stranger = 0.0

    @property
    def usual_score(self) -> float:
        return self._usual.score

    @property
    def steadiness(self) -> float:
        """From 0 to 1: how good and how unbroken the run is."""
        return self._run.slow_score * math.exp(
            -self._trouble.gap - self._trouble.leap - self._weak / self._config.brief_time
        )

    @property
    def wants_first_template(self) -> bool:
        """Whether the box has come onto an object that the first template has not been tried on."""
        return self._run.first_share is None

    def miss(self, seconds: float) -> None:
        self._weak += seconds

    def begin_run(self, box: Box, looks: Appearance, trajectory: Trajectory) -> None:
        """The box is on an object that it was not seen to move to."""
        config, trouble, scene = self._config, replace(self._sure_trouble), looks.scene * trajectory.cut
        offset = 0.0 if looks.alone else min(trajectory.course.offset(box), 10.0)
        trouble.gap = max(
            trouble.gap, math.log1p(min(trajectory.unsure_time, config.fade_time) / config.brief_time)
        )
        trouble.leap = max(trouble.leap, math.log1p(offset))
        trouble.scene = max(trouble.scene, scene)
        trouble.exit = max(trouble.exit, trajectory.has_exited)
        far = (trajectory.strays(box) and not looks.alone) or scene > config.new_scene
        inland = trajectory.has_exited and box.margin(trajectory.bounds) > _ENTRY * box.size
        self._run, self._trouble, self._weak = _Run(found=True, far=far, inland=inland), trouble, 0.0
        self._dip = 0.0

    def see(self, seconds: float, found: Measurement, looks: Appearance, trajectory: Trajectory) -> Cues:
        """Takes a step's measurement, before the trajectory does."""
        config, score = self._config, found.quality
        firm = score >= config.firm_score
        if trajectory.leaps(found.box) or (firm and self._weak > config.brief_time):
            self.begin_run(found.box, looks, trajectory)
        self._weak = 0.0 if firm else self._weak + seconds
        run, usual, trouble = self._run, self._usual, self._trouble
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
        run.stranger += slow * (looks.stranger - run.stranger)
        speed = math.hypot(*trajectory.filter.velocity) / trajectory.filter.size
        run.pace += quick * (math.log1p(2 * speed) - run.pace)
        dip = max(1 - score / usual.score, 0.0)
        self._dip = max(self._dip * math.exp(-seconds / 0.8), dip)
        trouble.crossing = max(trouble.crossing, math.sqrt(dip * looks.rival))
        trouble.crowd = max(trouble.crowd, looks.rival > 0)
        unlike = 0.0 if looks.alone else max(abs(usual.pace - run.pace) - 1, 0.0)
        self._stranger = min(run.stranger * (1 + 2 * unlike * run.found), 1.0)
        run.other = run.other or (
            run.found and run.seconds > config.brief_time and self._stranger > config.twin
        )
        return Cues(
            score=run.score,
            first_score=run.score * (1.0 if run.first_share is None else run.first_share),
            shortfall=max(usual.score - run.score, 0.0),
            colour=max(run.colour - usual.colour, 0.0),
            first_colour=run.first_colour,
            gap=trouble.gap,
            leap=trouble.leap,
            scene=trouble.scene,
            stranger=max(self._stranger, run.other, run.inland, trouble.stranger),
            exit=trouble.exit,
            crossing=trouble.crossing,
            stop=0.0
            if looks.alone
            else max(usual.pace - run.pace, 0.0) * max(self._dip, min(trouble.gap, 1)),
            resized=0.0 if looks.alone else min(abs(math.log(found.box.size / trajectory.course.size)), 1.0),
            age=-math.expm1(-run.seconds / config.brief_time),
            crowd=trouble.crowd,
            dip=self._dip,
        )

    def is_sure(self, score: float, unsure_time: float, confirmations: int) -> bool:
        """Whether to learn from the step just seen. The guide may have confirmed its object.

        Whatever is learned will score well from then on, so a find must first score much as the target did.
        """
        config, run, usual = self._config, self._run, self._usual
        if score < config.sure_score or max(self._stranger, run.other, run.inland) > config.twin:
            return False
        if confirmations > run.far:
            return True
        if run.found and (run.seconds < config.brief_time or confirmations < 0):
            return False
        if run.far:
            if run.score * (run.first_share or 0) < config.first_floor:
                return False
            return (
                run.seconds >= config.probation_time and usual.score - run.slow_score < config.found_shortfall
            )
        return run.colour - usual.colour < config.colour_jump or unsure_time > config.probation_time

    def confirm(self, seconds: float) -> None:
        """The step just seen was sure. Nothing else changes what is usual, or lets trouble fade."""
        config, run, usual = self._config, self._run, self._usual
        kept = math.exp(-seconds / config.fade_time)
        self._trouble.stranger = max(self._trouble.stranger, self._stranger)
        self._trouble = _Trouble(*(kept * each for each in vars(self._trouble).values()))
        self._sure_trouble, run.found, run.far = replace(self._trouble), False, False
        usual.steps += 1
        share = _share(seconds, config.usual_time, usual.steps)
        usual.score += share * (run.score - usual.score)
        usual.colour += share * (run.colour - usual.colour)
        usual.pace += share * (run.pace - usual.pace)


def _share(seconds: float, time: float, count: int) -> float:
    """The weight of a new value in a mean over `time` seconds, of which it is the `count`-th."""
    return max(-math.expm1(-seconds / time), 1 / count)
