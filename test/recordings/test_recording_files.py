"""Every container, whole and damaged."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing, suppress

import cv2
import numpy as np
import pytest
import yaml
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import output_path
from hftrack_ros.events.codecs import event_array
from hftrack_ros.events.types import SECOND, Events, Frame
from hftrack_ros.recordings.bag_files import zstd
from hftrack_ros.recordings.base import EVENT_ARRAY, DamagedRecording
from hftrack_ros.recordings.images import COMPRESSED_IMAGE, IMAGE, encode_image
from hftrack_ros.recordings.reader import open_recording
from hftrack_ros.recordings.video_writer import write_video
from hftrack_ros.recordings.writer import DEFINITIONS, typestore, write_bag

KINDS = ["ros1", "ros1 bz2", "ros1 lz4", "sqlite3", "sqlite3 file", "sqlite3 message"]
KINDS += ["mcap", "mcap file", "mcap message", "mcap storage"]


def picture(number, side=64):
    return np.random.default_rng(number).integers(0, 256, (side, side), np.uint8)


def messages(numbers, side=64):
    for number in numbers:
        stamp = SECOND + number * SECOND // 25
        events = Events([stamp - 2, stamp - 1], [number % side, 1], [2, 3], [1, 0])
        yield "/dvs/events", EVENT_ARRAY, stamp - 1, event_array.encode(events, (side, side), stamp)
        yield "/dvs/image_raw", IMAGE, stamp, encode_image(picture(number, side), stamp)


def make_bag(path, kind, rows):
    storage, _, compression = kind.partition(" ")
    store = typestore()
    if storage == "ros1":
        writer, store = rosbag1.Writer(path), get_typestore(Stores.ROS1_NOETIC)
        for msgtype, text in DEFINITIONS.items():
            store.register(get_types_from_msg(text, msgtype))
        writer.chunk_threshold = 50_000
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD
            )
    connections = {}
    with writer:
        for topic, msgtype, time, data in rows:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, msgtype, typestore=store)
            writer.write(
                connections[topic],
                time,
                typestore().cdr_to_ros1(data, msgtype) if storage == "ros1" else data,
            )
    return path if storage == "ros1" else next(file for file in path.iterdir() if file.suffix != ".yaml")


def read(path, side=64, **topics):
    """How many frames come out, each checked with the packet before it, and the damage if there is any."""
    count = 0
    try:
        for item in open_recording(path, **topics).read():
            if isinstance(item, Frame):
                assert np.array_equal(item.image, picture(count, side))
                count += 1
            else:
                assert item.events.x.tolist() == [count % side, 1]
    except DamagedRecording as error:
        return count, str(error)
    return count, None


@pytest.mark.parametrize("kind", KINDS)
def test_a_bag_whole_bare_and_cut_short(tmp_path, kind):
    bag = tmp_path / "vidéo 100%3F #1.BAG"
    file = shutil.move(make_bag(tmp_path / "a.bag", kind, messages(range(150))), tmp_path / "bare")
    if "ros1" not in kind:
        (tmp_path / "a.bag").rename(bag)
        shutil.copy(
            file,
            bag / yaml.safe_load((bag / "metadata.yaml").read_text()).popitem()[1]["relative_file_paths"][0],
        )
        assert read(bag) == (150, None)
    assert read(file) == (150, None)
    assert [each.data for each in open_recording(file).messages()] == [row[3] for row in messages(range(150))]
    size = os.path.getsize(file)
    for share in 0.9, 0.5:
        os.truncate(file, int(size * share))
        count, damage = read(file)
        assert "bare: is damaged" in damage
        assert count == pytest.approx(150 * share, abs=30 if kind.endswith(("file", "storage")) else 13)
    os.truncate(file, 40)
    with pytest.raises(HftrackError, match="bare"):
        list(open_recording(file).read())


def test_a_long_sqlite_bag_that_has_lost_its_inner_pages(tmp_path):
    file = make_bag(tmp_path / "bag", "sqlite3", messages(range(700), 60))
    os.truncate(file, os.path.getsize(file) // 3)
    count, damage = read(tmp_path / "bag", 60)
    assert damage and count == pytest.approx(233, abs=10)


@pytest.mark.parametrize("kind", ["ros1", "sqlite3", "mcap", "mcap storage"])
def test_any_damage_gives_a_clear_error_or_none(tmp_path, kind):
    whole = make_bag(tmp_path / "a.bag", kind, messages(range(10), 16)).read_bytes()
    random, items = np.random.default_rng(0), 0
    for _ in range(60):
        at = random.integers(len(whole))
        (tmp_path / "b").write_bytes(
            (whole[:at] + random.bytes(40) + whole[at + 40 :])[: random.integers(2 * len(whole))]
        )
        with suppress(HftrackError):
            for _ in open_recording(tmp_path / "b").read():
                items += 1
    assert items > 100


def test_a_split_bag_without_metadata_or_definitions(tmp_path):
    (bag := tmp_path / "bag").mkdir()
    for part in range(11):
        file = make_bag(tmp_path / str(part), "sqlite3", messages([2 * part, 2 * part + 1]))
        with closing(sqlite3.connect(file)) as database:
            database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
        file.rename(bag / f"bag_{part}.db3")
    assert read(bag) == (22, None)
    names = [f"bag/bag_{part}.db3" for part in range(11)]
    (bag / "metadata.yaml").write_text(
        yaml.dump({"rosbag2_bagfile_information": {"relative_file_paths": names}})
    )
    (bag / "bag_3.db3.zstd").write_bytes(zstd.compress((bag / "bag_3.db3").read_bytes()))
    assert read(bag) == (22, None) and open_recording(bag / "metadata.yaml").frame_count == 22
    (bag / "bag_5.db3").unlink()
    for _ in "with metadata", "without":
        stamps = []
        with pytest.raises(DamagedRecording, match=r"bag: its part bag_5\.db3 is missing$"):
            stamps.extend(frame.stamp for frame in open_recording(bag).read(events=False))
        assert stamps == [SECOND + n * SECOND // 25 for n in range(22) if n not in (10, 11)]
        (bag / "metadata.yaml").unlink(missing_ok=True)


def test_a_split_ros1_bag(tmp_path):
    for part in range(3):
        make_bag(tmp_path / f"flight_{part}.bag", "ros1", messages([part]))
    assert read(tmp_path) == (3, None)


def test_messages_that_a_killed_recorder_left_in_sqlites_log(tmp_path):
    file = make_bag(tmp_path / "bag", "sqlite3", messages([0]))
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        rows = [(1 + (msgtype == IMAGE), time, data) for _, msgtype, time, data in messages([1, 2])]
        database.executemany("INSERT INTO messages (topic_id, timestamp, data) VALUES (?, ?, ?)", rows)
        database.commit()
        shutil.copytree(tmp_path / "bag", tmp_path / "killed")
    assert read(tmp_path / "killed") == (3, None)


def test_topics_are_picked_by_type_and_listed_if_that_is_ambiguous(tmp_path):
    rows = [*messages(range(3)), ("/dvs/image_raw/compressed", COMPRESSED_IMAGE, 2 * SECOND, b"")]
    assert read(make_bag(tmp_path / "one", "mcap", rows)) == (3, None)
    two = make_bag(tmp_path / "two", "mcap", [*rows, ("/rgb", IMAGE, 2 * SECOND, b"")])
    with pytest.raises(HftrackError, match=r"--image-topic: /dvs/image_raw .* /rgb "):
        read(two)
    with pytest.raises(HftrackError, match="no events topic /typo; it has /dvs/events"):
        read(two, image_topic="/rgb", events_topic="/typo")
    assert read(two, image_topic="dvs/image_raw") == (3, None)


def test_a_bad_message_is_passed_over_and_reported(tmp_path):
    rows = list(messages(range(5)))
    rows[4] = (*rows[4][:3], rows[4][3][:-9])
    count, damage = read(make_bag(tmp_path / "bag", "sqlite3", rows))
    assert count == 5 and "1 bad message(s), first on /dvs/events: the message is cut short" in damage


def test_our_bags_are_read_by_rosbags(tmp_path):
    with write_bag(tmp_path / "bag") as bag:
        bag.camera_info(np.diag([9, 9, 1]), (64, 64), 1)
        bag.events(Events([2], [3], [4], [1]), (64, 64), 5)
        bag.frame(picture(0), 6)
    with rosbag2.Reader(tmp_path / "bag") as reader:
        info, events, image = (typestore().deserialize_cdr(d, c.msgtype) for c, _, d in reader.messages())
    assert (info.k[0], events.events[0].y, image.data.tobytes()) == (9, 4, picture(0).tobytes())


@pytest.mark.parametrize("name", ["run #1/bag", "why?", "100%41", "café"])
def test_outputs_under_any_name(tmp_path, name):
    with write_bag(tmp_path / name) as bag, write_video(video := tmp_path / f"{name}.avi") as write:
        bag.frame(picture(0), 6)
        write(np.dstack([picture(0)] * 3), 6)
    assert read(tmp_path / name) == (1, None) and len(list(open_recording(video).read())) == 1


def test_a_video_path_in_another_encoding_is_refused_by_name(tmp_path):
    (video := tmp_path / "caf\udce9.avi").write_bytes(b"RIFF")
    with pytest.raises(HftrackError, match="not UTF-8"):
        open_recording(video)


def test_a_bag_that_sqlite_cannot_write_is_one_error_and_no_folder(tmp_path):
    with pytest.raises(HftrackError, match="could not be written"), write_bag(tmp_path / "bag") as bag:
        bag._writer.storage.conn.execute("PRAGMA max_page_count = 1")  # as on a full disk
        bag.frame(picture(0, 256), 6)
    assert not list(tmp_path.iterdir())


def test_aedat4_under_any_name_and_cut_short(tmp_path):
    dv = pytest.importorskip("dv_processing")
    writer = dv.io.MonoCameraWriter(
        str(tmp_path / "a.aedat4"), dv.io.MonoCameraWriter.DAVISConfig("cam", (64, 64))
    )
    writer.setPackagingCount(1)
    for number in range(40):
        store, stamp = dv.EventStore(), 10**6 + 40_000 * number
        store.push_back(stamp - 2, number, 2, True)
        store.push_back(stamp - 1, 1, 3, False)
        writer.writeEvents(store)
        writer.writeFrame(dv.Frame(stamp, picture(number)))
    del writer
    file = (tmp_path / "a.aedat4").rename(tmp_path / "é 1.AEDAT4")
    assert read(file) == (40, None)
    os.truncate(file, os.path.getsize(file) // 2)
    count, damage = read(file)
    assert damage and 15 < count <= 20


def test_an_image_folder_as_people_save_it(tmp_path):
    for number in range(12):
        (tmp_path / f"été {number}.{'PNG' if number % 2 else 'bmp'}").write_bytes(
            cv2.imencode(".png", picture(number))[1]
        )
    for clutter in "._été 1.PNG", "groundtruth.txt":
        (tmp_path / clutter).write_text("not a picture")
    assert read(tmp_path) == (12, None)
    (tmp_path / "été 9.PNG").write_bytes(b"")
    count, damage = read(tmp_path)
    assert count == 9 and "été 9.PNG" in damage


def test_images_named_by_time_are_refused_if_their_order_is_in_doubt(tmp_path):
    for number, name in enumerate(["9.95", "10.05", "10.1"]):
        cv2.imwrite(str(tmp_path / f"{name}.png"), picture(number))
    with pytest.raises(HftrackError, match=r"10\.1\.png may come before or after 10\.05\.png"):
        read(tmp_path)
    (tmp_path / "10.1.png").rename(tmp_path / "10.10.png")
    assert read(tmp_path) == (3, None)


def test_a_video_keeps_its_rate_and_says_if_it_is_cut_short(tmp_path):
    with write_video(file := tmp_path / "vidéo 1.AVI") as write:
        for number in range(40):
            write(np.dstack([picture(number, 64 if number < 30 else 48)] * 3), number * SECOND // 20)
    assert [frame.stamp for frame in open_recording(file).read()] == [n * SECOND // 20 for n in range(40)]
    os.truncate(file, os.path.getsize(file) // 2)
    with pytest.raises(DamagedRecording, match="of its 40 frames"):
        list(open_recording(file).read())


@pytest.mark.parametrize(
    "content", [b"", b"hello", b"#!AER-DAT4.0\r\n" + bytes(9), b"#!AER-DAT2.0\r\n", b"\x28\xb5\x2f\xfd"]
)
def test_what_is_no_recording_is_named(tmp_path, content):
    (tmp_path / "x.mp4").write_bytes(content)
    (tmp_path / "x.txt").write_text("1,2,3,4\n" * 500)
    for path in tmp_path / "x.mp4", tmp_path / "x.txt", tmp_path, tmp_path / "absent":
        with pytest.raises(HftrackError, match=path.name):
            open_recording(path)


def test_an_output_never_replaces_an_input_nor_a_good_file_with_half_of_one(tmp_path):
    (good := tmp_path / "good.csv").write_text("good")
    (tmp_path / "link").symlink_to(good)
    os.link(good, tmp_path / "twin")
    for out, source in (good, good), (tmp_path / "link", good), (tmp_path / "twin", good), (good, tmp_path):
        with pytest.raises(HftrackError, match="overwrite the input"), output_path(out, [source]):
            pass
    with pytest.raises(KeyboardInterrupt), output_path(good) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert good.read_text() == "good" and len(list(tmp_path.iterdir())) == 3


def test_sigterm_leaves_no_scratch_folder(tmp_path):
    with pytest.raises(SystemExit, match="143"), output_path(tmp_path / "boxes.csv") as scratch:
        scratch.write_text("half")
        assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL  # or the next line would end the tests
        signal.raise_signal(signal.SIGTERM)
    assert not list(tmp_path.iterdir()) and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
