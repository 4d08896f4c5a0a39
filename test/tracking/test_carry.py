"""Frames that the network may skip."""

import cv2
import numpy as np
import pytest
from blobs import BLUE, RED, World, ground, states

from hftrack_ros import Box
from hftrack_ros.tracking.config import MatcherConfig
from hftrack_ros.tracking.sources.matcher.candidates import Candidate
from hftrack_ros.tracking.sources.matcher.carry import Carry

BOX, LEAST = Box(300, 150, 60, 40), MatcherConfig().carry_correlation


def carry(image):
    return Carry(image, Candidate(BOX, 0.8, None))


@pytest.mark.parametrize("seed", range(8))
def test_a_shift_is_found_to_half_a_pixel(seed):
    image, shift = ground(seed), np.random.default_rng(seed).uniform(-5, 5, 2)
    moved = cv2.warpAffine(image, np.column_stack([np.eye(2), shift]), image.shape[1::-1])
    found = carry(image).find(moved, BOX, LEAST)
    np.testing.assert_allclose(found.box, (*(shift + BOX[:2]), 60, 40), atol=0.5)


@pytest.mark.parametrize("first", [ground(), np.full_like(ground(), 90)], ids=["changed", "flat"])
@pytest.mark.parametrize("second", [ground(1), np.full_like(ground(), 90)], ids=["other", "flat"])
def test_other_or_flat_pixels_go_to_the_network(first, second):
    assert carry(first).find(second, BOX, LEAST) is None


def test_so_does_a_frame_after_a_pause():
    world = World({RED: (100, 150)})
    world.step({RED: (100, 150)})
    world.step({RED: (100, 150)}, frames=30)
    assert world.engine.passes == 2


def test_a_steady_target_takes_a_pass_in_every_third_frame():
    world = World({RED: (100, 150)})
    assert set(states(world.run(2, lambda time: {RED: (100 + 60 * time, 150)}))) == {"t"}
    assert 20 <= world.engine.passes <= 30


def test_beside_a_distractor_it_takes_one_in_each():
    things = {RED: (300, 150), BLUE: (335, 150)}
    world = World(things)
    world.engine.runner_up = 0.2
    world.run(1, things)
    assert world.engine.passes >= 30
