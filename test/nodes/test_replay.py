"""Recordings through the installed executables."""

import os
import shutil
import signal
import subprocess
import sys

import cv2
import pytest
import yaml
from rig import PATIENCE, PATIENT, offline_rows, rows_of

# isort: split
from dvs_msgs.msg import EventArray
from geometry_msgs.msg import Twist
from rcl_interfaces.srv import GetParameters
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from hftrack_ros.events.decoder import EventDecoder
from hftrack_ros.nodes.messages import nanoseconds

HFTRACK = [sys.executable, "-m", "hftrack_ros.cli.main"]
BALL = [127.0, 137.0, 42.0, 42.0]  # the second of a Newton's cradle; it swings 40 px to the right and back


def test_a_looping_bag_gives_the_boxes_of_hftrack_track_on_each_loop(rig, scene, bag, tmp_path):
    boxes = [scene.boxes[0].tolist(), [40.0, 30.0, 30.0, 24.0]]
    expected = offline_rows(bag, boxes, tmp_path)
    assert len(expected) == 2 * len(scene.stamps)
    rig.tracker(model="hftrack-small", initial_box=boxes[0] + boxes[1])
    rig.start("player_node", {"bag": str(bag), "loop": True, "rate": 0.5})
    rig.wait(lambda: len(rig.results) >= 2 * len(scene.stamps))
    assert rows_of(rig.results)[: 2 * len(expected)] == 2 * expected
    assert rig.results[5].header.frame_id == "camera"
    rig.wait(lambda: int(rig.status("images")["time_jumps"]))
    assert rig.status("events")["frames_alone"] == "0"


def test_a_real_ball_is_followed_through_the_dv_camera_node_as_offline(rig, shared, tmp_path):
    file = shared / "data/events/emlb_demo-01.aedat4"
    expected = offline_rows(file, [BALL], tmp_path)
    rig.tracker(model="hftrack-small", initial_box=BALL)
    rig.start("dv_camera_node", {"file": str(file)}, ends=True)
    rig.wait(lambda: len(rig.results) == 13)
    assert rows_of(rig.results) == expected
    swing = [rig.results[at].targets[0].x for at in (6, 12)]
    assert swing == pytest.approx([167, 132], abs=12)


@pytest.mark.parametrize("noise_filter", ["none", "background"])
def test_the_dv_camera_node_publishes_every_event_that_passes_its_filter(rig, shared, noise_filter):
    events, images = rig.listen(EventArray, "events", raw=True), rig.listen(Image, "image")
    parameters = {"file": str(shared / "data/events/emlb_demo-01.aedat4"), "noise_filter": noise_filter}
    camera = rig.start("dv_camera_node", parameters, ends=True)
    rig.wait(lambda: camera.poll() is not None and len(images) == 13)
    assert camera.returncode == 0
    decoder, everything = EventDecoder("dvs_msgs/msg/EventArray"), 166_736 + 152_776
    least = everything if noise_filter == "none" else everything // 4
    total = rig.wait(lambda: (n := sum(len(decoder.decode(raw).events) for raw in events)) >= least and n)
    assert total == everything if noise_filter == "none" else total < everything


def test_the_dv_camera_node_names_a_file_that_it_cannot_read(rig, tmp_path):
    (tmp_path / "empty.aedat4").touch()
    assert rig.start("dv_camera_node", {"file": str(tmp_path / "empty.aedat4")}).wait(PATIENCE) == 1
    assert rig.log.startswith("dv_camera_node: error:") and "empty.aedat4" in rig.log
    assert rig.log.count("\n") == 1


def test_hftrack_play_publishes_a_bag_under_its_own_names_with_a_clock(rig, scene, bag):
    images, clock = rig.listen(Image, "/image"), rig.listen(Clock, "/clock")
    events = rig.listen(EventArray, "/events", raw=True)
    player = rig.enter_context(subprocess.Popen([*HFTRACK, "play", bag, "--rate", "2", "--clock", "--wait"]))
    rig.callback(player.kill)
    rig.wait(lambda: len(images) == len(events) == len(scene.stamps) and player.poll() == 0)
    assert [nanoseconds(image.header.stamp) for image in images] == scene.stamps
    ticks = [nanoseconds(tick.clock) for tick in clock]
    assert ticks == sorted(ticks) and scene.stamps[0] <= ticks[0] < ticks[-1] <= scene.stamps[-1]


@pytest.mark.skipif(not shutil.which("ros2"), reason="needs `ros2 launch`, which is not on PyPI")
def test_the_launch_file_plays_a_bag_in_a_namespace_on_simulated_time(rig, scene, bag, tmp_path):
    box, parameters = scene.boxes[0].tolist(), tmp_path / "my parameters.yaml"
    overridden = {"device": "cpu", "model": "wdt-small", "initial_box": [1, 2, 30, 40]}
    sections = {"/**": PATIENT, "/**/tracker": overridden}
    parameters.write_text(
        yaml.safe_dump({name: {"ros__parameters": each} for name, each in sections.items()})
    )
    expected = offline_rows(bag, [box], tmp_path)
    rig.listen(Image, "overlay/image")
    commands = rig.listen(Twist, "base/cmd_vel")
    arguments = {
        "bag": f"~/{os.path.relpath(bag, os.path.expanduser('~'))}",
        "initial_box": ",".join(map(str, box)),
        "model": "hftrack-small",
        "namespace": rig.namespace,
        "params_file": parameters,
        "use_sim_time": "true",
        "follow": "true",
        "cmd_vel_topic": "base/cmd_vel",
        "detections_topic": "yolo",
        "estimate_rate": "50",
        "guide": "none",
        "start_on_motion": "false",
        "detection_class": "0",
        "detection_choice": "nearest",
        "end": "5",
    }
    command = [
        "ros2",
        "launch",
        "hftrack_ros",
        "tracker.launch.py",
        *(f"{k}:={v}" for k, v in arguments.items()),
    ]
    launch = subprocess.Popen(command, start_new_session=True, stdout=subprocess.PIPE, text=True)
    rig.watched.append(launch)
    try:
        rig.wait(lambda: len(rig.results) == len(expected) and rig.node.count_subscribers("tracker/view"))
        assert rows_of(rig.results) == expected
        assert rig.results[-1].targets[0].bearing_valid
        rig.publisher(Detection2DArray, "yolo")
        names = ["guide", "detection_class", "detection_choice"]
        values = rig.call(GetParameters, "tracker/get_parameters", names=names).values
        assert [each.string_value for each in values] == ["none", "0", "nearest"]
        rig.wait(lambda: commands and rig.node.count_subscribers("tracker/estimates"))
    finally:
        os.killpg(launch.pid, signal.SIGINT)  # as a terminal does
        said = launch.communicate(timeout=PATIENCE)[0]
    assert launch.returncode == 0 and "ERROR" not in said and "Traceback" not in said, said


def test_the_demo_scores_the_real_nodes_and_writes_their_overlay(tmp_path):
    command = [*HFTRACK, "demo", "--seconds", "2", "--out", tmp_path]
    said = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=2 * PATIENCE).stdout
    rows = {line[:41].strip(): line[41:] for line in said.splitlines()}
    assert float(rows["success (area under the overlap curve)"].rstrip("%")) > 40
    assert rows["latency, image sent to box received"].startswith("median")
    assert cv2.VideoCapture(str(tmp_path / "overlay.mp4")).read()[1].shape == (360, 640, 3)


def test_the_soak_bursts_past_the_budget():
    command = [*HFTRACK, "soak", "--minutes", "0.05", "--event-budget", "1"]
    said = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=2 * PATIENCE).stdout
    counts = dict(pair.split() for pair in said.splitlines()[-1].split(", "))
    assert int(counts["shed_events"]) > 1_000_000 and counts["worker_failures"] == "0"
