"""Frozen frames, noise, and events that disagree with the frames: as verdicts, and through the tracker."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from event_scenes import SIZE, between, noise, path, record, scene

from hftrack_ros import Tracker
from hftrack_ros.core.boxes import overlap
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.tracking.health import Fault, InputHealth

PERIOD = SECOND // 30
TRUTH = path((0, 40, 40, 28), (0.7, 110, 85, 28), (1.4, 170, 40, 28))
BLACK = np.zeros(SIZE[::-1], np.uint8)


@cache
def footage(pan=0):
    """Each frame with its events."""
    picture = scene(TRUTH, pan=pan)
    events = record(picture, 1.4, rate=60)
    return [(picture(i / 30), between(events, (i - 1) * PERIOD, i * PERIOD)) for i in range(42)]


def verdicts(frames):
    health = InputHealth()
    return [health.check(*each, i * PERIOD, [TRUTH(i / 30)]) for i, each in enumerate(frames)]


def track(frames):
    """Each later frame's target, and the faults at the end."""
    tracker = Tracker.load("hftrack-small", "cpu")
    tracker.init(frames[0][0], TRUTH(0), frames[0][1], 0)
    return [tracker.update(*each, i * PERIOD) for i, each in enumerate(frames) if i], tracker.faults


def says_tracking_elsewhere(targets):
    return [
        i
        for i, each in enumerate(targets, 1)
        if each.state == "tracking" and overlap(each.box, TRUTH(i / 30)) < 0.1
    ]


def misplaced(kind, pan=0):
    frames = footage(pan)
    if kind == "late":
        return [(image, frames[i - 15][1]) for i, (image, _) in enumerate(frames)]
    move = {"mirrored": lambda x: SIZE[0] - 1 - x, "shifted": lambda x: (x + 35) % SIZE[0]}[kind]
    return [(image, replace(events, x=move(events.x))) for image, events in frames]


DEGRADED = {
    "clean": lambda image, _: image,
    "dark": lambda image, random: random.normal(0.03 * image, 4).clip(0).astype(np.uint8),
    "dim": lambda image, random: random.normal(0.3 * image, 8).clip(0).astype(np.uint8),
    "bright": lambda image, _: cv2.convertScaleAbs(image, alpha=6),
    "blur": lambda image, _: cv2.blur(image, (29, 1)),
    "blackout": lambda *_: BLACK,
}


@pytest.mark.parametrize("pan", [0, -120])
@pytest.mark.parametrize("condition", DEGRADED)
def test_poor_frames_are_no_fault(condition, pan):
    random = np.random.default_rng(0)
    frames = [
        (DEGRADED[condition](image, random) if i >= 5 else image, events)
        for i, (image, events) in enumerate(footage(pan))
    ]
    assert all(each[:3] == (False, True, []) for each in verdicts(frames))


def test_a_still_scene_and_a_repeated_frame_are_no_fault():
    random, frames = np.random.default_rng(0), footage()
    still = [(frames[0][0], noise(random, 0, PERIOD, 5)) for _ in range(30)]
    repeats = [(frames[i - (i % 5 == 4)][0], events) for i, (_, events) in enumerate(frames)]
    assert not any(each.faults for each in verdicts(still) + verdicts(repeats))


def test_a_frozen_camera_is_named_until_its_picture_changes():
    frames = footage()
    frozen = [(frames[5][0], events) for _, events in frames[6:12]] + [(frames[5][0], None)] * 3
    found = verdicts(frames[:6] + frozen + frames[15:18])
    assert [each.frozen for each in found] == [False] * 8 + [True] * 7 + [False] * 3
    assert found[14].faults == [Fault.FROZEN]


@pytest.mark.parametrize("pan", [0, -120])
@pytest.mark.parametrize("kind", ["mirrored", "shifted", "late"])
def test_misplaced_events_stay_distrusted_in_the_dark_until_they_agree(kind, pan):
    wrong = misplaced(kind, pan)
    found = verdicts(wrong[:10] + [(BLACK, events) for _, events in wrong[10:25]] + footage(pan)[25:])
    assert all(each[:3] == (False, False, [Fault.DISAGREE]) for each in found[9:25])
    assert found[-1][:3] == (False, True, [])


def test_the_tracker_leaves_the_place_of_a_frozen_picture():
    frames = footage()
    targets, faults = track(frames[:6] + [(frames[5][0], events) for _, events in frames[6:30]])
    assert faults == [Fault.FROZEN]
    assert not says_tracking_elsewhere(targets)
    assert overlap(targets[-1].box, TRUTH(29 / 30)) > 0.4


def test_noise_in_the_dark_is_never_tracking():
    random = np.random.default_rng(0)
    dark = [(BLACK, noise(random, (i - 1) * PERIOD, i * PERIOD, 5)) for i in range(10, 70)]
    targets, faults = track(footage()[:10] + dark)
    assert faults == [Fault.NOISE]
    assert "tracking" not in {each.state for each in targets[9:]}


@pytest.mark.parametrize("kind", ["mirrored", "late"])
def test_the_tracker_does_not_follow_misplaced_events_into_the_dark(kind):
    wrong = misplaced(kind)
    targets, faults = track(wrong[:10] + [(BLACK, events) for _, events in wrong[10:]])
    assert faults == [Fault.DISAGREE]
    assert not says_tracking_elsewhere(targets)


def test_events_alone_have_no_frame_to_find_fault_with():
    assert InputHealth().check(None, Events.empty(), 1, []) == (False, True, [], 0)


def compressed(image, random):
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(60, 96))]
    return cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_UNCHANGED)


def turning(images, pixels):
    health, turn = InputHealth(), np.array([[1.0, 0, pixels], [0, 1, 0], [0, 0, 1]])
    return [health.check(image, None, i * PERIOD, [TRUTH(0)], turn) for i, image in enumerate(images)]


@pytest.mark.parametrize("anew", [False, True])
def test_a_repeated_picture_is_frozen_only_if_it_fails_to_show_a_turn(anew):
    random, picture = np.random.default_rng(0), footage()[0][0]
    images = [compressed(picture, random) if anew else picture for _ in range(12)]
    assert turning(images, 0)[-1] == (False, True, [], 11)
    assert turning(images, 3)[-1] == (True, True, [Fault.FROZEN], 11)
    assert turning([*images, np.roll(picture, 3, axis=1)], 3)[-1] == (False, True, [], 0)


def test_a_turn_need_not_show_in_the_dark_or_against_a_blank_sky():
    sky = np.full_like(BLACK, 180)
    sky[44:64, 46:72] = 30  # the target, which the camera follows
    assert not any(each.faults for each in turning([BLACK] * 20, 5) + turning([sky] * 20, 5))
