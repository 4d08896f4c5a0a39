"""Properties of the motion filter, the camera's motion and the colour descriptor."""

import cv2
import numpy as np
import pytest
from blobs import ground

from hftrack_ros.core.boxes import Box, iou, overlap
from hftrack_ros.core.camera_motion import CameraMotionConfig, Thumbnail, warp
from hftrack_ros.tracking.motion import Motion
from hftrack_ros.tracking.sources.matcher import colour

CONFIG = CameraMotionConfig()


@pytest.mark.parametrize("seed", range(10))
def test_the_filter_equals_the_textbook_matrices(seed):
    random = np.random.default_rng(seed)
    motion, state, spread = Motion.start(0, 5, 0, 2, 30), np.array([5.0, 0]), np.diag([4.0, 900])
    for _ in range(30):
        step, seen, noise = int(random.integers(1e6, 3e8)), random.normal(5, 20), random.uniform(0.1, 5)
        dt = step / 1e9
        ahead = np.array([[1, dt], [0, 1]])
        state = ahead @ state
        spread = ahead @ spread @ ahead.T + 40**2 * np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
        gain = spread[0] / (spread[0, 0] + noise**2)
        state, spread = state + gain * (seen - state[0]), spread - np.outer(gain, spread[0])
        motion = motion.predict(motion.stamp + step, 40).correct(seen, 0, noise)
        np.testing.assert_allclose(
            [motion.x, motion.vx, *motion[5:]], [*state, *spread[0], spread[1, 1]], 1e-6
        )


@pytest.mark.parametrize("seed", range(10))
def test_predicting_in_two_steps_equals_one(seed):
    random = np.random.default_rng(seed)
    motion = Motion(0, *random.uniform(1, 50, 7))
    middle, end = sorted(random.integers(1, 10**9, 2).tolist())
    np.testing.assert_allclose(motion.predict(middle, 9).predict(end, 9), motion.predict(end, 9))


@pytest.mark.parametrize("seed", range(12))
def test_the_cameras_motion_is_measured_past_a_moving_target(seed):
    random = np.random.default_rng(seed)
    width, height = [(480, 270), (640, 480), (1280, 720)][seed % 3]
    scene = cv2.resize(ground(seed, 960, 960), (2 * width, 2 * width))
    moved = np.vstack(
        [cv2.getRotationMatrix2D((width / 2, height / 2), *random.normal((0, 1), (0.5, 0.01))), (0, 0, 1)]
    )
    moved[:2, 2] += random.uniform(-0.1, 0.1, 2) * height
    window = np.array([[1, 0, -width / 2], [0, 1, -width / 2], [0, 0, 1]])
    before, after = (cv2.warpPerspective(scene, each, (width, height)) for each in (window, moved @ window))
    before[100:150, 100:150] = after[110:160, 130:180] = (0, 0, 255)
    found = Thumbnail(after, CONFIG).motion_from(Thumbnail(before, CONFIG))
    middle = width / 2, height / 2
    np.testing.assert_allclose(warp(found, *middle), warp(moved, *middle), atol=width / 500)


@pytest.mark.parametrize("after", [ground(2), np.zeros((360, 640), np.uint8), ground(1, 320, 180)])
def test_a_cut_a_blank_or_another_size_gives_no_motion(after):
    assert Thumbnail(after, CONFIG).motion_from(Thumbnail(ground(1), CONFIG)) is None


def test_a_white_car_is_not_a_black_one_but_is_itself_in_shade():
    white, shaded, black = (
        colour.describe(np.full((40, 40, 3), level, np.uint8), Box(5, 5, 30, 20)) for level in (230, 222, 25)
    )
    assert colour.distance(white, white) == pytest.approx(0, abs=1e-5)
    assert colour.distance(white, shaded) < 0.1 and colour.distance(white, black) > 0.99


def test_both_overlaps_agree():
    pairs = np.random.default_rng(0).uniform(1, 20, (200, 2, 4))
    np.testing.assert_allclose([overlap(Box(*a), Box(*b)) for a, b in pairs], iou(pairs[:, 0], pairs[:, 1]))
