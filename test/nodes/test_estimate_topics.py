"""Estimates, the IMU, depth and the pose."""

import math
import time
from array import array

import numpy as np
import pytest
from rig import ALWAYS_TRACKING, PERIOD, box_of

# isort: split
from geometry_msgs.msg import PoseStamped, Quaternion, Vector3
from hftrack_ros.msg import EstimateArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image, Imu
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from hftrack_ros.nodes.messages import nanoseconds, time_message

BOX = [140.0, 70.0, 40.0, 40.0]  # in the middle of the image


def change(rig, **values):
    parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
    results = rig.call(SetParameters, "tracker/set_parameters", parameters=parameters).results
    assert all(each.successful for each in results)


def latest(heard):
    """The first target of the newest message, if any."""
    return heard[-1].estimates[0] if heard and heard[-1].estimates else None


def test_estimates_come_between_frames_and_a_bad_sensor_costs_only_what_depends_on_it(rig, frames):
    rig.start("overlay_node")
    rig.tracker(initial_box=BOX, field_of_view=90, estimate_rate=50, tracking_confidence=0, **ALWAYS_TRACKING)
    heard, poses = rig.listen(EstimateArray, "tracker/estimates", 5), rig.listen(PoseStamped, "tracker/pose")
    balls = rig.listen(Marker, "overlay/position")
    (target,) = rig.show(frames[0]).targets

    # The stamps are years from the node's clock, as in a bag.
    rig.wait(lambda: len(heard) > 3)
    stamps = [nanoseconds(each.header.stamp) - rig.stamp for each in heard]
    assert 0 < stamps[0] < stamps[1] < stamps[2] < 200 * 10**9 and heard[0].header.frame_id == "optical"
    first, last = heard[0].estimates[0], latest(heard)
    assert (last.id, box_of(last)) == (1, box_of(target)) and last.state != "lost"
    assert last.age == pytest.approx(stamps[-1] / 1e9) and last.covariance[0] > first.covariance[0] > 0
    assert last.bearing_valid and last.bearing.z == pytest.approx(1)
    assert not (last.rate_valid or last.range_valid or poses)

    imu, depth = rig.publisher(Imu, "imu"), rig.publisher(Image, "depth")

    began = time.time_ns()

    def sense(rate, metres, late=0):
        """Send a frame of now, and sensors that reach well past it so that no load makes them late."""
        rig.stamp = time.time_ns() - PERIOD
        for ahead in range(0, 4 * 10**8, 2 * 10**7):
            if rig.stamp + ahead > sense.until:
                sense.until = rig.stamp + ahead
                header = Header(stamp=time_message(sense.until - late))
                imu.publish(
                    Imu(header=header, orientation=Quaternion(w=rate), angular_velocity=Vector3(z=rate))
                )
        data = array("B", np.full((90, 160), metres, "f4").tobytes())
        header = Header(stamp=time_message(rig.stamp - late))
        depth.publish(Image(header=header, height=90, width=160, step=640, encoding="32FC1", data=data))
        image = np.roll(frames[0], round(16 * (rig.stamp - began) / 1e9), axis=1)  # 0.1 rad/s
        image[60:120, 130:190] = frames[0][60:120, 130:190]
        rig.send(image)

    def until(condition, *sensed):
        return rig.wait(lambda: condition(heard[-1], latest(heard)) and heard[-1], lambda: sense(*sensed))

    # The target stays in the middle of a camera that turns left, so it moves left as fast.
    sense.until = 0
    message = until(lambda _, each: each.range_valid and abs(each.line_of_sight_rate.y + 0.1) < 0.01, 0.1, 4)
    assert message.rotation_source == "imu" and message.camera_rate.y == pytest.approx(-0.1)
    assert message.estimates[0].range == pytest.approx(4, rel=0.01)
    rig.wait(lambda: poses and balls, lambda: sense(0.1, 4))
    assert poses[-1].header.frame_id == "optical" and poses[-1].pose.orientation.w == 1
    assert poses[-1].pose.position.z == balls[-1].pose.position.z == pytest.approx(4)

    for sensed in (math.nan, math.nan), (0.1, 4, 5 * 10**9):
        rig.wait(lambda: time.time_ns() > sense.until)
        heard[:-1] = []
        message = until(lambda all, each: all.rotation_source != "imu" and not each.range_valid, *sensed)
        assert message.estimates[0].bearing_valid and message.estimates[0].state != "lost"
    rig.says("rotation", "is late", lambda: sense(*sensed))
    rig.says("range", "no depth image is stamped near", lambda: sense(*sensed))
    assert int(rig.status("rotation")["bad_imu_messages"])

    change(rig, target_height=1.0)
    each = until(lambda _, each: each.range_valid, *sensed).estimates[0]
    assert each.range == pytest.approx(160 / each.h, rel=0.05)

    change(rig, image_timeout=0.05)
    rig.wait(lambda: latest(heard).stale)
    last = latest(heard)
    assert last.state == "lost" and not (last.bearing_valid or last.rate_valid or last.range_valid)
