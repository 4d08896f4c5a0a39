"""The node goes on through what real cameras and links do to it, and says what it saw."""

from array import array

import cv2
import numpy as np
from rig import PERIOD

# isort: split
from dvs_msgs.msg import EventArray
from event_camera_msgs.msg import EventPacket
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header, String

from hftrack_ros.events.codecs import event_array
from hftrack_ros.events.types import Events
from hftrack_ros.nodes.messages import time_message
from hftrack_ros.recordings.images import encode_image


def some_events(stamp, size):
    return event_array.encode(Events(stamp - np.arange(50)[::-1], *np.ones((3, 50))), size, stamp)


def test_bad_images_and_stamps_are_counted_and_the_target_is_kept(rig, scene, frames):
    rig.tracker(initial_box=scene.boxes[0].tolist(), max_megapixels=1)
    rig.show(frames[0])
    whole = {
        "height": 180,
        "width": 320,
        "step": 960,
        "encoding": "bgr8",
        "data": array("B", frames[0].tobytes()),
    }
    bad = [
        Image(**whole | {"data": whole["data"][:5000]}),
        Image(),
        Image(**whole | {"encoding": "mystery"}),
        Image(**whole | {"height": 60_000, "width": 60_000}),
        encode_image(frames[0], rig.stamp)[:3000],
    ]
    for message in bad:
        rig.camera.publish(message)
    rig.counts("images", bad_images=len(bad))
    assert "too few for 320x180" in rig.log

    for stamp in 0, rig.stamp:
        rig.camera.publish(encode_image(frames[1], stamp))
    (before,) = rig.show(frames[2]).targets
    (after,) = rig.show(cv2.resize(frames[2], None, fx=2, fy=2)).targets
    assert len(rig.results) == 5 and after.id == 1
    assert abs(after.x + after.w / 2 - 2 * before.x - before.w) < before.w
    rig.counts("images", bad_stamps=2, resolution_changes=1)
    rig.wait(lambda: "(bad_stamps: " in rig.log and "(resolution_changes: 1)" in rig.log)


def test_an_initial_box_off_the_image_is_refused_with_a_warning(rig, frames):
    rig.tracker(initial_box=[900, 900, 20, 20])
    assert not rig.show(frames[0]).targets
    rig.counts("tracking", refused_boxes=1)
    assert "initial_box" in rig.log


def test_publishers_may_come_late_and_restart_with_another_type_and_qos(rig, scene, frames):
    rig.tracker(model="hftrack-small", initial_box=scene.boxes[0].tolist(), event_timeout=0.1)
    rig.says("images", "no publisher")
    rig.says("events", "no publisher")
    wrong = rig.node.create_publisher(String, "events", 1)
    rig.says("events", "wrong type std_msgs/msg/String")
    rig.node.destroy_publisher(wrong)

    events = rig.publisher(EventArray, "events")
    rig.says("events", "sends nothing")
    events.publish(some_events(rig.stamp + PERIOD, scene.size))
    events.publish(some_events(rig.stamp + PERIOD, scene.size)[:100])
    rig.show(frames[0])
    rig.counts("events", events=50, bad_event_messages=1)

    rig.node.destroy_publisher(events)
    packets = rig.publisher(EventPacket, "events", qos_profile_sensor_data)
    nonsense = EventPacket(width=320, height=180, encoding="evt9", events=array("B", b"1234"))
    rig.says("events", "'evt9' is not one of", meanwhile=lambda: packets.publish(nonsense))

    rig.node.destroy_publisher(rig.camera)
    camera = rig.publisher(CompressedImage, "image", qos_profile_sensor_data)
    jpeg = array("B", cv2.imencode(".jpg", frames[1])[1].tobytes())

    def send():
        rig.stamp += PERIOD
        camera.publish(
            CompressedImage(header=Header(stamp=time_message(rig.stamp)), format="jpeg", data=jpeg)
        )

    rig.wait(lambda: len(rig.results) > 1, meanwhile=send)
    assert [target.id for target in rig.results[-1].targets] == [1]
    rig.counts("images", image_restarts=1)


def test_a_forced_qos_that_cannot_match_is_explained(rig):
    rig.tracker(reliability="reliable")
    rig.node.create_publisher(Image, "image", qos_profile_sensor_data)
    rig.says("images", "mismatched QoS")
    rig.wait(lambda: "mismatched QoS" in rig.log)


def test_the_newest_frame_wins(rig, scene, frames):
    rig.tracker(initial_box=scene.boxes[0].tolist() * 8, skip_frames=True)
    rig.show(frames[0])
    for frame in frames[1:10]:
        rig.send(frame)
    assert len(rig.answer(rig.stamp).targets) == 8
    rig.counts("tracking", skipped_frames=10 - len(rig.results), tracked_frames=len(rig.results))
    assert len(rig.results) < 10
