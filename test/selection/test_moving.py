"""The motion detector on generated frames and simulated events."""

import cv2
import numpy as np
import pytest
from moving_scenes import SIZE, bush, events, finds, flicker, frames, leaves, passing

from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.selection.moving import MotionDetector
from hftrack_ros.selection.moving.patches import find_patches

THINGS = {
    "textured": {"kind": "textured"},
    "plain, so that only its edges change": {"kind": "square", "plain": True},
    "from a panning camera": {"kind": "textured", "velocity": (70, 40), "pan": (-80, 10), "start": (150, 80)},
    "faster than its own size": {"kind": "disc", "velocity": (600, 100), "start": (-110, 40)},
    "entering": {"kind": "square", "velocity": (100, 0), "start": (-40, 60)},
}
NOTHING = {
    "a pan": lambda: passing(None, pan=(90, 30)),
    "a zoom": lambda: passing(None, zoom=0.4),
    "leaves": leaves,
    "a bush": bush,
    "a lamp": lambda: flicker(7, lamp=True),
    "the room's light": lambda: flicker(7, lamp=False),
}


@pytest.mark.parametrize("footage", [frames, events])
@pytest.mark.parametrize("name", THINGS)
def test_a_moving_thing_is_found_whole_and_nothing_else(name, footage):
    found = list(finds(footage(passing(**THINGS[name]), 0.8)))
    overlaps = [overlap(box, truth) for _, box, (truth,) in found]
    assert overlaps and overlaps[0] > 0.5 and min(overlaps) > 0


@pytest.mark.parametrize("footage", [frames, events])
@pytest.mark.parametrize("name", NOTHING)
def test_what_gets_nowhere_starts_nothing(name, footage):
    assert not list(finds(footage(NOTHING[name](), 1.5)))


@pytest.mark.parametrize(("footage", "noise"), [(frames, 25), (events, 0.1), (events, 5), (events, 50)])
def test_noise_starts_nothing(footage, noise):
    still = passing(None)(0)
    assert not list(finds(footage(lambda _: still, 2, noise)))


def test_a_thing_that_the_camera_follows_moves_against_the_scene():
    (_, box, (truth,)), *_ = finds(frames(passing("textured", (100, 0), pan=(-100, 0)), 0.6))
    assert overlap(box, truth) > 0.7


def test_cuts_start_nothing():
    views = [passing(None, seed=seed)(0) for seed in range(6)]
    assert not list(finds(frames(lambda t: views[int(t * 4)], 1.5)))


def test_a_target_is_not_found_again_until_it_is_given_up():
    detector, seconds = MotionDetector(), []
    for image, _, stamp, boxes in frames(passing("textured"), 1.6):
        if detector.update(image, None, stamp, SIZE, boxes if stamp < SECOND else []):
            seconds.append(stamp / SECOND)
    assert seconds and min(seconds) > 1


def test_boxes_are_in_the_pixels_of_a_large_colour_frame():
    detector, overlaps = MotionDetector(), []
    for image, _, stamp, (truth,) in frames(passing("textured"), 0.6):
        large = cv2.resize(cv2.cvtColor(image, cv2.COLOR_GRAY2BGR), (1600, 1200))
        found = detector.update(large, None, stamp, (1600, 1200), [])
        overlaps += [overlap(box, Box(*np.multiply(truth, 4))) for box in found]
    assert overlaps and min(overlaps) > 0.7


def test_it_starts_afresh_when_the_time_or_the_size_jumps():
    footage = list(frames(passing("textured"), 0.7))
    detector = MotionDetector()
    detector.update(np.zeros((90, 120), np.uint8), None, 0, (120, 90), [])
    runs = [[detector.update(image, None, stamp, SIZE, []) for image, _, stamp, _ in footage] for _ in "ab"]
    assert runs[0] == runs[1] and any(runs[0])


@pytest.mark.parametrize("size", [(1, 1), (17, 16), (4000, 3), (20, 3000)])
def test_odd_sizes_and_empty_windows_give_nothing(size):
    random, framed, frameless = np.random.default_rng(0), MotionDetector(), MotionDetector()
    for stamp in range(0, SECOND, SECOND // 10):
        assert not framed.update(random.integers(256, size=size[::-1], dtype=np.uint8), None, stamp, size, [])
        assert not frameless.update(None, Events.empty() if stamp else None, stamp, size, [])


@pytest.mark.parametrize("seed", range(10))
def test_the_patch_of_a_filled_rectangle_is_that_rectangle(seed):
    x, y, w, h = np.random.default_rng(seed).integers(3, 40, 4)
    weight = np.zeros((144, 256), np.uint8)
    weight[y : y + h, x : x + w] = 255
    ((box, area),) = find_patches(weight, [])
    assert box == pytest.approx((x, y, w, h)) and area == w * h
