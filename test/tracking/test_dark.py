"""Frames that fail while the events go on, in generated scenes."""

from functools import cache

import cv2
import numpy as np
import pytest
from event_scenes import between, noise, path, record, scene

from hftrack_ros import Tracker
from hftrack_ros.core.boxes import overlap
from hftrack_ros.engines.load import load_engine
from hftrack_ros.events.types import SECOND, Events

PERIOD, LIT = SECOND // 30, 5
FAILURES = {
    "black": np.zeros_like,
    "white": lambda image: cv2.convertScaleAbs(image, alpha=6),
    "blurred": lambda image: cv2.blur(image, (41, 1)),
}
engine = cache(lambda: load_engine("hftrack-small", "cpu"))


def follow(truth, events, frames, spoil=np.zeros_like):
    """Each frame's target and its overlap with the truth, from the first spoilt frame on."""
    tracker, picture, found = Tracker(engine()), scene(truth), []
    tracker.init(picture(0), truth(0), Events.empty(), 0)
    for number in range(1, frames):
        image, stamp = picture(number / 30), number * PERIOD
        window = between(events, stamp - PERIOD, stamp)
        target = tracker.update(image if number < LIT else spoil(image), window, stamp)
        found.append((target.state, overlap(target.box, truth(number / 30))))
    return found[LIT - 1 :]


@pytest.mark.parametrize("failure", FAILURES)
def test_a_target_is_followed_around_a_corner(failure):
    truth = path((0, 30, 30, 28), (0.6, 130, 35, 28), (1.2, 90, 90, 28))
    states, overlaps = zip(*follow(truth, record(scene(truth), 1.2), 36, FAILURES[failure]), strict=True)
    assert min(overlaps) > 0.5 and states.count("tracking") > 0.8 * len(states)


def test_a_target_that_leaps_in_the_dark_is_searched_for():
    truth = path((0, 30, 30, 28), (0.5, 70, 30, 28), (0.501, 160, 90, 28), (1.6, 80, 85, 28))
    assert min(share for _, share in follow(truth, record(scene(truth), 1.6), 48)[-8:]) > 0.5


def test_a_target_that_stops_in_the_dark_is_held_until_it_moves_again():
    truth = path((0, 30, 40, 28), (0.5, 90, 40, 28), (1.3, 90, 40, 28), (1.8, 150, 70, 28))
    found = follow(truth, record(scene(truth), 1.8), 54)
    assert {state for state, _ in found[18:33]} == {"uncertain"}
    assert min(share for _, share in found) > 0.4


@pytest.mark.parametrize("hz", [0.1, 5, 50])
def test_noise_in_black_frames_is_never_tracking(hz):
    events = noise(np.random.default_rng(0), LIT * PERIOD - PERIOD, 2 * SECOND, hz)
    found = follow(path((0, 60, 60, 28)), events[events.t.argsort()], 60)
    assert {state for state, _ in found} == {"uncertain"}
