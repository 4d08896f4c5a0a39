"""The hard cases that are made from real footage, with the shipped weights."""

import importlib.util
import sys

import numpy as np
import pytest
from test_generated_footage import guide, track  # noqa: F401 (a fixture)
from test_hard_footage import frames, is_tracking, truth

from hftrack_ros import Tracker
from hftrack_ros.core.boxes import iou
from hftrack_ros.events.types import SECOND


@pytest.fixture(scope="module")
def case(shared):
    pytest.importorskip("av")
    spec = importlib.util.spec_from_file_location("make_videos", shared / "cases/make_videos.py")
    module = importlib.util.module_from_spec(spec)
    sys.dont_write_bytecode, before = True, sys.dont_write_bytecode
    spec.loader.exec_module(module)
    sys.dont_write_bytecode = before
    return lambda name: module.CASES[name]()


def right_and_wrong(footage, guide="none"):  # noqa: F811
    """The share of frames that say tracking on the target, and how many say so beside it."""
    footage = list(footage)
    overlaps, tracking = track(footage, guide)
    shown = np.isfinite([box[0] for _, box in footage])
    return np.mean(tracking & (overlaps >= 0.1)), np.sum(tracking & (overlaps < 0.1) & shown)


@pytest.mark.parametrize(
    "name",
    [
        *("approach", "needle", "row", "zoomin_car", "zoomjump_car", "zoomoutjump_car"),
        *("night_car", "osd_car", "fpv_bike", "pong", "thin500x10", "sat_steady"),
    ],
)
def test_it_is_followed_and_says_so(case, name):
    right, wrong = right_and_wrong(case(name))
    assert right >= 0.9 and wrong <= 2 * (name == "pong")  # a ball of 2 px is missed by 3 at the bat


def test_a_target_that_wraps_round_a_panorama_is_followed_and_the_guide_confirms_it(case, guide_ready):
    assert track(case("seam"))[0][-35:].min() > 0.5
    right, wrong = right_and_wrong(case("seam"), "fast")
    assert right >= 0.9 and wrong <= 1  # the label of a split target jumps between its halves


@pytest.mark.parametrize(("name", "plain"), [("grey_person", "plain240_person"), ("hunting", "plain_man")])
def test_a_change_of_colour_or_exposure_costs_under_a_tenth(case, guide_ready, name, plain):
    right, wrong = right_and_wrong(footage := list(case(name)), "fast")
    boxes = [(image, *map(int, box)) for image, box in footage]
    blank = np.mean([(image[y : y + h, x : x + w] == 255).mean() > 0.9 for image, x, y, w, h in boxes])
    assert right >= 0.9 * right_and_wrong(case(plain))[0] - blank and not wrong


@pytest.mark.parametrize("name", ["edge_enter", "edge_enter_bike", "edge_enter_ball"])
def test_a_target_picked_while_mostly_outside_is_taken_whole(case, guide_ready, name):
    overlaps, tracking = track(case(name), "fast")
    assert overlaps[-30:].mean() > 0.5 and tracking[-30:].all()


@pytest.mark.parametrize("name", ["sat_fade", "sat_fade2", "sat_fade3", "sat_fade4", "sat_fade5"])
def test_a_star_is_never_taken_for_a_faded_satellite(case, name):
    overlaps, tracking = track(case(name))
    wrong = tracking & (overlaps < 0.1)
    assert tracking[:50].mean() > 0.9 and not wrong[50:].any()
    assert wrong[:50].sum() <= 1  # a star that crosses the satellite may drag the box for a frame


def test_nobody_is_taken_for_a_person_who_has_walked_out(shared, guide):  # noqa: F811
    images = list(frames(shared / "data/crowds/val/PETS09-S2L1"))[112:217]
    _, tracking = track(((image, (446, 206, 25, 80)) for image in images), guide)
    assert tracking[:30].mean() > 0.7 and not tracking[50:].any()


def test_the_guide_confirms_a_car_that_returns_changed_within_two_seconds(shared, guide_ready):
    folder, rate = shared / "data/videos/val/uav10_car14", 10
    boxes, tracker, images = truth(folder), Tracker.load("wdt-small", "cpu", guide="fast"), frames(folder)
    seen = [tracker.init(next(images), boxes[0], stamp=0)]
    seen += [tracker.update(image, stamp=at * SECOND // rate) for at, image in enumerate(images, 1)]
    overlaps, back = (
        iou(np.array([each.box for each in seen]), boxes),
        np.isnan(boxes[:, 0]).nonzero()[0][-1] + 1,
    )
    assert (overlaps[back : back + rate] > 0.5).any()
    assert np.mean((is_tracking(seen) & (overlaps > 0.1))[back + 2 * rate :]) > 0.9
