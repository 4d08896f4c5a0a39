"""Tracking on events alone: simulated scenes for each rule."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from event_scenes import SIZE, between, noise, path, record, scene

from hftrack_ros import Tracker
from hftrack_ros.core.boxes import Box, iou, overlap
from hftrack_ros.engines.load import load_engine
from hftrack_ros.events.structure import shows_something
from hftrack_ros.events.types import SECOND, Events

engine = cache(lambda: load_engine("hftrack-small", "cpu"))


def started(*boxes):
    tracker = Tracker(engine())
    tracker.sensor_size = SIZE
    for box in boxes:
        tracker.add(None, box, Events.empty(), 0)
    return tracker


class Run:
    """A track over a scene, from an empty first window."""

    def __init__(self, truth, events, seconds, window=0.01, first=None):
        self.times = np.arange(1, round(seconds / window) + 1) * window
        stamps = [0, *(round(time * SECOND) for time in self.times)]
        tracker = started(first or truth(0))
        self.targets = [
            tracker.update(None, between(events, start, end), end) for start, end in pairwise(stamps)
        ]
        boxes = np.array([target.box for target in self.targets])
        self.overlaps = iou(boxes, np.array([truth(time) for time in self.times]))

    def states(self, start, end=np.inf):
        return {
            str(each.state) for each, at in zip(self.targets, self.times, strict=True) if start <= at <= end
        }

    def worst(self, start=0, end=np.inf):
        return self.overlaps[(self.times >= start) & (self.times <= end)].min()


def run(seconds, truth, *others, **more):
    return Run(truth, record(scene(truth, *others, **more), seconds), seconds)


@pytest.mark.parametrize("window", [0.002, 0.02, 0.1])
def test_any_window_length_follows_a_fast_target(window):
    truth = path((0, 25, 40, 24), (0.4, 175, 80, 24))
    result = Run(truth, record(scene(truth), 0.4, rate=500), 0.4, window)
    assert result.worst(0.1) > 0.65
    assert result.states(0.1) == {"tracking"}
    assert result.targets[-1].velocity == pytest.approx((375, 100), abs=50)


@pytest.mark.parametrize(("first", "last"), [(20, 48), (48, 20)])
def test_the_box_changes_size(first, last):
    result = run(1.2, path((0, 40, 40, first), (1.2, 160, 80, last)))
    assert result.targets[-1].box[2:] == pytest.approx((last, last), rel=0.2)
    assert result.worst() > 0.6


@pytest.mark.parametrize("onward", [(150, 40), (50, 40), (100, 90)], ids=["on", "back", "aside"])
def test_a_target_that_stops_is_held_until_it_moves_again(onward):
    result = run(1.6, path((0, 40, 40, 26), (0.5, 100, 40, 26), (1.2, 100, 40, 26), (1.6, *onward, 26)))
    assert result.states(0.65, 1.2) == {"uncertain"}
    assert result.worst(0.65, 1.2) > 0.75
    assert result.states(1.35) == {"tracking"}
    assert result.worst(1.35) > 0.6


def test_a_look_alike_that_passes_does_not_take_a_resting_target_along():
    truth = path((0, 60, 60, 24), (0.3, 100, 60, 24))
    result = run(1.4, truth, path((0.5, 215, 64, 24), (1.4, 20, 64, 24)))
    assert result.states(0.45) == {"uncertain"}
    assert result.worst(0.45) > 0.75


def test_a_target_that_leaves_is_lost_until_it_comes_back():
    result = run(1.5, path((0, 140, 60, 24), (0.5, 230, 60, 24), (0.9, 230, 60, 24), (1.5, 120, 60, 24)))
    assert "tracking" not in result.states(0.38, 0.95) and result.states(0.5, 0.95) == {"lost"}
    assert result.states(1.25) == {"tracking"}
    assert result.worst(1.25) > 0.6


def test_the_next_one_to_leave_by_the_same_way_is_not_the_target():
    truth, behind = (path((0, x, 60, 24), (1.3, x + 230, 60, 24)) for x in (150, 20))
    result = run(1.3, truth, behind)
    assert "tracking" not in result.states(0.36) and result.states(0.46) == {"lost"}


def test_a_target_is_found_again_beyond_a_wall():
    result = run(1.2, path((0, 20, 60, 22), (1.2, 185, 60, 22)), wall=slice(80, 125))
    assert "tracking" not in result.states(0.6, 0.66)
    assert result.states(1.05) == {"tracking"}
    assert result.worst(1.05) > 0.5


@pytest.mark.parametrize("drawn", [Box(110, 45, 30, 30), Box(118, 53, 14, 14)], ids=["fitting", "small"])
def test_a_box_waits_for_its_target_and_takes_the_whole_of_it(drawn):
    truth = path((0, 25, 60, 36), (1.2, 175, 60, 36))
    result = Run(truth, record(scene(truth), 1.2), 1.2, first=drawn)
    assert result.states(0, 0.55) == {"uncertain"} and result.targets[54].box == drawn
    assert result.states(1.0) == {"tracking"} and result.worst(1.0) > 0.6


def test_a_target_that_is_picked_while_it_enters_gets_a_whole_box():
    truth = path((0, -6, 60, 40), (1.0, 100, 60, 40))
    result = Run(truth, record(scene(truth), 1.0), 1.0, first=Box(0, 40, 14, 40))
    assert result.states(0.7) == {"tracking"} and result.worst(0.7) > 0.65


def together(seconds, truths, starts, window=SECOND // 100):
    """Each window's targets, for one track from each of the boxes `starts`."""
    events = record(scene(*truths), seconds)
    tracker = started(*starts)
    return [
        tracker.update_all(None, between(events, end - window, end), stamp=end)
        for end in range(window, round(seconds * SECOND) + 1, window)
    ]


def share_an_object(targets):
    first, second = targets
    return first.state == second.state == "tracking" and overlap(first.box, second.box) > 0.4


def test_of_two_ids_on_one_object_one_is_tracking():
    truth = path((0, 40, 40, 26), (0.5, 140, 60, 26))
    found = together(0.5, [truth], [truth(0), truth(0.01)])
    assert not any(map(share_an_object, found))
    (kept,) = (each for each in found[-1] if each.state == "tracking")
    assert overlap(kept.box, truth(0.5)) > 0.6


@pytest.mark.parametrize("window", [SECOND // 100, SECOND // 20])
@pytest.mark.parametrize("start", [(160, 62, 40, 62), (60, 60, 130, 60), (50, 30, 150, 92)], ids=str)
def test_like_targets_that_cross_keep_their_ids(start, window):
    truths = path((0, 20, 60, 24), (1, 180, 60, 24)), path((0, *start[:2], 24), (1, *start[2:], 24))
    found = together(1, truths, [each(0) for each in truths], window)
    assert not any(map(share_an_object, found))
    for target, truth in zip(found[-1], truths, strict=True):
        assert target.state == "tracking" and overlap(target.box, truth(1)) > 0.5


def test_a_target_that_fades_into_a_moving_background_is_not_tracking():
    truth = path((0, 130, 60, 28), (1.2, 82, 60, 28))
    there, gone = scene(truth, pan=-60), scene(pan=-60)

    def picture(time):
        share = np.clip((time - 0.2) / 0.5, 0, 1)
        return ((1 - share) * there(time) + share * gone(time)).astype(np.uint8)

    result = Run(truth, record(picture, 1.2), 1.2)
    assert result.states(0.1, 0.3) == {"tracking"}
    assert "tracking" not in result.states(0.9)


def test_a_moving_camera():
    result = run(0.8, path((0, 40, 40, 28), (0.4, 100, 70, 28), (0.8, 150, 50, 28)), pan=-120)
    assert result.worst() > 0.6


def test_a_target_that_is_gone_from_a_moving_picture_is_lost():
    result = run(1.2, path((0, 60, 60, 28), (0.4, 90, 60, 28), (0.401, 90, -99, 28)), pan=-120)
    assert "tracking" not in result.states(0.5)
    assert result.states(1.0) == {"lost"}


@pytest.mark.parametrize("hz", [0.1, 5, 50])
def test_noise_is_never_tracking(hz):
    truth = path((0, 40, 40, 26), (0.3, 80, 40, 26))
    background = noise(np.random.default_rng(0), 3 * SECOND // 10, SECOND, hz)
    events = Events.join([record(scene(truth), 0.3), background[background.t.argsort()]])
    assert Run(truth, events, 1.0).states(0.42) == {"uncertain"}
    assert Run(path((0, 150, 90, 30)), events, 1.0).states(0) == {"uncertain"}


def test_a_clock_step_a_long_silence_and_unsorted_events_change_nothing():
    truth = path((0, 40, 40, 26), (0.4, 120, 40, 26))
    events, step, hour = record(scene(truth), 0.4), SECOND // 50, 3600 * SECOND
    plain, moved = started(truth(0)), started(truth(0))
    for end in range(step, 21 * step, step):
        window, shift = between(events, end - step, end), -hour * (end > 10 * step)
        moved.shift_clock(shift * (end == 11 * step))
        expected = plain.update(None, window, end)
        found = moved.update(None, replace(window, t=window.t + shift)[::-1], end + shift)
    assert found.box == pytest.approx(expected.box, abs=0.5)
    held = plain.update(None, Events.empty(), 1000 * hour)
    assert held.state == "uncertain"
    assert held.box == pytest.approx(truth(1), abs=4)


def test_any_box_and_any_events_give_a_box_on_the_sensor():
    random, events = np.random.default_rng(0), record(scene(pan=300), 0.1)
    for _ in range(25):
        width, height = np.exp(random.uniform(np.log(2), np.log(SIZE)))
        box = Box(*random.uniform(0, (SIZE[0] - width, SIZE[1] - height)), width, height)
        tracker, start = started(box), 0
        for end in np.sort(random.integers(SECOND // 10, size=4)).tolist():
            x, y, w, h = tracker.update(None, between(events, start, end), end).box
            assert 0 <= x < x + w <= SIZE[0] + 1e-6
            assert 0 <= y < y + h <= SIZE[1] + 1e-6
            start = end


def test_structure_tells_edges_from_noise_flicker_and_hot_pixels():
    random, box = np.random.default_rng(0), Box(20, 20, 50, 50)
    edges = record(scene(path((0, 40, 45, 26), (0.03, 44, 45, 26))), 0.03, noise_hz=5)
    assert shows_something(edges, box)
    for hz in np.geomspace(0.01, 100, 40):
        events = noise(random, 0, SECOND // 30, hz)
        flicker, hot = (
            replace(events, p=events.p * 0),
            replace(events, x=events.x // 40 * 40, y=events.y // 40 * 40),
        )
        assert not any(shows_something(each, box) for each in (events, flicker, hot))
