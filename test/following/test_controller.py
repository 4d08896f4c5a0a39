import math

import numpy as np
import pytest

from hftrack_ros.following.controller import Command, Controller, FollowOptions
from hftrack_ros.following.guidance import Guidance, Sighting, Source
from hftrack_ros.tracking.target import State

RIGHT = np.array([math.sin(0.05), 0, math.cos(0.05)])
AHEAD = np.array([0.0, 0, 1])
TARGET = Sighting(1, State.TRACKING, 0.02, RIGHT, RIGHT, np.array([0.1, 0.2, 0]), 3.0)


def told(controller, now, *targets, source=Source.IMU):
    controller.hear(Guidance(round(now * 1e9), list(targets), source), now)
    return controller.command(now)


def test_it_feeds_the_rate_forward_within_its_limits_and_drives_only_if_asked():
    assert told(Controller(), 1, TARGET) == pytest.approx((0, -0.1, -0.6, ""))
    options = FollowOptions(max_yaw_rate=0.3, max_pitch_rate=0, distance=2.75)
    assert told(Controller(options), 1, TARGET) == pytest.approx((0.2 * RIGHT[2], 0, -0.3, ""))
    for changes in {"range": None}, {"range": math.nan}, {"range": 1.0}, {"state": State.UNCERTAIN}:
        assert told(Controller(options), 1, TARGET._replace(**changes))[:3] == (0, 0, -0.3)


def test_it_never_swaps_to_another_target():
    lost, other = Sighting(1, State.LOST), TARGET._replace(id=2)
    assert told(Controller(), 1, lost, other) == Command(reason="target 1 is lost")
    assert told(Controller(FollowOptions(target_id=2)), 1, lost, other).yaw_rate
    assert told(Controller(FollowOptions(target_id=3)), 1, lost, other) == Command(
        reason="there is no target 3"
    )


def test_it_coasts_on_a_lost_target_without_driving_and_then_stops():
    controller, lost = Controller(FollowOptions(distance=1)), Sighting(1, State.LOST)
    assert told(controller, 1, TARGET).speed
    assert told(controller, 1.45, lost)[:3] == pytest.approx((0, -0.1, -0.2))
    assert told(controller, 1.55, lost) == Command(reason="target 1 is lost")


@pytest.mark.parametrize("source", Source)
@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"stale": True, "state": State.LOST}, "has stopped"),
        ({"bearing": None}, "field_of_view"),
        ({"bearing": RIGHT * math.nan}, "NaN"),
        ({"measured_bearing": RIGHT * math.nan}, "NaN"),
        ({"rate": np.array([0, math.inf, 0])}, "NaN"),
        ({"age": math.nan}, "NaN"),
        ({"age": 5.0}, "old"),
    ],
)
def test_it_stops_at_once_on_a_bad_estimate_and_goes_on_after_it(source, changes, reason):
    controller = Controller()
    assert told(controller, 1, TARGET, source=source).yaw_rate < 0
    command = told(controller, 1.03, TARGET._replace(**changes), source=source)
    assert command[:3] == (0, 0, 0) and reason in command.reason
    assert told(controller, 1.06, TARGET, source=source).yaw_rate < 0


def test_it_stops_when_estimates_end_or_only_repeat_a_prediction():
    controller = Controller()
    assert told(controller, 1, TARGET).yaw_rate and controller.command(1.25).yaw_rate
    assert controller.command(1.35) == Command(reason="no estimates arrive")
    assert told(controller, 2, TARGET).yaw_rate and told(controller, 2.25, TARGET._replace(age=0.27)).yaw_rate
    assert told(controller, 2.35, TARGET._replace(age=0.37))[:3] == (0, 0, 0)


def test_it_steers_by_a_doubtful_target_while_that_is_measured_and_then_coasts_and_stops():
    controller, doubtful = Controller(), TARGET._replace(state=State.UNCERTAIN, confidence=0.25)
    assert told(controller, 1, TARGET) == told(controller, 2, doubtful)
    unmeasured = doubtful._replace(bearing=-RIGHT, rate=None)
    assert told(controller, 2.1, unmeasured._replace(age=0.12)).yaw_rate < 0  # on the last line of sight
    assert told(controller, 2.4, unmeasured._replace(age=0.42)).reason == "coasting: target 1 is uncertain"
    assert told(controller, 2.6, unmeasured._replace(age=0.62))[:3] == (0, 0, 0)
    assert told(controller, 4, doubtful._replace(confidence=math.nan))[:3] == (0, 0, 0)


@pytest.mark.parametrize("source", Source)
@pytest.mark.parametrize("bearing", [RIGHT, AHEAD], ids=["turning", "driving"])
def test_it_stops_when_the_picture_fails_to_show_its_commands_and_goes_on_when_that_changes(source, bearing):
    controller = Controller(FollowOptions(distance=1))
    target = Sighting(1, State.TRACKING, 0.02, bearing, bearing, np.zeros(3), 3.0)
    controller.picture_repeats = True
    commands = [told(controller, 1 + tick / 50, target, source=source) for tick in range(200)]
    assert all(any(each[:3]) for each in commands[:24])
    assert all(each[:3] == (0, 0, 0) and "frozen" in each.reason for each in commands[28:])
    centred = Sighting(1, State.TRACKING, 0.02, AHEAD, AHEAD, np.zeros(3), 1.0)
    assert "frozen" in told(controller, 4.99, centred, source=source).reason
    controller.picture_repeats = False
    assert any(told(controller, 5.02, target, source=source)[:3])


def test_a_still_picture_of_a_centred_target_is_no_fault_and_does_not_keep_it_from_starting():
    controller, target = (
        Controller(FollowOptions(distance=1)),
        Sighting(1, State.TRACKING, 0.02, AHEAD, AHEAD),
    )
    controller.picture_repeats = True
    assert all(
        told(controller, 1 + tick / 50, target._replace(range=1.01)) == Command() for tick in range(200)
    )
    assert told(controller, 5, target._replace(range=2.0)).speed
