"""Recordings of real event cameras."""

import numpy as np
import pytest
from event_scenes import with_lamp

from hftrack_ros import Tracker
from hftrack_ros.bench.real_events import Clip, clips, in_the_dark, on_events
from hftrack_ros.core.boxes import Box, iou, overlap
from hftrack_ros.events.types import MILLISECOND, Events
from hftrack_ros.recordings.reader import open_recording
from hftrack_ros.tracking.health import InputHealth


@pytest.fixture(scope="module")
def tracker():
    return Tracker.load("hftrack-small", "cpu")


def follow(tracker, folder, box, start, end):
    """The targets every 10 ms between two times in milliseconds."""
    packets = list(open_recording(folder).read())
    stamps = list(range(start * MILLISECOND, end * MILLISECOND + 1, 10 * MILLISECOND))
    events = Events.join([each.events for each in packets])
    return on_events(tracker, Clip(events, packets[0].size, stamps, np.array([box], float), []))


def test_the_box_grows_with_an_approaching_car(shared, tracker):
    car = list(clips(shared / "data/real_events/remot_inbound/boxes.csv"))[1]
    assert car.boxes[-1, 2] > 1.8 * car.boxes[0, 2]
    assert iou(np.array([each.box for each in on_events(tracker, car)]), car.boxes).min() > 0.6


@pytest.mark.parametrize(
    ("name", "first", "start", "end", "last"),  # the last boxes are model-labelled
    [
        ("imx636_bat", (305, 195, 90, 60), 530, 2000, (1190, 5, 85, 70)),
        ("eed_background", (152, 98, 30, 28), 10, 260, (5, 72, 30, 30)),
    ],
)
def test_a_flyer_and_a_ball_behind_a_net_are_followed(shared, tracker, name, first, start, end, last):
    targets = follow(tracker, shared / "data/real_events" / name, first, start, end)
    assert overlap(targets[-1].box, Box(*last)) > 0.5
    assert np.mean([each.state == "tracking" for each in targets]) > 0.8


def test_real_noise_is_never_tracking(shared, tracker):
    folder = shared / "data/real_events/avoid_dark"
    for box in (5, 5, 50, 50), (10, 0, 110, 110), (200, 100, 40, 40):
        assert {each.state for each in follow(tracker, folder, box, 10, 550)} == {"uncertain"}
    after_the_ball = follow(tracker, folder, (8, 60, 62, 62), 668, 1130)[20:]
    assert {each.state for each in after_the_ball} == {"lost"}


def test_a_mug_that_is_put_down_is_held_while_a_hand_and_a_pen_pass(shared, tracker):
    targets = follow(tracker, shared / "data/real_events/dvs128_long", (52, 26, 42, 54), 6230, 10000)
    assert {each.state for each in targets[110:]} == {"uncertain"}  # the hand has let go by then
    assert all(overlap(each.box, Box(44, 25, 45, 54)) > 0.6 for each in targets[100:])


@pytest.mark.parametrize("name", ["avoid_frames", "esl_camerashake", "ledvdi_rotate"])
def test_a_davis_raises_no_alarm(shared, name):
    clip, health = next(clips(shared / "data/real_events" / name / "boxes.csv")), InputHealth()
    for image, box, start, end in zip(
        clip.frames[1:], clip.boxes, clip.stamps, clip.stamps[1:], strict=False
    ):
        assert health.check(image, clip.window(start, end), end, [Box(*box)])[:3] == (False, True, [])


def test_the_box_grows_in_black_frames_too(shared, tracker):
    car = next(clips(shared / "data/real_events/remot_inbound/boxes.csv"))
    assert car.boxes[-1, 3] > 1.5 * car.boxes[0, 3]
    assert overlap(in_the_dark(tracker, car)[-1].box, Box(*car.boxes[-1])) > 0.65


@pytest.mark.parametrize("guide", ["none", "fast"])
def test_a_bird_that_flaps_and_approaches_is_followed(shared, guide, request):
    if guide != "none":
        request.getfixturevalue("guide_ready")
    (bird,) = clips(shared / "cases/atis_bird.boxes.csv")
    bird = bird._replace(stamps=bird.stamps[3:], boxes=np.vstack([(99, 119, 11, 8), bird.boxes[4:]]))
    targets = on_events(Tracker.load("hftrack-small", "cpu", guide=guide), bird)[1:]
    overlaps = iou(np.array([each.box for each in targets]), bird.boxes[1:])
    assert overlaps.min() > 0.1 and np.mean([each.state == "tracking" for each in targets]) > 0.9
    assert (overlaps[:, None] > np.linspace(0, 1, 21)).mean() >= 0.6


def test_a_box_waits_for_the_bat(shared, tracker):
    targets = follow(tracker, shared / "data/real_events/imx636_bat", (305, 195, 90, 60), 10, 2000)
    assert {(each.state, each.box) for each in targets[:45]} == {("uncertain", Box(305, 195, 90, 60))}
    assert np.mean([each.state == "tracking" for each in targets[65:]]) > 0.9
    assert overlap(targets[-1].box, Box(1190, 5, 85, 70)) > 0.5


def test_cars_are_followed_under_a_flickering_lamp(shared, tracker):
    cars = list(clips(shared / "data/real_events/remot_inbound/boxes.csv"))
    events = with_lamp(cars[0].events, cars[0].size, 0.2, 100)
    for car in cars:
        targets = on_events(tracker, car._replace(events=events))[1:]
        overlaps = iou(np.array([each.box for each in targets]), car.boxes[1:])
        assert overlaps.min() > 0.3 and overlaps.mean() > 0.65
        assert {each.state for each in targets[2:]} == {"tracking"}  # the filter needs two cycles to begin


def test_a_car_that_is_picked_by_its_bonnet_as_it_enters_gets_a_whole_box(shared, tracker):
    """The sensor's top is cut off, so that the car drives into view."""
    car, top = list(clips(shared / "data/real_events/remot_inbound/boxes.csv"))[3], 110
    events = car.events[car.events.y >= top]
    first = int(np.argmax(car.boxes[:, 1] + car.boxes[:, 3] > top + 12))
    boxes = car.boxes[first:] - (0, top, 0, 0)
    boxes[0] = boxes[0, 0], 0, boxes[0, 2], boxes[0, 1] + boxes[0, 3]
    size = car.size[0], car.size[1] - top
    cut = Clip(Events(events.t, events.x, events.y - top, events.p), size, car.stamps[first:], boxes, [])
    assert boxes[-1, 3] > 4 * boxes[0, 3]
    assert overlap(on_events(tracker, cut)[-1].box, Box(*boxes[-1])) > 0.65
