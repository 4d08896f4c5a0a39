"""From boxes and an IMU to what a controller is told."""

import numpy as np
import pytest

from hftrack_ros import Box, Estimate, State, Target
from hftrack_ros.core.camera import Lens
from hftrack_ros.events.types import Frame
from hftrack_ros.following.attitude import Imu
from hftrack_ros.following.guidance_filter import GuidanceFilter
from hftrack_ros.pipeline.step import Estimates, Step
from hftrack_ros.tracking.motion import Motion

SIZE, PERIOD = (320, 240), 40_000_000
LENS, BLACK = Lens.with_field_of_view(30, SIZE), np.zeros(SIZE[::-1], np.uint8)


def told(filter, index, x=150, state=State.TRACKING, yaw_rate=0.0, repeats=0, by_events=False, **fields):
    """The sighting after one more frame."""
    stamp, box = (index + 1) * PERIOD, Box(x, 110, 20, 20)
    filter.imu.push(stamp, None, (0, 0, yaw_rate))
    step = Step(Frame(BLACK, stamp), index, [Target(1, box, 0.6, state, **fields)], None, "", [])
    filter.see(step, LENS, {}, repeats)
    estimate = Estimate(1, box, State.UNCERTAIN, 0.0, Motion.start(stamp, *box.centre, 1, 1), by_events)
    return filter.guidance(Estimates(stamp, "", SIZE, [estimate])).targets[0]


def moving_right(frames):
    filter = GuidanceFilter(Imu())
    for index in range(frames):
        told(filter, index, 100 + 4 * index, yaw_rate=0.01)
    return filter


def test_a_likely_box_is_evidence_and_has_the_state_of_its_frame():
    for state in State.TRACKING, State.UNCERTAIN:
        sighting = told(moving_right(5), 5, 120, state, confidence=0.6)
        assert (sighting.age, sighting.state, sighting.confidence) == (0, state, 0.6)
        assert sighting.rate[1] == pytest.approx(100 / LENS.matrix[0, 0], rel=0.15)


@pytest.mark.parametrize("by_events", [False, True])
@pytest.mark.parametrize(
    "fields",
    [
        {"state": State.UNCERTAIN, "held": True},
        {"state": State.UNCERTAIN, "confidence": 0.05},
        {"state": State.UNCERTAIN, "confidence": np.nan},
        {"state": State.LOST},
    ],
)
def test_a_held_unlikely_or_lost_box_is_no_evidence(fields, by_events):
    filter = moving_right(5)
    ages = [told(filter, index, 120, by_events=by_events, **fields).age for index in range(5, 8)]
    assert ages == pytest.approx([0.04, 0.08, 0.12])


def test_a_leap_is_no_speed_but_a_fast_target_has_one():
    filter = moving_right(5)
    assert told(filter, 5, 250, leapt=True).rate is None
    assert abs(told(filter, 6, 250).rate[1]) < 0.01
    filter = GuidanceFilter(Imu())
    *_, last = (told(filter, index, 50 * index) for index in range(5))
    assert last.rate[1] == pytest.approx(50 * 25 / LENS.matrix[0, 0], rel=0.15)


@pytest.mark.parametrize(("yaw_rate", "turns"), [(0.05, False), (0.2, True)])
def test_a_gyros_bias_is_no_turn_that_a_still_picture_must_show(yaw_rate, turns):
    filter = GuidanceFilter(Imu())
    for index in range(3):
        told(filter, index, yaw_rate=yaw_rate, repeats=index)
    assert (filter.camera_motion(2 * PERIOD, 3 * PERIOD, SIZE) is not None) == turns
