"""Each input of the real nodes is spoiled in each way, alone and in random pairs. The robot must stop."""

import itertools
import re

import numpy as np
from robot import RATE, SIZE, WAYS, Robot

# isort: split
from geometry_msgs.msg import Quaternion, TransformStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from hftrack_ros.nodes.faults import OK
from hftrack_ros.nodes.messages import nanoseconds

# The part of the diagnostics that must warn, and a pattern of its words for each of WAYS.
# A calibration stays true when it stops, repeats or comes late.
NAMED = {
    "image": ("images", "sends nothing;frozen;blank;noise;32FC1;too few;changed size;too late"),
    "imu": ("rotation", "late|nothing;disagrees;disagrees;disagrees;unreadable;disagrees;disagrees;late"),
    "depth": ("range", "stamped|nothing;frozen;holes;noise;holes;max_depth;not registered;stamped"),
    "camera_info": ("bearing", ";;not calibrated;calibrat;not calibrated;focal length;principal point;"),
    "events": ("events", "sends nothing;frozen;no edges;no edges;left out;outside;changed size;too late"),
}
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def start(rig, inputs, **parameters):
    rig.start("follow_node", {"distance": 1.0, "rate": RATE})
    rig.start("tracker_node", {"device": "cpu", "estimate_rate": RATE, "use_sim_time": True, **parameters})
    return Robot(rig, inputs)


def cases(inputs, pairs, seed):
    """Each as the way by input."""
    alone = [
        (name, way)
        for name in inputs
        for way, words in zip(WAYS, NAMED[name][1].split(";"), strict=True)
        if words
    ]
    both = [dict(each) for each in itertools.combinations(alone, 2) if len(dict(each)) == 2]
    chosen = np.random.default_rng(seed).choice(len(both), pairs, replace=False)
    return [dict([each]) for each in alone] + [both[each] for each in chosen]


def is_named(rig, name, way, since):
    """Whether a report since then has named it. Without an IMU only the follower can tell a frozen camera."""
    part, words = NAMED[name][0], NAMED[name][1].split(";")[WAYS.index(way)]
    parts = (part, "following") if (name, way) == ("image", "frozen") else (part,)
    return any(
        each.level != OK and re.search(words, each.message)
        for report in rig.reports[since:]
        for each in report.status
        if each.name.startswith(f"{rig.namespace}/") and each.name.rpartition(" ")[2] in parts
    )


def faults_with(robot, spoiled):
    """What the nodes do wrong from the moment that these inputs are spoiled."""
    rig, drove = robot.rig, "depth" in robot.inputs
    robot.follow(lambda: robot.drives == drove and robot.estimates[-1].rotation_source == "imu")
    robot.spoiled, since = spoiled, len(rig.reports)
    blind = spoiled.keys() & {"image", "events"} or spoiled.keys() & {"camera_info"}
    # The other inputs are judged against the camera, so while that is spoiled only it must be named.
    unnamed, faults = {name: spoiled[name] for name in blind or spoiled}, set()
    for frame in range(5 * RATE):
        robot.step()
        unnamed = {name: way for name, way in unnamed.items() if not is_named(rig, name, way, since)}
        if frame == RATE:
            poses = len(robot.poses)
        if frame >= RATE and blind and robot.turns:
            faults.add("it turns")
        if frame >= RATE and (blind or "depth" in spoiled) and robot.drives:
            faults.add("it drives")
        if not blind and robot.error > SIZE[1] / 2:
            faults.add("it loses a target that it can see")
        if frame >= RATE + 4 and not unnamed:
            break
    # Here only the commands give the frozen camera away, and only the follower knows those.
    unknowable = spoiled.get("events") == "frozen" or (spoiled.get("image") == "frozen" and "imu" in spoiled)
    if (blind or "depth" in spoiled) and not unknowable and len(robot.poses) > poses:
        faults.add("the pose goes on")
    return faults | {f"{name} is not named" for name in unnamed}


def check_states_agree(robot):
    """Estimates have no frame's stamp, so each need only have a state that its target had in some frame."""
    frames = [each for each in robot.rig.results if each.targets]
    fresh = {nanoseconds(each.header.stamp): each.targets[0] for each in frames if not each.targets[0].stale}
    assert all(fresh[nanoseconds(each.header.stamp)].state == "tracking" for each in robot.poses)
    for each in robot.detections:
        if each.detections:
            assert fresh[nanoseconds(each.header.stamp)].state != "lost"
    estimated = {(each.id, each.state) for message in robot.estimates for each in message.estimates}
    assert estimated <= {(each.id, each.state) for message in frames for each in message.targets}


def check_all(robot, spoilings):
    found = {str(each): faults for each in spoilings if (faults := faults_with(robot, each))}
    assert not found, "\n".join(f"{case}: {faults}" for case, faults in found.items())
    check_states_agree(robot)


def test_with_frames(rig):
    inputs = "imu", "image", "depth", "camera_info"
    check_all(start(rig, inputs, model="wdt-small"), cases(inputs, pairs=4, seed=0))


def test_on_events_alone(rig):
    robot = start(rig, ("imu", "events", "camera_info"), events_only=True, clock="shared", window_time=0.03)
    check_all(robot, [each for each in cases(("imu", "events"), pairs=2, seed=0) if "events" in each])


def test_an_imus_mounting_comes_from_tf_static_and_a_still_target_is_followed_when_it_moves(rig):
    links = [("link", "optical", (-0.5, 0.5, -0.5, 0.5)), ("link", "gyro", (1.0, 0.0, 0.0, 0.0))]
    message = TFMessage()
    for parent, child, turn in links:
        message.transforms.append(TransformStamped(header=Header(frame_id=parent), child_frame_id=child))
        message.transforms[-1].transform.rotation = Quaternion(**dict(zip("xyzw", turn, strict=True)))
    rig.node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(message)
    robot = start(rig, ("imu", "image", "camera_info"))
    robot.imu_frame, robot.imu_axes = "gyro", np.diag([1, -1, -1])  # forward, right, down
    robot.follow(lambda: "by the transform" in rig.status("rotation").get("message", ""))
    since = len(robot.estimates)
    for walks in False, True:
        robot.walks, states = walks, len(rig.results)
        for _ in range(2 * RATE):
            robot.step()
        assert {each.targets[0].state for each in rig.results[states:] if not each.targets[0].stale} == {
            "tracking"
        }
        assert robot.error < SIZE[1] / 4
    assert rig.status("rotation")["level"] == OK
    assert "imu" in {each.rotation_source for each in robot.estimates[since:]}
