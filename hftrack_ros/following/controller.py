"""The control law of follow_node: turn towards a target, keep a distance, and stop when in doubt."""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from hftrack_ros.core.config import Strict
from hftrack_ros.events.types import MILLISECOND, SECOND
from hftrack_ros.following.attitude import BODY_FROM_OPTICAL, Attitude
from hftrack_ros.following.delay import Delay
from hftrack_ros.following.guidance import OLDEST, Guidance, Sighting, Source
from hftrack_ros.following.line_of_sight import HORIZON, LineOfSight
from hftrack_ros.tracking.target import State

_PROMPT = 0.08  # seconds of delay that dead reckoning bears at full gain
_HALF_FRAME = 16 * MILLISECOND
_PATIENCE = 0.5  # seconds of commanded motion, within which the picture must change
_LEAST_RATE, _LEAST_SPEED = 0.02, 0.05  # rad/s and m/s; a slower motion might not show in that time
_NOT_A_NUMBER = "an estimate is NaN"
_UNSEEN = "there is no new measurement"
_UNSHOWN = (
    "the picture has not changed while the robot was told to move: "
    "the camera is frozen, or the commands are not carried out"
)


class FollowOptions(Strict):
    """They may change while the node runs."""

    target_id: int = Field(0, ge=0, le=2**31 - 1, description="The target to follow; 0 for the first.")
    gain: float = Field(8.0, ge=0.0, le=100.0, description="rad/s for each radian off the optical axis.")
    feed_forward: float = Field(
        1.0, ge=0.0, le=1.0, description="The share of the line of sight's rate that is added."
    )
    max_yaw_rate: float = Field(1.0, ge=0.0, le=20.0, description="The limit of angular.z, in rad/s.")
    max_pitch_rate: float = Field(
        1.0, ge=0.0, le=20.0, description="The limit of angular.y, in rad/s; 0 if the camera cannot tilt."
    )
    response_time: float = Field(
        0.04,
        ge=0.001,
        le=2.0,
        description="The time constant with which the camera takes up a rate. Used without an IMU.",
    )
    coast: float = Field(
        0.5, ge=0.0, le=2.0, description="Seconds for which it turns on at a lost target's last rate."
    )
    timeout: float = Field(
        0.3, ge=0.02, le=5.0, description="Seconds without a new measurement after which it stops."
    )
    distance: float = Field(
        0.0, ge=0.0, le=1000.0, description="The range to keep, in metres; 0 never drives."
    )
    distance_gain: float = Field(0.8, ge=0.0, le=20.0, description="m/s for each metre past that range.")
    max_speed: float = Field(0.5, ge=0.0, le=50.0, description="The limit of linear.x, in m/s.")
    max_reverse_speed: float = Field(
        0.0, ge=0.0, le=50.0, description="The same backwards, where the camera does not look."
    )


class Command(NamedTuple):
    """In a body frame: x forward, y left, z up. `reason` says why all or a part of it is zero."""

    speed: float = 0.0
    pitch_rate: float = 0.0
    yaw_rate: float = 0.0
    reason: str = ""


class Controller:
    """It moves only on fresh evidence: a new measurement, in a picture that shows the moves which it made.

    `now` is in seconds on a steady clock, so that it stops whatever the stamps do.
    """

    def __init__(self, options: FollowOptions | None = None) -> None:
        self.options = options or FollowOptions()
        self.picture_repeats = False  # as the tracker last said
        self._reckoning = DeadReckoning()
        self._guidance: Guidance | None = None
        self._heard = self._seen = self._commanded = -math.inf
        self._measured = 0, 0  # the target's id, and its newest measurement's stamp
        self._unshown = 0.0  # seconds of motion that were commanded since the picture last changed
        self._last = Command()
        self._coast = np.zeros(3)

    def hear(self, guidance: Guidance, now: float) -> None:
        self._guidance, self._heard = guidance, now

    def try_again(self) -> None:
        """Earlier commands may have reached no one, so the picture need not have shown them."""
        self._unshown = 0.0

    def command(self, now: float) -> Command:
        if not self.picture_repeats:
            self._unshown = 0.0
        elif any(self._last[:3]):
            self._unshown += now - self._commanded
        command = self._decide(now)
        if not math.isfinite(sum(command[:3])):
            command = Command(reason=_NOT_A_NUMBER)
        elif self._unshown > _PATIENCE and (any(command[:3]) or not command.reason):
            command = Command(reason=_UNSHOWN)
        elif self.picture_repeats and _is_slight(command):
            command = Command(reason=command.reason)  # the scene is still, and the aim is good
        self._last, self._commanded = command, now
        return command

    def _decide(self, now: float) -> Command:
        guidance, options = self._guidance, self.options
        if guidance is None or now - self._heard > options.timeout:
            return Command(reason="no estimates arrive")
        self._reckoning.advance(guidance, self._last, options.response_time)
        target = next((each for each in guidance.targets if options.target_id in (0, each.id)), None)
        if target is None:
            return Command(reason=f"there is no target {options.target_id or 'set'}")
        if target.stale:
            self.try_again()
            return Command(reason="the tracker's input has stopped")
        fault = _unusable(target)
        if not fault:
            self._note(target, guidance, now)
        quiet = now - self._seen if self._measured[0] == target.id else math.inf
        if not fault and quiet <= options.timeout:
            return self._steer(target, guidance.source)
        if target.state == State.TRACKING:
            return Command(reason=fault or "no new measurement within `timeout`")
        reason = f"target {target.id} is {target.state}"
        if quiet < options.coast:
            return self._limited(self._coast, 0.0, f"coasting: {reason}")
        return Command(reason=reason if target.state == State.LOST else f"{reason}, and {fault or _UNSEEN}")

    def _note(self, target: Sighting, guidance: Guidance, now: float) -> None:
        """Takes in the measurement behind an estimate, if it is a new one."""
        assert target.measured_bearing is not None
        measured, (id, before) = guidance.stamp - round(target.age * SECOND), self._measured
        if id != target.id:
            self.try_again()
        if id != target.id or not -HORIZON < measured - before < MILLISECOND:
            going_on = id == target.id and now - self._seen < HORIZON / SECOND
            leapt = guidance.source != Source.UNKNOWN and target.rate is None
            self._reckoning.correct(measured, target.measured_bearing, going_on and not leapt)
            self._measured, self._seen = (target.id, measured), now

    def _steer(self, target: Sighting, source: Source) -> Command:
        assert target.bearing is not None and target.measured_bearing is not None
        bearing, rate, caution = target.bearing, target.rate, 1.0
        if source != Source.IMU or rate is None:
            bearing, rate, caution = self._reckoning.predict(target.measured_bearing)
        self._coast = self.options.feed_forward * caution * (BODY_FROM_OPTICAL @ rate)
        turn = self._coast + self.options.gain * caution * _error(bearing)
        return self._limited(turn, *self._speed(target, bearing.item(2)))

    def _speed(self, target: Sighting, ahead: float) -> tuple[float, str]:
        """It drives only at a sure target, and less the further that is off the axis."""
        options = self.options
        if not options.distance:
            return 0.0, ""
        if target.range is None or not 0 < target.range < math.inf:
            return 0.0, "not driving: no range; the tracker needs depth, or the parameter target_height"
        if target.state != State.TRACKING:
            return 0.0, f"not driving: target {target.id} is uncertain"
        speed = options.distance_gain * (target.range - options.distance)
        return min(max(speed, -options.max_reverse_speed), options.max_speed) * max(ahead, 0.0), ""

    def _limited(self, rate: np.ndarray, speed: float, reason: str) -> Command:
        pitch, yaw = self.options.max_pitch_rate, self.options.max_yaw_rate
        pitch, yaw = rate[1:].clip((-pitch, -yaw), (pitch, yaw)).tolist()
        return Command(speed, pitch, yaw, reason)


def _is_slight(command: Command) -> bool:
    return (
        abs(command.speed) < _LEAST_SPEED and math.hypot(command.pitch_rate, command.yaw_rate) < _LEAST_RATE
    )


def _unusable(target: Sighting) -> str:
    """Why an estimate is nothing to steer by; empty if it is."""
    if target.state == State.LOST or target.bearing is None or target.measured_bearing is None:
        return "no bearing: the tracker needs camera_info, or the parameter field_of_view"
    rays = target.bearing + target.measured_bearing + (0.0 if target.rate is None else target.rate)
    if not math.isfinite(target.age + target.confidence + rays.sum()):
        return _NOT_A_NUMBER
    return f"the last measurement is over {OLDEST:g} s old" if target.age > OLDEST else ""


def _error(bearing: np.ndarray) -> np.ndarray:
    """The roll, pitch and yaw that would put a bearing on the optical axis."""
    x, y, z = bearing.tolist()
    return np.array((0.0, math.atan2(y, math.hypot(x, z)), -math.atan2(x, z)))


class DeadReckoning:
    """The line of sight without an IMU, taking the camera to turn as it was told to (a Smith predictor).

    The rotation that the images show would not do: it is late, is missing against a blank sky, and holds the
    flow of a camera that travels. It serves only to time the commands.
    """

    def __init__(self) -> None:
        self._attitude, self._delay = Attitude(HORIZON), Delay()
        self._rate = np.zeros(3)
        self._stamp = self._compared = 0
        self._sight: LineOfSight | None = None
        self._caution = 1.0

    def advance(self, guidance: Guidance, command: Command, response_time: float) -> None:
        """Bring the camera to the guidance's stamp, under the command that held until then."""
        then, self._stamp = self._stamp, guidance.stamp
        if not 0 <= (seconds := (self._stamp - then) / SECOND) < HORIZON / SECOND:
            self._sight, self._rate = None, np.zeros(3)
        elif seconds:
            wanted = (0.0, command.pitch_rate, command.yaw_rate) @ BODY_FROM_OPTICAL
            change = (wanted - self._rate) * -math.expm1(-seconds / response_time)
            self._attitude.add(then, self._stamp, wanted * seconds - change * response_time)
            self._rate = self._rate + change
        when, seen = guidance.camera_stamp, guidance.camera_rate
        if guidance.source == Source.IMAGES and abs(when - self._compared) > MILLISECOND:
            self._compared = when
            told = self._attitude.rate(when - _HALF_FRAME, when + _HALF_FRAME)
            if told is not None and math.isfinite(seen.sum()) and self._delay.add(when, seen, told):
                self._sight = None

    def correct(self, stamp: int, ray: np.ndarray, going_on: bool) -> None:
        stamp, sight = stamp - self._delay.nanoseconds, self._sight
        caution = math.sqrt(_PROMPT / max((self._stamp - stamp) / SECOND, _PROMPT))
        self._caution += (caution - self._caution) * (0.2 if going_on else 1.0)
        turn = self._attitude.turn(sight.stamp, stamp) if sight and going_on and stamp > sight.stamp else None
        if sight is None or turn is None:
            self._sight = LineOfSight.start(stamp, ray)
        else:
            self._sight = sight.correct(stamp, ray, turn, self._caution**3 / 2)

    def predict(self, measured: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The bearing and its rate now, and the share of the gains that the delay allows."""
        turn = self._attitude.turn(self._sight.stamp, self._stamp) if self._sight else None
        if self._sight is None or turn is None:
            return measured, np.zeros(3), self._caution
        return *self._sight.predict(self._stamp, turn), self._caution
