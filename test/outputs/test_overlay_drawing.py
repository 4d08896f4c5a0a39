import numpy as np
import pytest

from hftrack_ros.core.boxes import Box
from hftrack_ros.events.types import Events
from hftrack_ros.outputs.overlay import STATE_COLOURS, draw_overlay, status_line
from hftrack_ros.tracking.target import State, Target

GREY = np.full((240, 320), 100, np.uint8)


@pytest.mark.parametrize("state", State)
def test_a_box_has_its_states_colour_and_the_frame_is_left_alone(state):
    frame = np.dstack([GREY] * 3)
    drawn = draw_overlay(frame, [Target(1, Box(50, 100, 60, 40), 0.5, state)])
    assert tuple(drawn[120, 50]) == tuple(drawn[139, 80]) == STATE_COLOURS[state]
    assert (drawn[120, 80] == 100).all()
    assert (frame == 100).all()


def test_events_tint_their_own_pixels_and_strays_are_skipped():
    events = Events(np.arange(4), np.array([5, 9, -1, 320]), np.array([7, 200, 3, 3]), np.array([1, 0, 1, 1]))
    drawn = draw_overlay(GREY, [], events)
    assert np.argwhere((drawn != 100).any(axis=2)).tolist() == [[7, 5], [200, 9]]
    assert drawn[7, 5].argmax() == 2  # red
    assert drawn[200, 9].argmax() == 0  # blue


def test_of_a_flood_the_newest_events_are_drawn():
    y, x = np.indices(GREY.shape).reshape(2, -1)
    tinted = (draw_overlay(GREY, [], Events(x, x, y, np.ones_like(x))) != 100).any(axis=2)
    assert tinted[:, -20:].all()
    assert not tinted[:, :280].any()


def test_the_score_map_shows_its_peak():
    scores = np.zeros((8, 8), np.float32)
    scores[6, 6] = 1
    drawn = draw_overlay(GREY, [Target(1, Box(9, 150, 9, 9), 1, State.TRACKING, score_map=scores)])
    inset = drawn[20:55, 266:315].sum(axis=2)
    assert np.unravel_index(inset.argmax(), inset.shape) == pytest.approx((27, 41), abs=2)


@pytest.mark.parametrize("box", [Box(np.nan, 0, 1, 1), Box(-1e12, 1e12, 5, 5)])
@pytest.mark.parametrize("shape", [(1, 1), (30, 2000, 3)])
def test_odd_boxes_and_sizes_still_draw(box, shape):
    target = Target(1, box, 0, State.LOST, score_map=np.ones((4, 4)))
    assert draw_overlay(np.zeros(shape, np.uint8), [target], status="é").shape == (*shape[:2], 3)


def test_the_status_line_leaves_out_what_is_unknown():
    assert status_line(29.97, 0.0123) == "30.0 Hz | latency 12.3 ms"
    assert status_line(note="simulated events") == "simulated events"
    assert (draw_overlay(GREY, [], status="30 Hz")[-10:, :30] != 100).any()
