"""Topics as real drivers publish them."""

from array import array
from pathlib import Path

import numpy as np
import pytest
from rig import PATIENCE, PERIOD, box_of, calibration

# isort: split
from dvs_msgs.msg import EventArray
from event_camera_msgs.msg import EventPacket
from geometry_msgs.msg import Point
from hftrack_ros.msg import EstimateArray
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from hftrack_ros.bench.evt3_messages import address_words, time_words
from hftrack_ros.events.codecs import event_array
from hftrack_ros.events.types import Events
from hftrack_ros.nodes.messages import image_message, read_image, time_message


def test_typed_publishers_with_the_topics_and_empty_frames_of_dv_ros2_wrapper(rig, scene, frames):
    """From Lyrical on, Fast DDS sends a typed message with a uint8[] by another way than serialized bytes."""
    remapped = ["-r", "image:=camera/image", "--enclave", "/robot"]
    rig.tracker(remapped, model="hftrack-small", initial_box=scene.boxes[0].tolist(), event_timeout=0.1)
    events, header = rig.publisher(EventPacket, "events"), Header(stamp=time_message(rig.stamp))
    words = np.vstack([time_words(5), address_words(Events(*np.tile(np.arange(50), (3, 1)), np.ones(50)))])
    data = array("B", words.tobytes())
    events.publish(EventPacket(header=header, width=320, height=180, encoding="evt3", events=data))
    rig.counts("events", events=50)
    rig.says("images", "set `events_only: true`")

    rig.publisher(CameraInfo, "camera_info").publish(calibration(scene))
    camera = rig.publisher(Image, "camera/image")

    def send():
        rig.stamp += PERIOD
        camera.publish(image_message(frames[0], Header(stamp=time_message(rig.stamp))))

    rig.wait(lambda: rig.results and rig.results[-1].targets[0].bearing_valid, send)
    assert rig.results[-1].header.frame_id == "camera"
    reader = ("_tracker_images", rig.namespace, "/robot")
    rig.wait(lambda: reader in rig.node.get_node_names_and_namespaces_with_enclaves())


def test_a_camera_with_no_frames_has_an_overlay_clicks_detections_and_bearings(rig, scene):
    rig.start("overlay_node")
    rig.tracker(model="hftrack-small", events_only=True, skip_frames=True, estimate_rate=20, field_of_view=60)
    overlays, found = (
        rig.listen(Image, "overlay/image", 1),
        rig.listen(Detection2DArray, "tracker/detections"),
    )
    heard, camera = rig.listen(EstimateArray, "tracker/estimates"), rig.publisher(EventArray, "events")
    mouse, random = rig.publisher(Point, "overlay/image_mouse_left"), np.random.default_rng(0)

    def send():
        """The rim of a square that trembles."""
        along, side = random.integers(0, 30, 2000), random.integers(0, 4, 2000)
        across = side % 2 * 28 + random.integers(0, 2, 2000)
        x, y = np.where(side < 2, [along, across], [across, along]) + np.array([[200], [60]])
        times, rig.stamp = rig.stamp + np.arange(2000) * 10_000, rig.stamp + 20_000_000
        camera.publish(event_array.encode(Events(times, x, y, side % 2), scene.size, rig.stamp))

    rig.wait(lambda: overlays, send)
    picture = read_image(overlays[-1])
    assert picture.shape == (180, 320, 3) and picture[60:90, 200].mean() != picture[60:90, 150].mean()
    assert not rig.status("images") and not rig.node.count_subscribers("image")
    mouse.publish(Point(x=200.0, y=60.0))
    mouse.publish(Point(x=230.0, y=90.0))
    rig.wait(lambda: heard and heard[-1].estimates and found and found[-1].detections, send)
    for (target,) in rig.results[-1].targets, heard[-1].estimates:
        assert box_of(target) == pytest.approx([200, 60, 30, 30], abs=10)
        assert target.bearing_valid and target.bearing.x > 0 > target.bearing.y


def test_h264_packets_are_tracked(rig, shared):
    rig.tracker(initial_box=[40, 30, 30, 24])
    rig.start("player_node", {"bag": str(shared / "cases/h264_ffmpeg_bag"), "rate": 3.0}, ends=True)
    rig.wait(lambda: len(rig.results) > 10)
    assert rig.results[10].targets[0].id == 1


def test_a_serial_number_that_ros_read_as_a_number_is_refused_with_the_way_to_quote_it(rig):
    assert rig.start("dv_camera_node", arguments=["-p", "serial:=00000471"]).wait(PATIENCE) == 1
    assert """'serial:="00000499"'""" in rig.log


def test_numba_is_loaded_only_for_an_event_camera_and_frames_go_on_meanwhile(rig, scene, frames):
    parameters = {"initial_box": scene.boxes[0].tolist(), "skip_frames": True, "event_timeout": 0.05}
    maps = Path(f"/proc/{rig.tracker(model='hftrack-small', **parameters).pid}/maps")
    assert rig.show(frames[0]).targets and "llvmlite" not in maps.read_text()
    camera = rig.node.create_publisher(EventArray, "events", 10)
    rig.wait(lambda: "llvmlite" in maps.read_text())
    assert rig.show(frames[1]).targets
    rig.wait(camera.get_subscription_count)
    events = Events(rig.stamp + np.arange(50), *np.ones((3, 50), int))
    rig.wait(
        lambda: int(rig.status("events").get("events", 0)),
        lambda: camera.publish(event_array.encode(events, scene.size, rig.stamp)),
    )
