"""The player's start, end and pause."""

import os
import pty
import subprocess
import sys
import termios
import time
from fractions import Fraction

import pytest
from rig import PATIENCE, box_of

# isort: split
from dvs_msgs.msg import EventArray
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from hftrack_ros.nodes.messages import nanoseconds, time_message


def stamps_of(images):
    return [nanoseconds(image.header.stamp) for image in images]


def test_player_node_plays_a_part_and_stands_still_while_paused(rig, scene, bag):
    images, _ = rig.listen(Image, "image"), rig.listen(EventArray, "events", raw=True)
    ticks = rig.listen(Clock, "/clock")
    parameters = {"bag": str(bag), "start": 0.5, "end": 0.8, "paused": True, "use_sim_time": True}
    player = rig.start("player_node", parameters, ends=True)
    rig.wait(lambda: images and len(ticks) > 40)
    assert stamps_of(images) == scene.stamps[15:16]
    assert len({nanoseconds(tick.clock) for tick in ticks[-20:]}) == 1
    resume = Parameter("paused", value=False).to_parameter_msg()
    assert rig.call(SetParameters, "player/set_parameters", parameters=[resume]).results[0].successful
    rig.wait(lambda: player.poll() is not None and len(images) >= 9)
    assert (stamps_of(images), player.returncode) == (scene.stamps[15:24], 0)


def test_the_space_bar_ends_a_pause_and_the_terminal_is_left_as_it_was(rig, scene, bag):
    images, (ours, theirs) = rig.listen(Image, "/image"), pty.openpty()
    rig.listen(EventArray, "/events", raw=True)  # The player would wait a while for this subscriber.
    settings = termios.tcgetattr(theirs)
    # A session's leader takes the first terminal that it opens for its own.
    program = "import os; open(os.ttyname(0)).close(); from hftrack_ros.cli.main import main; main()"
    command = [sys.executable, "-c", program, "play", bag, "--wait", "--paused", "--end", "0.2"]
    player = rig.enter_context(subprocess.Popen(command, stdin=theirs, start_new_session=True))
    for close in (player.kill, lambda: os.close(ours), lambda: os.close(theirs)):
        rig.callback(close)
    rig.wait(lambda: images)
    later = time.monotonic() + 0.5
    rig.wait(lambda: time.monotonic() > later)
    assert len(images) == 1
    os.write(ours, b" ")
    rig.wait(lambda: len(images) == 6)
    assert player.wait(PATIENCE) == 0 and termios.tcgetattr(theirs) == settings


def test_foxgloves_video_is_tracked_from_a_topic(rig, frames, scene):
    av, foxglove = pytest.importorskip("av"), pytest.importorskip("foxglove_msgs.msg")
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = *scene.size, "yuv420p"
    encoder.time_base, encoder.options = Fraction(1, 30), {"tune": "zerolatency"}
    rig.tracker(initial_box=scene.boxes[0].tolist(), guide="none")
    camera = rig.publisher(foxglove.CompressedVideo, "image")
    for stamp, image in zip(scene.stamps[:4], frames, strict=False):
        (packet,) = encoder.encode(av.VideoFrame.from_ndarray(image, "bgr24"))
        camera.publish(
            foxglove.CompressedVideo(timestamp=time_message(stamp), data=bytes(packet), format="h264")
        )
        (target,) = rig.answer(stamp).targets
    assert box_of(target) == pytest.approx(scene.boxes[3], abs=6)
