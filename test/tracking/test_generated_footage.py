"""With the shipped weights, on generated footage of the kinds that mislead a tracker."""

import cv2
import numpy as np
import pytest

from hftrack_ros import State, Tracker
from hftrack_ros.core.boxes import iou

WIDTH, HEIGHT = 480, 270


def texture(seed, width, height, grain, low=0, high=256):
    coarse = np.random.default_rng(seed).integers(
        low, high, (height // grain + 2, width // grain + 2, 3), np.uint8
    )
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


GROUND = cv2.addWeighted(
    texture(0, 1200, HEIGHT, 14, 70, 150), 0.7, texture(1, 1200, HEIGHT, 3, 70, 150), 0.3, 0
)


def thing(seed=2, width=44, height=56):
    return cv2.copyMakeBorder(texture(seed, width - 4, height - 4, 12), 2, 2, 2, 2, cv2.BORDER_CONSTANT)


def scene(sprite, x, y, pan=0):
    """A frame and the visible part of the sprite's box, or NaN."""
    image, (height, width) = GROUND[:, pan : pan + WIDTH].copy(), sprite.shape[:2]
    left, right = max(x, 0), min(x + width, WIDTH)
    if right - left < 2:
        return image, [np.nan] * 4
    image[y : y + height, left:right] = sprite[:, left - x : right - x]
    return image, [left, y, right - left, height]


def track(footage, guide="none"):
    """Each frame's overlap with the truth, and whether it says tracking."""
    (first, *rest), boxes = zip(*footage, strict=True)
    tracker = Tracker.load("wdt-small", "cpu", guide=guide)
    seen = [tracker.init(first, boxes[0]), *map(tracker.update, rest)]
    overlaps = iou(np.array([each.box for each in seen]), np.array(boxes, float))
    return overlaps, np.array([each.state is State.TRACKING for each in seen])


def assert_followed(footage, share=0.9, guide="none"):
    overlaps, tracking = track(footage, guide)
    assert not (tracking & (overlaps < 0.1)).any()
    assert (tracking & (overlaps > 0.3)).mean() >= share


@pytest.fixture(params=["none", "fast"])
def guide(request):
    if request.param != "none":
        request.getfixturevalue("guide_ready")
    return request.param


def test_a_camera_that_turns_grey_keeps_its_target(guide):
    def footage():
        for index in range(60):
            image, box = scene(thing(), 100 + 3 * index, 100, index)
            yield (
                image if index < 15 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None].repeat(3, 2),
                box,
            )

    assert_followed(footage(), guide=guide)


def test_an_exposure_that_swings_keeps_its_target(guide):
    frames = (scene(thing(), 100 + 3 * index, 100) for index in range(60))
    gains = 2 ** (0.5 - 0.5 * np.cos(np.arange(60) / 5))
    footage = (
        (cv2.convertScaleAbs(image, alpha=gain), box)
        for (image, box), gain in zip(frames, gains, strict=True)
    )
    assert_followed(footage, guide=guide)


@pytest.mark.parametrize("size", [(2, 4), (300, 6)], ids=["tiny", "thin"])
def test_a_tiny_or_thin_target_is_followed(size):
    sprite = np.full((*size[::-1], 3), 250, np.uint8)
    sprite[:, np.arange(size[0]) % 60 > 30] = (30, 30, 220)
    assert_followed(
        scene(sprite, 40 + 2 * index, 100 + round(30 * np.sin(index / 10))) for index in range(50)
    )


def test_a_reticle_in_the_first_box_is_not_the_target(guide):
    def footage():
        for index in range(45):
            image, box = scene(thing() // 2, 200 + 3 * index, 100, 2 * index)
            for colour, width in ((0, 0, 0), 4), ((255, 255, 255), 2):
                cv2.drawMarker(image, (222, 128), colour, cv2.MARKER_CROSS, 44, width)
                cv2.circle(image, (222, 128), 9, colour, width)
            yield image, box

    assert_followed(footage(), guide=guide)


def test_a_target_that_the_camera_holds_still_is_no_reticle():
    assert_followed(scene(thing(), 200, 100, 4 * index) for index in range(30))


def test_a_target_that_wraps_round_a_panorama_is_taken_up_again():
    overlaps, tracking = track(
        scene(thing(), (380 + 5 * index + 22) % WIDTH - 22, 100) for index in range(60)
    )
    assert (tracking & (overlaps > 0.5))[20 + 30 :].all()  # from a second after it has wrapped


def test_a_target_that_leaves_and_returns_is_confirmed_within_a_second(guide):
    places = [*range(380, 540, 5), *range(540, 280, -5)]
    overlaps, tracking = track((scene(thing(), x, 100) for x in places), guide)
    gone, whole = np.array(places) >= WIDTH + 10, places.index(435, 32)
    assert not tracking[gone].any() and (tracking & (overlaps > 0.5))[whole : whole + 30].any()


def test_a_twin_that_was_in_view_is_not_taken_after_an_exit(guide):
    def footage():
        for index in range(75):
            image, box = scene(thing(), 380 + 5 * index, 60)
            image[180:236, 60 + 2 * index : 104 + 2 * index] = thing()
            yield image, box

    assert not track(footage(), guide)[1][25:].any()


def test_a_target_picked_half_outside_grows_to_the_whole(guide_ready):
    sprite = np.full((60, 100, 3), (30, 40, 220), np.uint8)
    sprite[20:40, 10:90] = 240
    overlaps, tracking = track((scene(sprite, min(2 * index - 70, 60), 100) for index in range(80)), "fast")
    assert overlaps[-10:].min() > 0.6 and tracking[-10:].all()
