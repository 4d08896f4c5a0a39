"""The tracker, the estimator and the controller around a simulated gimbal, in simulated time."""

import numpy as np
import pytest

from hftrack_ros import Tracker
from hftrack_ros.bench.following import MISMOUNTED, MOUNTED, simulate
from hftrack_ros.bench.gimbal import Gimbal, Link, steady_clip


@pytest.fixture(scope="module")
def tracker():
    return Tracker.load("wdt-small", "cpu", guide="none")


@pytest.mark.parametrize("link", [Link(), Link(imu=False), Link(delay=0.15), Link(False, 0.15)], ids=str)
def test_it_settles_on_a_steady_target(tracker, link):
    errors = simulate(Gimbal(steady_clip(60)), tracker, link).errors
    assert errors[-15:].max() < (16 if link.delay and not link.imu else 4)


def test_the_line_of_sights_rate_is_within_a_tenth_while_the_camera_sways(tracker):
    assert np.median(simulate(Gimbal(steady_clip(60), sway=0.2), tracker, Link()).rate_errors[60:]) < 0.1


@pytest.mark.parametrize("link", [Link(), Link(imu=False)], ids=str)
def test_it_stops_on_a_frozen_picture(tracker, link):
    gimbal = Gimbal(steady_clip(30))
    picture = gimbal.view()
    box = gimbal.box()._replace(x=60)
    gimbal.view, gimbal.box = lambda: np.roll(picture, -158, axis=1), lambda: box
    errors = simulate(gimbal, tracker, link).errors
    assert gimbal.command == (0, 0) and errors[-1] > 160  # it did turn


def test_a_mounted_imu_centres_as_the_default_one_and_a_wrong_one_as_none(tracker):
    def error(link):
        return np.median(simulate(Gimbal(steady_clip(45)), tracker, link).errors[15:])

    assert error(MOUNTED) == pytest.approx(error(Link()), abs=0.3)
    without = error(Link(imu=False))
    assert all(error(link) < without + 0.5 for link in MISMOUNTED)


@pytest.mark.parametrize("link", [Link(), Link(imu=False)], ids=str)
def test_a_still_target_with_no_noise_stays_tracking_and_is_followed_when_it_moves(tracker, link):
    moving = steady_clip(30)
    frames, order = list(moving.frames()), [0] * 60 + list(range(30))
    clip = moving._replace(frames=lambda: (frames[each] for each in order), boxes=moving.boxes[order])
    outcome = simulate(Gimbal(clip), tracker, link)
    assert set(outcome.states) == {"tracking"} and outcome.errors[-10:].max() < 4
