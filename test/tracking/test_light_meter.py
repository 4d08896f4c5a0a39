"""Which frames need the events."""

import cv2
import numpy as np
import pytest

from hftrack_ros import Box
from hftrack_ros.tracking.sources.events.config import EventsConfig
from hftrack_ros.tracking.sources.events.visibility import LightMeter, Visibility

BOX = Box(300, 160, 40, 40)
SCENE = cv2.resize(np.random.default_rng(0).integers(60, 200, (90, 160, 3), np.uint8), (640, 360))


def with_patch(level):
    return cv2.rectangle(SCENE.copy(), (200, 80), (440, 280), (level,) * 3, -1)


def visibility(image):
    return LightMeter(SCENE, BOX, EventsConfig()).see(image, BOX)


@pytest.mark.parametrize("image", [SCENE, SCENE[..., 1], with_patch(130)], ids=["colour", "grey", "wall"])
def test_a_sharp_lit_frame_is_clear_even_if_a_wall_hides_the_target(image):
    assert visibility(image) is Visibility.CLEAR


@pytest.mark.parametrize("level", [10, 255], ids=["shadow", "glare"])
def test_a_black_or_white_place_is_blind(level):
    assert visibility(with_patch(level)) is Visibility.BLIND


@pytest.mark.parametrize("streak", [(21, 1), (1, 21)], ids=["pan", "tilt"])
def test_a_blurred_frame_is_poor(streak):
    assert visibility(cv2.blur(SCENE, streak)) is Visibility.POOR
