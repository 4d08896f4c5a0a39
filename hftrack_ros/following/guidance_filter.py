"""Joins boxes, the lens and the camera's rotation into what a controller is told."""

import math
from typing import NamedTuple

import numpy as np

from hftrack_ros.core.camera import Lens
from hftrack_ros.events.types import MILLISECOND, SECOND
from hftrack_ros.following.attitude import Attitude, Imu, pixel_motion, rotation_vector, turned_by
from hftrack_ros.following.delay import Delay
from hftrack_ros.following.guidance import Guidance, Sighting, Source, is_evidence
from hftrack_ros.following.imu_check import ImuCheck
from hftrack_ros.following.line_of_sight import HORIZON, LineOfSight
from hftrack_ros.pipeline.step import Estimates, Step
from hftrack_ros.tracking.sources.events.estimate import Estimate
from hftrack_ros.tracking.target import State, Target

_RATE_SPAN = 20 * MILLISECOND
_GYRO_BIAS = 0.08  # rad/s that an uncalibrated gyro may read at rest


class _Measured(NamedTuple):
    """The last evidence of a target."""

    stamp: int
    ray: np.ndarray | None = None
    sight: LineOfSight | None = None
    has_rate: bool = False  # the camera's turn since the measurement before is known


class _Frame(NamedTuple):
    """All that the tracking thread hands to the estimating one."""

    stamp: int
    lens: Lens | None
    targets: dict[int, Target]
    measured: dict[int, _Measured]
    ranges: dict[int, float]
    camera: tuple[np.ndarray, int] | None  # the rate in the images, and its stamp


class GuidanceFilter:
    """One thread calls `see` and `camera_motion`; another may call `guidance`."""

    def __init__(self, imu: Imu) -> None:
        self.imu, self.delay, self.imu_check = imu, Delay(), ImuCheck()
        self._images = Attitude(HORIZON)
        self._frame = self._used = _Frame(0, None, {}, {}, {}, None)
        self._by_events: dict[int, _Measured] = {}
        self._repeats = 0
        self._estimated = 0  # the stamp of the last estimate since the last frame

    @property
    def has_imu(self) -> bool:
        """Whether the IMU's samples reach to the last frame, and to the last estimate since."""
        stamp = max(self._frame.stamp, self._estimated)
        return self.imu.turn(stamp, stamp) is not None

    def mount_imu(self, mounting: np.ndarray) -> None:
        """What was learned under another mounting is forgotten."""
        if not np.array_equal(mounting, self.imu.mounting):
            self.imu.mount(mounting)
            self.delay, self.imu_check = Delay(), ImuCheck()

    def camera_motion(self, start: int, end: int, size: tuple[int, int]) -> np.ndarray | None:
        """The pipeline's hook: how the IMU says that the pixels have moved."""
        lens = self._frame.lens
        if lens is None or (turn := self._imu_turn(start, end)) is None:
            return None
        if self._repeats and math.hypot(*rotation_vector(turn)) < _GYRO_BIAS * (end - start) / SECOND:
            return None  # or a camera at rest would be called frozen
        return pixel_motion(turn, lens)

    def see(self, step: Step, lens: Lens | None, ranges: dict[int, float], repeats: int = 0) -> None:
        """Takes a frame's results. `repeats` counts the frames in a row that have looked the same."""
        stamp, before = step.frame.stamp, self._frame.measured if step.index else {}
        agreed, changing = self.imu_check.agrees, not (repeats or self._repeats)
        camera = self._measure_turn(step, lens, changing) if lens else None
        misled = agreed and not self.imu_check.agrees  # the lines of sight hold the wrong IMU's turns
        self._repeats, self._estimated, measured = repeats, 0, {}
        for each in step.targets:
            last = before.get(each.id) or _Measured(stamp)
            if is_evidence(each):
                going_on = not (each.leapt or misled)
                ray = lens.bearing_of(each.box) if lens else None
                last = self._corrected(last if going_on else None, stamp, ray)
            measured[each.id] = last
        self._frame = _Frame(stamp, lens, {each.id: each for each in step.targets}, measured, ranges, camera)

    def guidance(self, estimates: Estimates) -> Guidance:
        """The targets as directions, at the same stamp. A new one is left out until a frame has had it."""
        frame, stamp = self._frame, estimates.stamp
        self._estimated = stamp
        if frame is not self._used:  # start again from the frame, and let events bring that forward
            self._used, self._by_events = frame, {}
        rate = self.imu.rate(stamp - _RATE_SPAN, stamp) if self.imu_check.agrees else None
        known = (each for each in estimates.targets if each.id in frame.targets)
        targets = [self._sighting(each, estimates, frame, rate is not None) for each in known]
        if rate is not None:
            return Guidance(stamp, targets, Source.IMU, rate, stamp - _RATE_SPAN // 2)
        if frame.camera:
            return Guidance(stamp, targets, Source.IMAGES, *frame.camera)
        return Guidance(stamp, targets, camera_stamp=stamp)

    def _sighting(self, each: Estimate, estimates: Estimates, frame: _Frame, by_imu: bool) -> Sighting:
        """The state is that of the frame which the other topics have, so that they all agree."""
        stamp, late = estimates.stamp, self.delay.nanoseconds if by_imu else 0
        target, lens = frame.targets[each.id], frame.lens
        state, confidence = target.state, target.confidence
        last = self._by_events.get(each.id) or frame.measured[each.id]
        ray = lens.bearing_of(each.box) if lens and state != State.LOST else None
        if each.measured and is_evidence(target) and (until := estimates.events_until or stamp) > last.stamp:
            sight = self._corrected(last, stamp, ray) if by_imu else last  # nothing else knows the turn yet
            last = self._by_events[each.id] = _Measured(until, ray, sight.sight, sight.has_rate)
        age = max(stamp + late - last.stamp, 0) / SECOND
        if ray is None:
            return Sighting(each.id, state, age, confidence=confidence)
        bearing, rate = ray, None
        if last.sight:
            turn = (self.imu if by_imu else self._images).turn(last.sight.stamp - late, stamp)
            if turn is not None:
                predicted, rate = last.sight.predict(stamp + late, turn)
                bearing, rate = predicted if by_imu else ray, rate if last.has_rate else None
        seen = ray if last.ray is None else last.ray
        return Sighting(
            each.id, state, age, bearing, seen, rate, frame.ranges.get(each.id), False, confidence
        )

    def _corrected(self, last: _Measured | None, stamp: int, ray: np.ndarray | None) -> _Measured:
        if ray is None:
            return _Measured(stamp)
        if last and last.sight and (turn := self._turn(last.sight.stamp, stamp)) is not None:
            return _Measured(stamp, ray, last.sight.correct(stamp, ray, turn), True)
        return _Measured(stamp, ray, LineOfSight.start(stamp, ray))

    def _turn(self, start: int, end: int) -> np.ndarray | None:
        """Between two measurements, by the IMU or else the images."""
        if not 0 < end - start <= HORIZON:
            return None
        turn = self._imu_turn(start, end)
        return self._images.turn(start, end) if turn is None and self._images.newest == end else turn

    def _imu_turn(self, start: int, end: int) -> np.ndarray | None:
        """Between the exposures of images with these stamps."""
        late = self.delay.nanoseconds
        return self.imu.turn(start - late, end - late) if self.imu_check.agrees else None

    def _measure_turn(self, step: Step, lens: Lens, changing: bool) -> tuple[np.ndarray, int] | None:
        """A picture that is not `changing` may be frozen, and so says nothing against the IMU."""
        if step.camera_motion is None:
            return None
        start, end, matrix = step.camera_motion
        if end <= start or (turned := turned_by(matrix, lens, step.frame.size)) is None:
            return None
        self._images.add(start, end, turned)
        rate, middle = turned * (SECOND / (end - start)), (start + end) // 2
        if (known := self.imu.rate(start, end)) is not None:
            self.delay.add(middle, rate, known)
        late = self.delay.nanoseconds
        if changing and (known := self.imu.rate(start - late, end - late)) is not None:
            self.imu_check.add(start, end, rate, known, lens.matrix.item(0))
        return rate, middle
