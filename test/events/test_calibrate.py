"""A simulated rig that is shaken in front of a wall of blobs."""

import cv2
import numpy as np
import pytest

from hftrack_ros.cli.main import main
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.calibration.fit import calibrate
from hftrack_ros.events.cleaning import in_time_order
from hftrack_ros.events.simulator import Simulator
from hftrack_ros.events.types import SECOND, Frame, Packet
from hftrack_ros.pipeline.parameters import ParameterFile
from hftrack_ros.recordings.reader import open_recording
from hftrack_ros.recordings.writer import write_bag

SENSOR, IMAGE = (200, 150), (320, 240)
CORNERS = np.float32([[0, 0], [200, 0], [200, 150], [0, 150]])
VIEW = np.float32([[30, 14], [300, 25], [290, 228], [16, 210]])


def shaken(t):
    return 14 * np.sin(5 * t) + 4 * np.sin(11 * t + 1), 10 * np.sin(7 * t)


def rig(motion, offset, view=VIEW):
    noise = cv2.resize(np.random.default_rng(0).random((34, 44), np.float32), (440, 340), None, 0, 0, 2)
    wall = cv2.GaussianBlur(np.digitize(noise, [0.35, 0.5, 0.65]).astype(np.uint8) * 60 + 30, (0, 0), 1.2)
    homography, simulator = cv2.getPerspectiveTransform(CORNERS, view), Simulator()
    for step in range(180):
        x, y = motion(step / 120)
        image = cv2.warpAffine(wall, np.array([[1, 0, x - 60], [0, 1, y - 50.0]]), IMAGE)
        stamp = 10 * SECOND + step * SECOND // 120
        seen = cv2.warpPerspective(image, homography, SENSOR, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        yield Packet(
            in_time_order(simulator.step(seen, stamp - round(offset * SECOND))), SENSOR, arrival=stamp
        )
        if step % 4 == 0:
            yield Frame(image, stamp, arrival=stamp)


def pixels_off(homography, view):
    moved = cv2.perspectiveTransform(CORNERS[None], np.reshape(homography, (3, 3)))[0]
    return np.linalg.norm(moved - view, axis=1).max()


def test_the_command_writes_a_parameter_file_within_2_px_and_3_ms(tmp_path):
    with write_bag(tmp_path / "bag") as bag:
        for item in rig(shaken, 0.023):
            if isinstance(item, Frame):
                bag.frame(item.image, item.stamp)
            else:
                bag.events(item.events, SENSOR, item.arrival)
    (tmp_path / "old.yaml").write_text("/**:\n  ros__parameters:\n    event_budget: 5\n")
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "calibrate",
                f"{tmp_path}/bag",
                "--params",
                f"{tmp_path}/old.yaml",
                "--out",
                f"{tmp_path}/rig.yaml",
            ]
        )
    options = ParameterFile(tmp_path / "rig.yaml").options
    assert pixels_off(options.homography, VIEW) < 2 and options.time_offset == pytest.approx(0.023, abs=0.003)
    assert (options.homography_image_size, options.event_budget) == (IMAGE, 5)


def test_a_mirrored_view_and_an_offset_of_many_frames():
    view = VIEW[[1, 0, 3, 2]]
    fit = calibrate(rig(shaken, -0.21, view))
    assert pixels_off(fit.homography, view) < 2 and fit.time_offset == pytest.approx(-0.21, abs=0.003)


@pytest.mark.parametrize(
    ("motion", "cause"),
    [
        (lambda t: (0, 0), "too little"),
        (lambda t: (0.1 * np.sin(5 * t), 0), "too little"),
        (lambda t: (40 * t, 9 * t), "too steady"),
    ],
)
def test_too_little_motion_is_refused(motion, cause):
    with pytest.raises(HftrackError, match=cause):
        calibrate(rig(motion, 0.02))


def test_a_real_davis_is_found_to_be_aligned_already(shared):
    fit = calibrate(open_recording(shared / "data/events/emlb_demo-01.aedat4").read())
    corners = np.float32([[[0, 0], [345, 0], [345, 259], [0, 259]]])
    assert np.abs(cv2.perspectiveTransform(corners, fit.homography) - corners).max() < 2
    assert abs(fit.time_offset) < 0.006
