"""A part of a recording as messages to play, and its duration."""

import numpy as np
import pytest
from streams import contents, info

from hftrack_ros.cli.main import main
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.recordings.images import IMAGE, ImageDecoder, encode_image
from hftrack_ros.recordings.reader import open_recording
from hftrack_ros.recordings.writer import write_bag

PERIOD, FIRST = SECOND // 10, 1_700_000_000 * SECOND


def write(path, frames=True):
    """Two seconds. The recorder began before the camera, and each image took a while to arrive."""
    with write_bag(path) as bag:
        bag.camera_info(np.eye(3), (8, 8), FIRST - 3 * SECOND)
        for stamp in range(FIRST, FIRST + 2 * SECOND, PERIOD):
            bag.events(Events([stamp], [1], [2], [1]), (8, 8), stamp)
            if frames:
                bag.message("/image", IMAGE, encode_image(np.zeros((8, 8), np.uint8), stamp), stamp + 1000)
    return path


def test_a_bag_plays_the_frames_that_track_reads_after_what_they_need(tmp_path):
    played = list(open_recording(bag := write(tmp_path / "bag")).messages(1.2, 1.5))
    stamps = [ImageDecoder().stamp(each.data) for each in played if each.topic == "/image"]
    assert stamps == contents(bag, 1.2, 1.5).stamps == [FIRST + n * PERIOD for n in (12, 13, 14)]
    assert [each.topic for each in played[:5]] == ["/camera_info", "/events", "/events", "/events", "/image"]
    assert played[0].time == played[4].time
    with pytest.raises(HftrackError, match="has no messages from --start 9 s"):
        list(open_recording(bag).messages(9))


def test_a_bag_of_events_plays_from_its_first_event(tmp_path):
    played = open_recording(write(tmp_path / "bag", frames=False)).messages(1.2, 1.5)
    assert [each.time for each in played if each.topic == "/events"] == [
        FIRST + n * PERIOD for n in (12, 13, 14)
    ]


def test_info_gives_seconds_and_a_duration(tmp_path, capsys):
    found, _ = info(capsys, bag := write(tmp_path / "bag"))
    assert (found["duration"], found["first_frame"]) == (2.0, FIRST)
    assert info(capsys, write(tmp_path / "events", frames=False))[0]["duration"] == 1.9
    with pytest.raises(SystemExit, match="0"):
        main(["info", str(bag)])
    lines = capsys.readouterr().out.splitlines()
    assert {"duration         2.000 s", "last frame       1700000001.900000 s"} <= set(lines)
