"""The guide in the node: one click, points, corrections and outlines; and yolo_ros's detections."""

import time

import numpy as np
import pytest
from rig import box_of, offline_rows, rows_of

# isort: split
from geometry_msgs.msg import Point, PointStamped
from hftrack_ros.msg import Annotations, View
from hftrack_ros.srv import SetTarget
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from hftrack_ros import Box, State, Target
from hftrack_ros.core.boxes import overlap
from hftrack_ros.core.masks import Mask
from hftrack_ros.nodes.annotations import read_target, target_annotation
from hftrack_ros.nodes.messages import image_message, nanoseconds, read_image, time_message
from hftrack_ros.outputs.masks import label_image
from hftrack_ros.outputs.overlay import DETECTION, OUTLINE


def watch(rig, image):
    """Start the overlay, and send this image until it is drawn with its annotations."""
    rig.start("overlay_node")
    overlays, notes = rig.listen(Image, "overlay/image"), rig.listen(Annotations, "tracker/annotations")
    rig.wait(lambda: len(overlays) > 2 and notes, meanwhile=lambda: rig.send(image))
    rig.wait(lambda: overlays[-1].header.stamp == time_message(rig.stamp))
    return overlays, notes, rig.publisher(Point, "overlay/image_mouse_left")


def count(message, colour):
    return int((read_image(message) == colour).all(axis=2).sum())


def test_a_click_on_a_paused_picture_is_outlined_and_a_point_corrects_the_target(
    guide_ready, rig, scene, frames
):
    rig.tracker()
    overlays, notes, mouse = watch(rig, frames[0])
    car, before = Box(*scene.boxes[0].tolist()), len(overlays)
    assert notes[-1].hint == "click a target"
    mouse.publish(Point(x=car.centre[0], y=car.centre[1]))
    rig.wait(lambda: notes[-1].chosen and len(overlays) > before)  # with no new frame
    target = read_target(*notes[-1].targets)
    assert overlap(target.box, car) > 0.6 and overlap(target.mask.bounds(), car) > 0.6
    left, top, w, h = map(round, car)
    drawn, plain = (
        read_image(each)[top + 3 : top + h - 3, left + 3 : left + w - 3]
        for each in (overlays[-1], overlays[before - 1])
    )
    assert (drawn != plain).any()

    stamp = time_message(rig.stamp)
    for frame in frames[1:6]:
        rig.show(frame)
    grey_car = Box(95, 74, 41, 26)
    response = rig.call(
        SetTarget, "tracker/set_target", x=grey_car.centre[0], y=grey_car.centre[1], stamp=stamp, id=1
    )
    assert (response.success, response.id) == (True, 1)
    (moved,) = rig.show(frames[6]).targets
    assert moved.id == 1 and overlap(Box(*box_of(moved)), grey_car) > 0.3
    assert (
        "no target 4" in rig.call(SetTarget, "tracker/set_target", x=9.0, y=9.0, w=9.0, h=9.0, id=4).message
    )


def test_a_click_waits_until_the_tracker_is_connected(rig):
    rig.start("overlay_node")
    mouse = rig.publisher(Point, "overlay/image_mouse_left")
    mouse.publish(Point(x=12.0, y=34.0))
    assert mouse.wait_for_all_acked()
    time.sleep(0.3)  # for the overlay to take it, while no one listens
    clicks = rig.listen(PointStamped, "tracker/click")
    assert rig.wait(lambda: clicks)[0].point == Point(x=12.0, y=34.0)


def test_with_the_guide_the_node_gives_the_boxes_of_hftrack_track(guide_ready, rig, scene, bag, tmp_path):
    boxes = [scene.boxes[0].tolist(), [115.0, 87.0, 0.0, 0.0]]
    expected = offline_rows(bag, boxes, tmp_path)
    rig.tracker(model="hftrack-small", guide="fast", initial_box=boxes[0] + boxes[1])
    rig.start("player_node", {"bag": str(bag)}, ends=True)
    rig.wait(lambda: len(rig.results) == len(scene.stamps))
    assert len(expected) == 2 * len(scene.stamps) and rows_of(rig.results) == expected


def test_yolo_detections_are_drawn_and_the_nearest_is_followed_and_a_corner_holds_the_picture(
    rig, scene, frames
):
    messages = pytest.importorskip("yolo_msgs.msg")
    rig.tracker(detection_class="person", detection_choice="nearest")
    overlays, notes, mouse = watch(rig, frames[0])
    assert "hftrack download" in notes[-1].hint and not count(overlays[-1], DETECTION)
    assert "hftrack download" in rig.call(SetTarget, "tracker/set_target", x=9.0, y=9.0).message

    seen = messages.DetectionArray()
    for name, score, (x, y, w, h) in [
        ("person", 0.9, (30.0, 60.0, 10.0, 20.0)),
        ("person", 0.6, (205.0, 75.0, 36.0, 40.0)),
        ("bus", 0.9, (100.0, 120.0, 80.0, 60.0)),
    ]:
        seen.detections.append(each := messages.Detection(class_name=name, score=score))
        each.bbox.center.position, each.bbox.size = messages.Point2D(x=x, y=y), messages.Vector2(x=w, y=h)
    detector = rig.publisher(messages.DetectionArray, "detections")
    rig.wait(
        lambda: notes[-1].targets and count(overlays[-1], DETECTION) > 200,
        lambda: (detector.publish(seen), rig.send(frames[0])),
    )
    assert [each.label for each in notes[-1].detections] == ["person", "person", "bus"]
    assert box_of(rig.show(frames[0]).targets[0]) == pytest.approx([187, 55, 36, 40], abs=8)

    rig.wait(lambda: overlays[-1].header.stamp == time_message(rig.stamp))
    clicked = rig.stamp
    mouse.publish(Point(x=280.0, y=150.0))
    rig.wait(lambda: count(overlays[-1], OUTLINE) > 200)
    shown = len(overlays)
    rig.show(frames[1])
    rig.wait(lambda: len(overlays) > shown)
    assert nanoseconds(overlays[shown].header.stamp) == (clicked if len(notes[-1].corner) else rig.stamp)


def test_views_without_annotations_are_drawn_as_from_an_older_bag(rig, frames):
    rig.start("overlay_node")
    overlays, header = rig.listen(Image, "overlay/image"), Header(stamp=time_message(5))
    rig.publisher(View, "tracker/view").publish(View(header=header, image=image_message(frames[0], header)))
    assert rig.wait(lambda: overlays)[0].header == header


@pytest.mark.parametrize("seed", range(5))
def test_a_mask_comes_through_its_message(seed):
    random = np.random.default_rng(seed)
    rows, columns = np.indices((80, 80)) - random.uniform(0, 80, (2, 1, 1))
    logits = (random.uniform(5, 30) - np.hypot(rows, 2 * columns)).astype(np.float32)
    sent = Target(
        3, Box(1, 2, 3, 4), 0.0, State.UNCERTAIN, confidence=0.5, mask=Mask(logits, Box(-9, 5, 200, 160))
    )
    received = read_target(target_annotation(sent))
    assert received == sent and received.confidence == 0.5
    ours, theirs = (label_image([each], (200, 180)) for each in (sent, received))
    assert (ours != theirs).sum() < 0.03 * (ours > 0).sum()
