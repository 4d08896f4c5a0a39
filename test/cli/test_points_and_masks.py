"""`track` with a point, with masks and with no target; `label` with a video."""

import csv

import cv2
import numpy as np
import pytest

from hftrack_ros import Box, HftrackError, Tracker
from hftrack_ros.core.boxes import overlap
from hftrack_ros.events.types import Events
from hftrack_ros.outputs.overlay import STATE_COLOURS
from hftrack_ros.selection.click import readings

SPAN = "--start", 0.5, "--end", 1.0, "--device", "cpu"


def pictures(video):
    capture = cv2.VideoCapture(str(video))
    return [capture.read()[1] for _ in range(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))]


def test_a_point_is_tracked_beside_a_box_and_each_frame_has_a_mask(guide_ready, clip, hftrack):
    masks = clip.parents[1] / "my masks"
    said = hftrack("track", clip, *SPAN, "--point", "45, 60", "--box", "100,10,30,30", "--masks", masks)
    assert "guide: fast" in said.err
    *_, last = csv.DictReader(said.out.splitlines())
    assert last["id"] == "2" and 0 <= float(last["confidence"]) <= 1
    assert overlap(Box(*(float(last[key]) for key in "xywh")), Box(47, 50, 20, 20)) > 0.7
    assert sorted(each.name for each in masks.iterdir()) == [f"00000{frame}.png" for frame in range(5, 10)]
    labels = cv2.imread(str(masks / "000009.png"), cv2.IMREAD_UNCHANGED)
    assert labels.dtype == np.uint16 and labels.shape == (120, 160)
    assert (labels[50:70, 47:67] == 2).sum() > 0.8 * max((labels == 2).sum(), 400)
    assert (
        "new or empty folder"
        in hftrack("track", clip, *SPAN, "--point", "45,60", "--masks", masks, status=1).err
    )
    assert len(list(masks.iterdir())) == 5


def test_a_point_in_python_on_a_grey_image_and_on_events_alone(guide_ready):
    tracker, image = Tracker.load("hftrack-small", "cpu"), np.full((120, 160), 90, np.uint8)
    cv2.circle(image, (60, 50), 15, 230, cv2.FILLED)
    disc = Box(45, 35, 31, 31)
    assert overlap(tracker.init(image, (60, 50)).box, disc) > 0.8
    y, x = np.nonzero(image > 100)
    tracker.sensor_size = 160, 120
    events = Events(np.arange(len(x)) * 10_000, x, y, x > 60)
    assert overlap(tracker.init(None, (60, 50, 0, 0), events).box, disc) > 0.7
    with pytest.raises(HftrackError, match="outside"):
        tracker.init(image, (np.nan, 50))
    for shape in (1, 1), (3, 2000, 3):
        assert all(
            each.bounds() for each in readings(tracker.guide_engine, np.zeros(shape, np.uint8), (1, 1))
        )


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--point", "45,60"], "run `hftrack download`"),
        (["--box", "5,5,20,20", "--masks", "m", "--guide", "none"], "--guide fast or best"),
        (["--box", "5,5,20,20", "--guide", "best"], "hftrack download"),
        (["--box", "5,5,20,20", "--guide", "good"], "choose one of"),
        (["--point", "45"], "two numbers"),
        (["--video", "a.avi", "--out", "a.csv"], "give a target"),
        ([], "give a target"),
    ],
)
def test_what_cannot_be_done_is_named_and_writes_nothing(clip, hftrack, monkeypatch, args, message):
    monkeypatch.chdir(clip.parent)
    assert message in hftrack("track", clip, *SPAN, *args, status=1).err
    assert list(clip.parent.iterdir()) == [clip]


def test_a_video_with_no_target_is_a_preview(clip, hftrack):
    said = hftrack("track", clip, *SPAN, "--video", video := clip.with_name("preview.avi"))
    assert not said.out and "preview" in said.err
    assert [int(each[60, 45 + 3 * at, 2]) > 200 for at, each in enumerate(pictures(video))] == [True] * 5


def test_the_labels_video_shows_each_labelled_frame(clip, hftrack):
    (keys := clip.with_name("keys.csv")).write_text(
        "frame,x,y,w,h\n2,26,50,20,20\n6,38,50,20,20\n7,0,0,0,0\n"
    )
    video, out = clip.with_name("check.avi"), clip.with_name("labels.csv")
    hftrack("label", clip, "--keys", keys, "--out", out, "--video", video, "--device", "cpu")
    green = [
        (abs(each.astype(int) - STATE_COLOURS["tracking"]).max(axis=2) < 40).sum() for each in pictures(video)
    ]
    assert [each > 100 for each in green] == [True] * 5 + [False]
