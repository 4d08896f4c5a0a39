"""Video and pictures without a container to tell their rate or their damage, and more kinds of message."""

import struct
from fractions import Fraction

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from rosbags.rosbag1 import Writer as Ros1Writer
from rosbags.rosbag2 import Writer as Ros2Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from streams import contents, info
from test_videos import PERIOD, av, numbers, packets, picture, video_bag

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import SECOND
from hftrack_ros.events.wire import WireWriter
from hftrack_ros.recordings.compressed_depth import decode_depth
from hftrack_ros.recordings.h264_headers import FrameNumbers, sequence_parameters
from hftrack_ros.recordings.images import COMPRESSED_IMAGE, FOXGLOVE_VIDEO
from hftrack_ros.recordings.writer import write_bag


def bare(path, sent):
    path.write_bytes(b"".join(data for data, _ in sent))
    return path


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_bare_stream_is_stamped_at_its_own_rate(tmp_path, codec):
    found = contents(file := bare(tmp_path / "stream", packets(codec, 2)))
    assert (numbers(found.frames), found.damage, found.recording.notes) == (list(range(30)), "", [])
    assert found.stamps == [number * PERIOD for number in range(30)]
    part = contents(file, 1.7, 2)
    assert (numbers(part.frames), part.recording.frames_before) == ([17, 18, 19], 17)


def test_without_pyav_the_rate_of_h264_is_still_right(tmp_path, monkeypatch):
    monkeypatch.setattr("hftrack_ros.recordings.bare_video.find_spec", lambda name: None)
    found = contents(bare(tmp_path / "stream", packets("libx264")))
    assert found.stamps[-1] == 29 * PERIOD and "`video` extra" in found.recording.notes[0]


def test_a_real_bare_stream_whole_and_cut(shared, tmp_path, capsys):
    whole = (file := shared / "cases/bare_30fps.h264").read_bytes()
    assert contents(file).stamps[59] / SECOND == pytest.approx(1.967, abs=5e-4)
    (cut := tmp_path / "cut.h264").write_bytes(whole[: len(whole) * 2 // 3])
    assert "cut short" in info(capsys, cut, status=1)[1]


def test_a_cut_and_a_missing_key_frame_show_in_a_bare_stream(tmp_path):
    sent = packets("libx264")
    found = contents(bare(tmp_path / "cut.h264", [*sent[:14], (sent[14][0][:300], 14)]))
    assert numbers(found.frames) == list(range(14)) and "cut short at frame 14" in found.damage
    found = contents(bare(tmp_path / "hole.h264", sent[:10] + sent[11:]))
    assert numbers(found.frames) == [*range(10), *range(20, 30)] and "at frame 10" in found.damage
    found = contents(bare(tmp_path / "first.h264", [(sent[0][0][:-300], 0), *sent[1:]]))
    assert numbers(found.frames) == list(range(10, 30)) and "at frame 0" in found.damage
    found = contents(bare(tmp_path / "late.h264", [(sent[4][0][99:], 4), *sent[5:]]))
    assert (numbers(found.frames), found.damage) == (list(range(10, 30)), "")


@pytest.mark.parametrize(("lost", "kept"), [(10, range(10)), (14, range(14))])
def test_a_lost_message_of_h264_is_damage_and_gives_no_smeared_frame(tmp_path, lost, kept):
    sent = packets("libx264")
    found = contents(video_bag(tmp_path / "bag", sent[:lost] + sent[lost + 1 :]))
    assert numbers(found.frames) == [*kept, *range(20, 30)] and "a frame of h264 is missing" in found.damage


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        ("yuv420p", "cabac=0:8x8dct=0:bframes=0"),
        ("yuv420p", "bframes=3:b-adapt=0:b-pyramid=normal:open-gop=1:keyint=12:slices=2"),
        ("yuv420p", "interlaced=1:sar=17/13:overscan=show:colorprim=bt709:chromaloc=1"),
        ("yuv444p", "cqm=jvt:intra-refresh=1:keyint=10"),
    ],
)
def test_h264_headers_of_any_profile_give_the_rate_and_no_false_gap(pixels, options):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 64, 60, pixels
    encoder.time_base, encoder.framerate = Fraction(1001, 30_000), Fraction(30_000, 1001)
    encoder.options = {"x264-params": options, "threads": "1"}
    frames = [av.VideoFrame.from_ndarray(picture(number)[:60], "gray") for number in range(40)]
    for number, frame in enumerate(frames):
        frame.pts = number
    sent = [bytes(packet) for frame in [*frames, None] for packet in encoder.encode(frame)]
    assert sequence_parameters(sent[0]).rate == pytest.approx(29.97, abs=0.001)
    assert not any(map(FrameNumbers().follows_a_gap, sent))
    assert any(map(FrameNumbers().follows_a_gap, sent[:2] + sent[8:]))


def only_line(printed):
    """OpenCV's own lines start with a bracket. The command silences them, but only before OpenCV loads."""
    (line,) = (each for each in printed.splitlines() if not each.startswith("["))
    return line


def write_pages(path, **options):
    first, *others = (Image.fromarray(picture(number)) for number in range(6))
    first.save(path, save_all=True, append_images=others, **options)


def write_motion_jpeg(path):
    path.write_bytes(b"".join(cv2.imencode(".jpg", picture(number))[1].tobytes() for number in range(6)))


CUT = {
    "a.mjpeg": write_motion_jpeg,
    "a.gif": write_pages,
    "a.png": write_pages,
    "plain.tif": write_pages,
    "packed.tif": lambda path: write_pages(path, compression="tiff_lzw"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", CUT)
def test_pictures_that_are_cut_short_give_one_line_and_status_1(tmp_path, capfd, name):
    CUT[name](file := tmp_path / name)
    whole = file.read_bytes()
    assert info(capfd, file)[0]["frames"] == 6
    for percent in 1, 30, 66, 90:
        file.write_bytes(whole[: len(whole) * percent // 100])
        line = only_line(info(capfd, file, status=1)[1])
        assert name in line and "cut short" in line


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif"])
def test_a_cut_image_in_a_folder_gives_one_line(tmp_path, capfd, suffix):
    data = cv2.imencode(suffix, picture(0))[1].tobytes()
    for number, size in enumerate([len(data), len(data) * 3 // 4]):
        (tmp_path / f"{number}{suffix}").write_bytes(data[:size])
    found, message = info(capfd, tmp_path, status=1)
    assert found["frames"] == 1 and f"1{suffix}" in only_line(message)


def test_a_stream_that_ends_in_its_headers_is_called_cut_short(tmp_path):
    (file := tmp_path / "a.h264").write_bytes(packets("libx264", count=1)[0][0][:40])
    with pytest.raises(HftrackError, match=r"a\.h264: is cut short"):
        contents(file)


@pytest.mark.parametrize(("codec", "format"), [("libx264", "h264"), ("libx265", "h265")])
@pytest.mark.parametrize("ros1", [False, True])
def test_foxgloves_video_is_read(tmp_path, codec, format, ros1):
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_HUMBLE)
    fields = "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
    store.register(get_types_from_msg(fields, FOXGLOVE_VIDEO))
    serialise = store.serialize_ros1 if ros1 else store.serialize_cdr
    with Ros1Writer(tmp_path / "bag") if ros1 else Ros2Writer(tmp_path / "bag", version=8) as bag:
        topic = bag.add_connection("/video", FOXGLOVE_VIDEO, typestore=store)
        for data, number in packets(codec):
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(SECOND + number * PERIOD, SECOND))
            message = store.types[FOXGLOVE_VIDEO](stamp, "eye", np.frombuffer(data, np.uint8), format)
            bag.write(topic, 9 * SECOND + number, serialise(message, FOXGLOVE_VIDEO))
    found = contents(tmp_path / "bag", 1.5)
    assert (numbers(found.frames), found.damage) == (list(range(15, 30)), "")
    assert (found.stamps[0], found.frames[0].frame_id) == (SECOND + 15 * PERIOD, "eye")


def as_png(pixels, scale=0.0, offset=0.0):
    return struct.pack("<iff", 0, scale, offset) + cv2.imencode(".png", pixels)[1].tobytes()


def as_rvl(pixels):
    left, last, values, halves = pixels.ravel().tolist(), 0, [], ""
    while left:
        zeros = next((at for at, depth in enumerate(left) if depth), len(left))
        count = [*left[zeros:], 0].index(0)
        steps = np.diff([last, *left[zeros : zeros + count]]).tolist()
        values += [zeros, count, *(2 * step if step >= 0 else -2 * step - 1 for step in steps)]
        left, last = left[zeros + count :], last + sum(steps)
    for value in values:
        *low, high = map(int, f"{value:o}"[::-1])
        halves += "".join(f"{8 + digit:x}" for digit in low) + str(high)
    words = np.frombuffer(bytes.fromhex(halves + "0" * (-len(halves) % 8)), ">u4").astype("<u4")
    return struct.pack("<12xII", *pixels.shape[::-1]) + words.tobytes()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(arrays(np.uint16, (3, 5), elements=st.just(0) | st.integers(0, 2**16 - 1)))
def test_compressed_depth_gives_back_its_millimetres(pixels):
    for data, format in (as_png(pixels), ""), (as_png(pixels), " png"), (as_rvl(pixels), " rvl"):
        depths, unit = decode_depth(data, "16UC1; compressedDepth" + format)
        assert np.array_equal(depths, pixels) and unit == 0.001
    with pytest.raises(HftrackError, match="compressedDepth"):
        decode_depth(as_rvl(pixels)[:-8], "16UC1; compressedDepth rvl")


def test_compressed_depth_in_metres_is_stored_as_its_inverse(tmp_path):
    metres, scale = np.array([[0.5, 2.0, 9.0, np.nan]]), 100 * 101.0
    data = as_png(np.nan_to_num(scale / metres + 1 - scale / 10).astype(np.uint16), scale, 1 - scale / 10)
    depths, unit = decode_depth(data, "32FC1; compressedDepth png")
    np.testing.assert_allclose(depths * unit, metres, rtol=0.002)
    with write_bag(tmp_path / "bag") as bag:
        raw = WireWriter(SECOND, "").text("32FC1; compressedDepth png").finish(len(data), data)
        bag.message("/depth/compressedDepth", COMPRESSED_IMAGE, raw, SECOND)
    (frame,) = contents(tmp_path / "bag").frames
    assert np.argsort(frame.image[0]).tolist() == [3, 0, 1, 2]
