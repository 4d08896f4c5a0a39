"""What controllers and viewers get."""

import cv2
import numpy as np
import pytest
from rig import ALWAYS_TRACKING, box_of, calibration

# isort: split
from geometry_msgs.msg import Twist
from hftrack_ros.msg import ScoreMap, Target, TargetArray, View
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray
from visualization_msgs.msg import MarkerArray

from hftrack_ros.nodes.messages import image_message, nanoseconds, read_image
from hftrack_ros.outputs.overlay import STATE_COLOURS
from hftrack_ros.tracking.target import State


def test_bearings_follow_the_calibration_and_detections_mirror_the_targets(rig, scene, frames):
    rig.tracker(initial_box=scene.boxes[0].tolist(), **ALWAYS_TRACKING)
    published = rig.listen(Detection2DArray, "tracker/detections")
    (target,) = rig.show(frames[0]).targets
    assert (target.id, target.state, target.bearing_valid) == (1, "tracking", False)
    assert box_of(target) == scene.boxes[0].tolist()

    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    info = rig.node.create_publisher(CameraInfo, "camera_info", latched)
    info.publish(calibration(scene))  # once, before the tracker has subscribed
    rig.says("bearing", "ok")
    before, answer = rig.results[-1].targets[0], rig.show(frames[3])
    (target,) = answer.targets
    centre = np.array([target.x + target.w / 2, target.y + target.h / 2])
    ray = np.array([target.bearing.x, target.bearing.y, target.bearing.z])
    assert target.bearing_valid and np.linalg.norm(ray) == pytest.approx(1)
    assert (scene.camera_matrix @ ray)[:2] / ray[2] == pytest.approx(centre - 0.5)
    moved = centre - [before.x + before.w / 2, before.y + before.h / 2]
    assert [target.vx, target.vy] == pytest.approx(moved / 0.033, rel=0.25)  # a filter's first step

    (detection,) = rig.wait(lambda: [m for m in published if m.header == answer.header])[0].detections
    assert answer.header.frame_id == "optical" and detection.id == "1"
    assert [detection.bbox.center.position.x, detection.bbox.center.position.y] == pytest.approx(centre)
    assert (detection.bbox.size_x, detection.results[0].hypothesis.score) == (target.w, target.score)

    for changes, reason in ({"k": np.zeros(9)}, "not calibrated"), ({"width": 640}, "calibrated for 640x180"):
        info.publish(calibration(scene, **changes))
        rig.says("bearing", reason, meanwhile=lambda: rig.send(frames[3]))
        assert not rig.show(frames[3]).targets[0].bearing_valid


def test_when_images_stop_the_boxes_are_taken_back_and_the_controller_stops(rig, scene, frames):
    rig.start("follow_node")
    rig.tracker(initial_box=[40, 120, 30, 24], image_timeout=0.5, skip_frames=True, **ALWAYS_TRACKING)
    rates, published = rig.listen(Twist, "cmd_vel"), rig.listen(Detection2DArray, "tracker/detections")
    rig.publisher(CameraInfo, "camera_info").publish(calibration(scene))
    turn = rig.wait(lambda: [each for each in rates[-9:] if each.angular.z], lambda: rig.send(frames[0]))[0]
    assert turn.angular.z > 0 and turn.angular.y > 0  # left and down

    last = rig.answer(rig.stamp)
    rig.wait(
        lambda: rig.results[-1].targets[0].stale and not published[-1].detections and rates[-1] == Twist()
    )
    (target,) = rig.results[-1].targets
    assert (target.state, target.score, target.bearing_valid) == ("lost", 0, False)
    assert rig.results[-1].header == last.header
    rig.says("tracking", "no boxes")
    (target,) = rig.show(frames[0]).targets
    assert (target.id, target.state, target.stale) == (1, "tracking", False)


def test_the_overlay_is_drawn_only_while_someone_watches(rig, scene, frames):
    rig.start("overlay_node")
    rig.tracker(initial_box=scene.boxes[0].tolist(), **ALWAYS_TRACKING)
    rig.publisher(CameraInfo, "camera_info").publish(calibration(scene))
    markers = rig.listen(MarkerArray, "overlay/markers")
    rig.wait(lambda: markers and len(markers[-1].markers) == 2, meanwhile=lambda: rig.send(frames[0]))
    tip = markers[-1].markers[1].points[1]
    assert np.linalg.norm([tip.x, tip.y, tip.z]) == pytest.approx(1)
    assert rig.node.count_subscribers("tracker/view") == 0

    overlays, jpegs = (
        rig.listen(Image, "overlay/image"),
        rig.listen(CompressedImage, "overlay/image/compressed"),
    )
    rig.wait(lambda: overlays and jpegs, meanwhile=lambda: rig.send(frames[0]))
    answer, picture = rig.answer(nanoseconds(overlays[0].header.stamp)), read_image(overlays[0])
    x, y, _, h = box_of(answer.targets[0])
    assert overlays[0].header == answer.header and picture.shape == frames[0].shape
    assert tuple(picture[round(y + h / 2), round(x)]) == STATE_COLOURS[State.TRACKING]
    assert cv2.absdiff(cv2.imdecode(np.asarray(jpegs[0].data), cv2.IMREAD_COLOR), picture).mean() < 10

    for each in list(rig.node.subscriptions):
        if "overlay/image" in each.topic_name:
            rig.node.destroy_subscription(each)
    rig.wait(lambda: rig.node.count_subscribers("tracker/view") == 0)


def test_a_view_that_comes_after_its_boxes_were_taken_back_is_drawn_lost(rig, frames):
    rig.start("overlay_node")
    overlays, markers = rig.listen(Image, "overlay/image"), rig.listen(MarkerArray, "overlay/markers")
    views, boxes = rig.publisher(View, "tracker/view"), rig.publisher(TargetArray, "tracker/targets")
    old, new = (Target(id=id, x=40.0, y=60.0, w=30.0, h=24.0, state="tracking") for id in (1, 2))
    new.state, new.stale = "lost", True
    stale, image = TargetArray(targets=[new]), image_message(frames[0], Header())
    rig.wait(lambda: markers, meanwhile=lambda: boxes.publish(stale))
    view = View(image=image, targets=[old], score_maps=[ScoreMap(id=1, side=64, scores=[0.0] * 4)])
    rig.wait(lambda: overlays, meanwhile=lambda: views.publish(view))
    assert tuple(read_image(overlays[0])[72, 40]) == STATE_COLOURS[State.LOST]
