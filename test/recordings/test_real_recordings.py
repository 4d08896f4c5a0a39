"""Recordings of real cameras, against their published counts and against other people's decoders."""

import json

import numpy as np
import pytest

from hftrack_ros.cli.main import main
from hftrack_ros.events.decoder import EventDecoder
from hftrack_ros.events.types import Events
from hftrack_ros.recordings.reader import open_recording
from hftrack_ros.recordings.writer import typestore


@pytest.fixture
def events_of(shared):
    return lambda name: Events.join(
        [packet.events for packet in open_recording(shared / "data/events" / name).read(frames=False)]
    )


@pytest.mark.parametrize(
    ("name", "frames", "on", "off"),
    [
        ("test_events_1", 0, 125_183, 218_291),
        ("test_events_1.bag", 0, 125_183, 218_291),
        ("test_events_2", 0, 211_043, 360_223),
        ("test_events_2/test_events_2_0.mcap", 0, 211_043, 360_223),
        ("test_data_libcaer_rollover", 0, 181_908, 152_423),
        ("test_data_mono_cd", 0, 50, 50),
        ("emlb_demo-01.aedat4", 13, 166_736, 152_776),
    ],
)
def test_info_gives_the_published_counts(shared, capsys, name, frames, on, off):
    with pytest.raises(SystemExit, match="0"):
        main(["info", str(shared / "data/events" / name), "--json"])
    found = json.loads(capsys.readouterr().out)
    assert [found[key] for key in ("frames", "events", "on", "off")] == [frames, on + off, on, off]


def test_evt3_equals_the_evt3_packages(shared, events_of, tmp_path):
    other = pytest.importorskip("evt3")
    messages = open_recording(shared / "data/events/test_events_1").messages()
    words = b"".join(
        typestore().deserialize_cdr(each.data, each.msgtype).events.tobytes() for each in messages
    )
    (tmp_path / "a.raw").write_bytes(b"% evt 3.0\n% format EVT3;height=480;width=640\n% end\n" + words)
    theirs, ours = other.decode_file(str(tmp_path / "a.raw")), events_of("test_events_1")
    assert np.array_equal(
        [theirs.timestamp * 1000, theirs.x, theirs.y, theirs.polarity], [ours.t, ours.x, ours.y, ours.p]
    )


def test_aedat4_equals_the_aedat_packages(shared, events_of):
    packets = pytest.importorskip("aedat").Decoder(str(shared / "data/events/emlb_demo-01.aedat4"))
    theirs = np.concatenate([packet["events"] for packet in packets if "events" in packet])
    ours = events_of("emlb_demo-01.aedat4")
    assert np.array_equal(theirs["t"].astype(np.int64) * 1000, ours.t)
    assert np.array_equal([theirs["x"], theirs["y"], theirs["on"]], [ours.x, ours.y, ours.p])


@pytest.mark.parametrize(
    ("name", "sums"),
    [
        ("test_data_libcaer_rollover", [15762826572202229126, 111651612, 82801007]),
        ("test_events_2", [16783257011703130760, 118469679, 78763572]),  # as its C++ decoder gives them
        ("test_data_mono_cd", [4950000, 34450, 26450]),
    ],
)
def test_sums_of_times_and_coordinates_equal_event_camera_codecs(events_of, name, sums):
    events = events_of(name)
    assert [int(each.astype(np.uint64).sum()) for each in (events.t, events.x, events.y)] == sums


def test_a_ros1_bag_is_offered_as_ros2_messages(shared, events_of):
    decoder = EventDecoder("event_camera_msgs/msg/EventPacket")
    messages = open_recording(shared / "data/events/test_events_1.bag").messages()
    events = Events.join([decoder.decode(message.data).events for message in messages])
    assert np.array_equal(events.t, events_of("test_events_1").t)
