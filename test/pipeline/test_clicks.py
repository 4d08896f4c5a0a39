"""Clicks, points and corrections in a live pipeline, on the demo's generated scene."""

import threading

import numpy as np
import pytest

from hftrack_ros import Box, HftrackError, Tracker
from hftrack_ros.core.boxes import overlap
from hftrack_ros.demo.scene import Scene
from hftrack_ros.events.types import Frame
from hftrack_ros.pipeline import clicks
from hftrack_ros.pipeline.options import Options
from hftrack_ros.pipeline.picking import Detection
from hftrack_ros.pipeline.pipeline import Pipeline
from hftrack_ros.tracking.sources.guide.source import GuideSource

SCENE = Scene(seconds=0.8)
CAR = [Box(*box) for box in SCENE.boxes.tolist()]
GREY_CAR = Box(191, 149, 81, 51)


@pytest.fixture(scope="module")
def frames():
    return [Frame(image, stamp) for stamp, image, _ in SCENE.play()]


@pytest.fixture(scope="module")
def guided(guide_weights):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HFTRACK_GUIDE_DIR", str(guide_weights.parent))
        return Tracker.load("wdt-small", "cpu", guide="fast")


@pytest.fixture
def plain(trackers):
    return trackers["wdt-small"]


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """However busy the machine, no click is forgotten."""
    monkeypatch.setattr(clicks, "PATIENCE", 600.0)


def live(tracker, frames, history=30):
    pipeline = Pipeline(tracker, Options(frame_history=history, skip_frames=False), live=True)
    play(pipeline, frames)
    return pipeline


def play(pipeline, frames):
    for frame in frames:
        pipeline.push(frame)
        step = pipeline.step(10)
    return step


def answer(pipeline, future):
    while not future.done():
        pipeline.step(0.02)
    return future.result()


def click(pipeline, point, frame=None, **options):
    chosen = answer(pipeline, pipeline.click(point, frame and frame.stamp, **options))
    return chosen and chosen[0]


def corners(box):
    return box[:2], (box.x + box.w, box.y + box.h)


def test_a_click_chooses_the_object_in_the_frame_that_was_seen_and_outlines_it(guided, frames):
    pipeline = live(guided, frames)
    assert overlap(CAR[0], CAR[-1]) < 0.3
    target = click(pipeline, CAR[0].centre, frames[0])
    assert overlap(target.box, CAR[-1]) > 0.6 and overlap(target.mask.bounds(), CAR[-1]) > 0.6


def test_the_outline_is_there_before_the_guides_first_answer(guided, frames, monkeypatch):
    gate, look = threading.Event(), GuideSource.look
    monkeypatch.setattr(GuideSource, "look", lambda *arguments: gate.wait(60) and look(*arguments))
    monkeypatch.setattr(guided, "live", True)
    pipeline = live(guided, frames[:3])
    try:
        assert overlap(click(pipeline, CAR[0].centre, frames[0]).mask.bounds(), CAR[2]) > 0.6
        assert overlap(play(pipeline, frames[3:6]).targets[0].mask.bounds(), CAR[5]) > 0.6
    finally:
        gate.set()


def test_clicking_again_steps_through_readings_under_one_id_while_the_target_moves(guided, frames):
    pipeline, sizes = live(guided, frames[:1]), []
    for at in 0, 4, 8:
        target = click(pipeline, CAR[at].centre)
        assert [each.id for each in play(pipeline, frames[at + 1 : at + 5]).targets] == [1]
        sizes.append(Box.at(*np.subtract(target.box.centre, CAR[at].centre), *target.box[2:]))
    assert max(overlap(sizes[a], sizes[b]) for a, b in ((0, 1), (0, 2), (1, 2))) < 0.7


def test_clicks_on_two_cars_choose_each_in_turn_and_not_the_road_between(guided, frames):
    pipeline = live(guided, frames[:1])
    assert overlap(click(pipeline, GREY_CAR.centre).box, GREY_CAR) > 0.5
    assert overlap(click(pipeline, CAR[0].centre).box, CAR[0]) > 0.6
    assert guided.ids == [2]


def test_two_corners_make_a_box_with_the_guide_too(guided, frames):
    pipeline, (one, other) = live(guided, frames[:1]), corners(CAR[0])
    pipeline.click(one)
    hurried = click(pipeline, other)
    assert hurried.id == 1 and hurried.box == pytest.approx(CAR[0])
    pipeline = live(guided, frames[:1])
    click(pipeline, one)
    assert click(pipeline, other).box == pytest.approx(CAR[0]) and len(guided.ids) == 1
    assert click(pipeline, CAR[0].centre, corners_only=True) is None


def test_frames_are_tracked_while_the_guide_reads_a_point(guided, frames, monkeypatch):
    gate, read = threading.Event(), clicks.read_click
    monkeypatch.setattr(clicks, "read_click", lambda *arguments: gate.wait(60) and read(*arguments))
    pipeline = live(guided, frames[:1], history=0)
    future = pipeline.set_target((*CAR[0].centre, 0, 0))
    assert play(pipeline, frames[1:4]).index == 3 and not future.done()
    gate.set()
    assert overlap(answer(pipeline, future).box, CAR[3]) > 0.6


def test_a_point_steps_only_if_it_names_the_target(guided, frames):
    pipeline, point = live(guided, frames[:1]), (*CAR[0].centre, 0, 0)
    first, again = (answer(pipeline, pipeline.set_target(point, keep_others=False)) for _ in range(2))
    stepped = answer(pipeline, pipeline.set_target(point, id=again.id))
    assert (again.id, again.box) == (2, first.box)
    assert stepped.id == 2 and overlap(stepped.box, first.box) < 0.6
    with pytest.raises(HftrackError, match="outside the 640x360 image"):
        answer(pipeline, pipeline.set_target((700, 9, 0, 0)))


def test_without_the_guide_clicks_are_corners_and_a_point_says_what_to_run(plain, frames, monkeypatch):
    pipeline = live(plain, frames[:1])
    assert click(pipeline, (300, 10)) is None and pipeline.clicks.corner() == (300, 10)
    assert click(pipeline, (100, 50)).box == (100, 10, 200, 40)
    click(pipeline, (1, 1))
    monkeypatch.setattr(clicks, "PATIENCE", 0.0)
    assert click(pipeline, (10, 10)) is None  # a forgotten corner does not spoil the next box
    with pytest.raises(HftrackError, match="hftrack download"):
        answer(pipeline, pipeline.set_target((50, 50, 0, 0)))
    assert plain.ids == [1]


def test_the_frame_of_a_first_corner_is_kept_for_the_second(plain, frames, monkeypatch):
    monkeypatch.setattr("hftrack_ros.pipeline.pipeline.HOLD", 600.0)
    pipeline, (one, other) = live(plain, frames[:1], history=0), corners(CAR[0])
    click(pipeline, one, frames[0])
    play(pipeline, frames[1:])
    assert overlap(click(pipeline, other, frames[0]).box, CAR[-1]) > 0.6


def test_a_click_takes_the_smallest_detection_under_it(plain, frames):
    pipeline = live(plain, frames[:1])
    bus, rider = Detection(Box(0, 0, 200, 100), 0, "bus"), Detection(Box(20, 20, 10, 30), 0, "person")
    target, name = answer(pipeline, pipeline.click((25, 25), None, [bus, rider]))
    assert (target.box, name) == (rider.box, "person")


def test_a_slow_detectors_box_is_started_on_its_own_frame(plain, frames):
    pipeline, late = live(plain, frames), Detection(CAR[0], frames[0].stamp, "car")
    assert overlap(click(pipeline, CAR[0].centre, frames[-1], detections=[late]).box, CAR[-1]) > 0.6


def test_a_correction_keeps_the_id_the_order_and_the_others_and_catches_up(plain, frames):
    pipeline = live(plain, frames[:1])
    for box in GREY_CAR, (40, 250, 60, 60):
        answer(pipeline, pipeline.set_target(box))
    play(pipeline, frames[1:-1])
    corrected = answer(pipeline, pipeline.set_target(CAR[4], frames[4].stamp, keep_others=False, id=1))
    assert corrected.id == 1 and overlap(corrected.box, CAR[-2]) > 0.6
    assert overlap(pipeline.estimate(frames[-2].stamp + 1000).targets[0].box, CAR[-2]) > 0.6
    first, second = play(pipeline, frames[-1:]).targets
    assert (first.id, first.state, second.id) == (1, "tracking", 2) and overlap(first.box, CAR[-1]) > 0.6
    with pytest.raises(HftrackError, match="no target 9"):
        answer(pipeline, pipeline.set_target(CAR[-1], id=9))
