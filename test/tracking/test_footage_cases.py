"""The hard cases that are made from real footage, with the shipped weights."""

import importlib.util
import sys

import numpy as np
import pytest
from test_generated_footage import guide, track  # noqa: F401 (a fixture)
from test_hard_footage import frames, truth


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
    overlaps, tracking = track(footage, guide)
    return np.mean(tracking & (overlaps >= 0.1)), np.sum(tracking & (overlaps < 0.1))


@pytest.mark.parametrize(
    "name",
    [
        *("approach", "needle", "row", "zoomin_car", "zoomjump_car", "zoomoutjump_car"),
        *("night_car", "osd_car", "fpv_bike", "pong", "thin500x10", "seam", "sat_steady"),
    ],
)
def test_it_is_followed_and_says_so(case, name):
    right, wrong = right_and_wrong(case(name))
    assert right >= 0.9 and wrong <= (name == "seam")  # the label of a split target jumps between its halves


@pytest.mark.parametrize(("name", "plain"), [("grey_person", "plain240_person"), ("hunting", "plain_man")])
def test_a_change_of_colour_or_exposure_costs_under_a_tenth(case, guide_ready, name, plain):
    right, wrong = right_and_wrong(case(name), "fast")
    assert right >= 0.9 * right_and_wrong(case(plain))[0] and not wrong


@pytest.mark.parametrize("name", ["edge_enter", "edge_enter_bike", "edge_enter_ball"])
def test_a_target_picked_while_mostly_outside_is_taken_whole(case, guide_ready, name):
    overlaps, tracking = track(case(name), "fast")
    assert overlaps[-30:].mean() > 0.5 and tracking[-30:].all()


@pytest.mark.parametrize("name", ["sat_fade", "sat_fade2", "sat_fade3", "sat_fade4", "sat_fade5"])
def test_a_star_is_never_taken_for_a_faded_satellite(case, name):
    assert right_and_wrong(case(name))[1] == 0


def test_nobody_is_taken_for_a_person_who_has_walked_out(shared, guide):  # noqa: F811
    images = list(frames(shared / "data/crowds/val/PETS09-S2L1"))[112:217]
    _, tracking = track(((image, (446, 206, 25, 80)) for image in images), guide)
    assert tracking[:30].mean() > 0.7 and not tracking[50:].any()


def test_a_car_that_leaves_and_returns_is_confirmed_within_a_second(shared, guide):  # noqa: F811
    folder = shared / "data/videos/val/uav10_car14"
    boxes = truth(folder)
    overlaps, tracking = track(zip(frames(folder), boxes, strict=True), guide)
    back = np.flatnonzero(np.isnan(boxes[:, 0]))[-1] + 1
    assert (tracking & (overlaps > 0.5))[back : back + 30].any()
