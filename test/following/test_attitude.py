import math

import numpy as np
import pytest

from hftrack_ros.core.camera import Lens
from hftrack_ros.following.attitude import (
    BODY_FROM_OPTICAL,
    Imu,
    pixel_motion,
    rotation,
    rotation_vector,
    turned_by,
)
from hftrack_ros.following.delay import Delay
from hftrack_ros.following.imu_check import ImuCheck
from hftrack_ros.following.line_of_sight import LineOfSight
from hftrack_ros.following.mounting import StaticFrames, from_angles
from hftrack_ros.following.present import Present

MS = 10**6
AHEAD = np.array([0.0, 0, 1])


def quaternion(matrix):
    vector = rotation_vector(matrix)
    angle = np.linalg.norm(vector)
    return (*vector * math.sin(angle / 2) / angle, math.cos(angle / 2))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("source", ["orientation", "gyro"])
def test_a_mounted_imu_gives_the_cameras_turn(seed, source):
    random = np.random.default_rng(seed)
    mounting, rate, start = random.uniform(-1.5, 1.5, (3, 3))  # the rate is the camera's, in its body frame
    roll, pitch, yaw = map(rotation, np.diag(mounting))
    body_from_imu, imu = yaw @ pitch @ roll, Imu()
    imu.mount(from_angles(mounting))
    for stamp in range(0, 5000 * MS, 5 * MS):
        attitude = quaternion(rotation(start) @ rotation(rate * stamp / 1e9) @ body_from_imu)
        unused = (0, 0, 0, 1) if source == "gyro" else (0, 0, 0)
        imu.push(stamp, *((unused, rate @ body_from_imu) if source == "gyro" else (attitude, unused)))
    assert imu.source == source
    expected = rotation(-0.2 * rate @ BODY_FROM_OPTICAL)
    assert imu.turn(4812 * MS, 5012 * MS) == pytest.approx(expected, abs=1e-6)
    assert imu.turn(4812 * MS, 5200 * MS) is None and imu.turn(0, 4812 * MS) is None


def test_nans_a_heading_reset_and_repeats_leave_the_turn_whole_and_a_loop_starts_anew():
    imu, nan = Imu(), math.nan
    for tick in range(1, 41):
        heading = 0.005 * tick + (2 if tick > 30 else 0)
        orientation, gyro = (0, 0, math.sin(heading / 2), math.cos(heading / 2)), (0, 0, 0.5)
        usable = tick not in (5, 6)
        if tick in (5, 6, 12):
            orientation, gyro = (nan,) * 4, gyro if usable else (0, math.inf, nan)
        assert imu.push(tick * 10 * MS, orientation, gyro) == usable
        imu.push(tick * 10 * MS, orientation, gyro)
    assert imu.rate(10 * MS, 400 * MS) == pytest.approx([0, -0.5, 0])
    for stamp in 10 * MS, 20 * MS:
        imu.push(stamp, None, (0, 0, 1))
    assert imu.rate(10 * MS, 20 * MS) == pytest.approx([0, -1, 0]) and imu.turn(10 * MS, 400 * MS) is None


@pytest.mark.parametrize("seed", range(5))
def test_the_images_motion_gives_back_the_rotation(seed):
    lens, turned = Lens.with_field_of_view(70, (640, 360)), np.random.default_rng(seed).normal(0, 0.03, 3)
    assert turned_by(pixel_motion(rotation(-turned), lens), lens, (640, 360)) == pytest.approx(turned)
    assert math.degrees(math.acos(lens.bearing(-0.5, 179.5)[2])) == pytest.approx(35)


@pytest.mark.parametrize("seed", range(5))
def test_the_line_of_sights_rate_is_the_targets_however_the_camera_shakes(seed):
    random, rate = np.random.default_rng(seed), np.array([0.06, 0.13, 0])
    sight, camera, errors = LineOfSight.start(0, AHEAD), np.eye(3), []
    for frame in range(1, 90):
        target = rotation(rate * frame / 30)
        before, camera = camera, target @ rotation(random.normal(0, 0.1, 3))
        ray = camera.T @ target @ AHEAD + random.normal(0, 1 / 900, 3)
        sight = sight.correct(frame * 10**9 // 30, ray / np.linalg.norm(ray), camera.T @ before)
        bearing, found = sight.predict(sight.stamp + 100 * MS, camera)
        errors.append(
            (np.linalg.norm(found - rate), np.linalg.norm(bearing - rotation(rate / 10) @ target @ AHEAD))
        )
    assert (np.median(errors[30:], 0) < [0.1 * np.linalg.norm(rate), 2 / 900]).all()


@pytest.mark.parametrize(
    ("late", "shake", "found"), [(0.08, 0, 0.08), (0.2, 0, 0.2), (0, 0, 0), (0.08, 1, 0)]
)
def test_late_stamps_are_found_but_a_shaking_scene_is_no_evidence(late, shake, found):
    random, delay = np.random.default_rng(0), Delay()

    def rate(time):
        return np.array([0.3 * math.sin(9 * time), 0.5 * math.sin(14 * time + 1), 0])

    for time in np.arange(90) / 30:
        delay.add(round(time * 1e9), rate(time - late) + 0.4 + random.normal(0, 0.01 + shake, 3), rate(time))
    assert delay.nanoseconds / 1e9 == pytest.approx(found, abs=0.011)


def test_the_present_is_the_nodes_or_the_imus_only_if_the_images_are_on_that_clock():
    present = Present()
    assert present.stamp(0, 1.0) is None
    present.image(5000 * MS, 1.0, far := 9_000_000 * MS, 1.0)
    assert present.stamp(far, 1.1) == 5100 * MS
    present.events(5020 * MS, 1.0)
    assert present.stamp(far, 1.1) == 5120 * MS
    present.imu(5100 * MS, now=1.0)
    assert present.stamp(far, 1.5) == 5600 * MS
    present.image(5000 * MS, 1.0, 5150 * MS, 1.0)
    assert present.stamp(5650 * MS, 1.5) == 5650 * MS
    assert 5650 * MS < present.stamp(5650 * MS, 2.5) < 5651 * MS  # a simulator that stands still


def test_images_that_fall_behind_the_nodes_clock_are_late_and_not_on_another_clock():
    present = Present()
    present.image(5000 * MS, 1.0, 5030 * MS, 1.0)
    present.image(5033 * MS, 3.0, 7030 * MS, 3.0)
    assert present.stamp(7030 * MS, 3.0) == 7030 * MS and present.image_delay == pytest.approx(1.997)


@pytest.mark.parametrize("seed", range(5))
def test_the_mounting_is_found_across_the_tree_of_static_frames(seed):
    link, gyro, imu, colour, optical = map(rotation, np.random.default_rng(seed).uniform(-1, 1, (5, 3)))
    frames = StaticFrames()
    for parent, child, matrix in (
        ("gyro", "imu", imu),
        ("/link", "gyro", gyro),
        ("colour", "optical", optical),
        ("link", "colour", colour),
        ("base", "link", link),
    ):
        frames.add(parent, child, quaternion(matrix))
    assert frames.mounting("imu", "optical") == pytest.approx((colour @ optical).T @ gyro @ imu)
    frames.add("link", "unset", (0, 0, 0, 0))
    frames.add("a", "b", (0, 0, 0, 1))
    frames.add("b", "a", (0, 0, 0, 1))  # a circle
    assert all(frames.mounting(each, "optical") is None for each in ("unset", "a", "optical", ""))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "wrong", [np.roll(np.eye(3), 1, 0), np.diag([-1, -1, 1]), 57 * np.eye(3), np.zeros((3, 3))]
)
def test_an_imu_is_trusted_while_it_agrees_with_the_images_of_a_camera_that_travels(seed, wrong):
    random, check, verdicts = np.random.default_rng(seed), ImuCheck(), []
    for frame in range(210):
        time, axes = frame / 30, wrong if 60 <= frame < 120 else np.eye(3)
        rate = np.array([0.2 * math.sin(5 * time), 0.3 * math.sin(7 * time + 1), 0])
        seen = rate + 0.3 + random.normal(0, 0.005, 3)
        check.add(frame * 33 * MS, (frame + 1) * 33 * MS, seen, axes @ rate, 900)
        verdicts.append(check.agrees)
    assert all(verdicts[:60]) and not any(verdicts[95:120]) and all(verdicts[160:])
