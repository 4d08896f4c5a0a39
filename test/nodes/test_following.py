"""follow_node with the tracker, over DDS."""

import itertools
import signal
import time

import numpy as np
from rig import ALWAYS_TRACKING, calibration

# isort: split
from geometry_msgs.msg import Twist, TwistStamped, Vector3
from hftrack_ros.msg import Estimate, EstimateArray
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from hftrack_ros.bench.gimbal import VIEW, Gimbal, Link, steady_clip
from hftrack_ros.bench.gimbal_node import GimbalNode
from hftrack_ros.nodes.messages import nanoseconds, time_message
from hftrack_ros.recordings.images import encode_image


def test_with_no_parameters_the_nodes_keep_a_moving_target_in_the_middle(rig):
    gimbal = Gimbal(steady_clip(frames=45, speed=6))  # it would leave a camera that stood still
    rig.start("follow_node")
    rig.start("tracker_node", {"initial_box": gimbal.box()})
    node = GimbalNode(gimbal, Link(), rig.watched, rig.namespace, lockstep=True)
    rig.callback(node.destroy_node)
    errors = node.fly()
    assert np.median(errors) < 25 and errors.max() < VIEW[1] / 2


def test_it_says_why_it_stands_sends_what_the_base_takes_and_stops_for_a_killed_tracker(rig, scene, frames):
    rig.start("follow_node", {"rate": 50})
    rig.wait(lambda: "standing still" in rig.log and "no publisher" in rig.log)
    tracker = rig.tracker(initial_box=[40, 120, 30, 24], estimate_rate=50, **ALWAYS_TRACKING)
    rig.wait(lambda: "standing still: no bearing" in rig.log, lambda: rig.send(frames[0]))

    commands = rig.listen(TwistStamped, "cmd_vel")
    rig.publisher(CameraInfo, "camera_info").publish(calibration(scene))
    swaying = itertools.cycle([frames[0], np.roll(frames[0], 2, axis=0)])  # one picture would be frozen
    rig.wait(lambda: commands and commands[-1].twist.angular.z > 0, lambda: rig.send(next(swaying)))
    for _ in range(2):  # hand-written publishers set no stamp
        rig.wait(lambda: commands[-1].twist == Twist())
        rig.wait(
            lambda: commands[-1].twist.angular.z > 0,
            lambda: rig.camera.publish(encode_image(next(swaying), 0)),
        )
    assert commands[-1].header.frame_id == "base_link" and commands[-1].twist.linear.x == 0

    rig.watched.remove(tracker)
    tracker.kill()
    killed = time.time()

    def after(seconds):
        return [each.twist for each in commands if nanoseconds(each.header.stamp) > 1e9 * (killed + seconds)]

    rig.wait(lambda: len(after(0.5)) > 3)
    assert all(each == Twist() for each in after(0.5))


def test_its_last_command_is_zero_when_its_terminal_hangs_up(rig):
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    follower = rig.start("follow_node", {"rate": 20, "timeout": 5, "command_type": "twist"}, ends=True)
    signal.signal(signal.SIGHUP, inherited)
    commands, tracker = rig.listen(Twist, "cmd_vel"), rig.publisher(EstimateArray, "tracker/estimates")
    ray = Vector3(x=0.6, z=0.8)
    target = Estimate(id=1, state="tracking", bearing=ray, measured_bearing=ray, bearing_valid=True)

    def send():
        tracker.publish(EstimateArray(header=Header(stamp=time_message(time.time_ns())), estimates=[target]))

    rig.wait(lambda: commands and commands[-1].angular.z < 0, send)
    follower.send_signal(signal.SIGHUP)
    rig.wait(lambda: follower.poll() is not None, send)
    assert follower.returncode == 0
    rig.wait(lambda: commands[-1] == Twist())
