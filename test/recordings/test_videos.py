"""Video in files, in messages and from a stream."""

import os
import signal
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import numpy as np
import pytest
from streams import contents, info

from hftrack_ros.cli.main import main
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import MILLISECOND, SECOND
from hftrack_ros.events.wire import WireWriter
from hftrack_ros.recordings import live
from hftrack_ros.recordings.images import COMPRESSED_IMAGE, FFMPEG_PACKET, ImageDecoder
from hftrack_ros.recordings.reader import open_recording
from hftrack_ros.recordings.writer import write_bag

av = pytest.importorskip("av")
PERIOD = 100 * MILLISECOND
NOISE = np.random.default_rng(0).integers(0, 256, (60, 16, 64), np.uint8)


def picture(number):
    """Its top tells its number, and the noise below gives each frame some bytes."""
    return np.vstack([np.full((48, 64), 8 + 4 * number, np.uint8), NOISE[number]])


def numbers(frames):
    return [round((frame.image[:32].mean() - 8) / 4) for frame in frames]


def write_film(path, codec="libx264", pixels="yuv420p", times=range(60), level=None, **container):
    with av.open(str(path), "w", options=container) as file:
        stream = file.add_stream(codec, 10, options={"g": "10", "sc_threshold": "0", "threads": "1"})
        stream.width, stream.height, stream.pix_fmt = 64, 64, pixels
        for number, tick in enumerate(times):
            image = level(picture(number).astype(np.uint16)) if level else picture(number)
            frame = av.VideoFrame.from_ndarray(image, "gray16le" if level else "gray")
            frame.pts, frame.time_base = tick, Fraction(1, 10)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


FILMS = {
    "a.mp4": {"movflags": "faststart"},
    "fragments.mp4": {"movflags": "frag_keyframe+empty_moov"},
    "a.mkv": {},
    "live.mkv": {"live": "1"},
    "a.avi": {"codec": "mjpeg", "pixels": "yuvj420p"},
    "a.ts": {},
}


@pytest.mark.parametrize("name", FILMS)
def test_a_video_whole_in_part_cut_short_and_with_a_hole(tmp_path, name):
    whole = write_film(file := tmp_path / name, **FILMS[name]).read_bytes()
    found = contents(file)
    assert (numbers(found.frames), found.damage) == (list(range(60)), "")
    part = contents(file, 3.7, 4.2)
    assert (numbers(part.frames), part.recording.frames_before, part.damage) == (list(range(37, 42)), 37, "")
    assert part.stamps == found.stamps[37:42]
    middle = len(whole) // 2
    cut, hole = whole[: len(whole) * 93 // 100], whole[:middle] + bytes(3000) + whole[middle + 3000 :]
    for damaged in cut, hole, whole[:-5000] + bytes(5000):  # the last is a download that stopped
        file.write_bytes(damaged)
        found = contents(file)
        least = 29 if name == "fragments.mp4" else 40  # a fragment's header is the only way to the next
        assert "is damaged" in found.damage and len(found.frames) >= least


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_an_uneven_rate_is_no_damage_and_a_later_start_counts_its_frames(tmp_path, name):
    times = [*range(30), *range(60, 150, 3)]
    found = contents(file := write_film(tmp_path / name, times=times))
    assert (found.stamps, found.damage) == ([tick * PERIOD for tick in times], "")
    for start, first in (2.5, 25), (5, 30), (12, 50):
        part = contents(file, start)
        assert (numbers(part.frames), part.recording.frames_before) == (list(range(first, 60)), first)
        assert not part.damage


def test_a_cut_shows_in_older_containers(tmp_path):
    for name, codec in ("a.m2ts", "libx264"), ("a.flv", "flv"), ("a.wmv", "wmv2"):
        found = contents(file := write_film(tmp_path / name, codec, times=range(20)))
        assert (len(found.frames), found.damage) == (20, "")
        os.truncate(file, file.stat().st_size * 3 // 4 + 1)
        assert "cut short" in contents(file).damage


def test_frames_that_an_edit_hides_are_no_damage(tmp_path):
    found = contents(write_film(tmp_path / "a.mp4", times=range(-7, 53)))
    assert (numbers(found.frames), found.damage) == (list(range(7, 60)), "")


def test_an_mp4_without_its_index_is_called_damaged(tmp_path):
    os.truncate(file := write_film(tmp_path / "a.mp4"), file.stat().st_size * 93 // 100)
    with pytest.raises(HftrackError, match="is damaged, and cannot be opened: it is cut short"):
        contents(file)


@pytest.mark.parametrize(("name", "frames"), [("cut.mkv", 30), ("hole.mkv", 41)])
def test_a_damaged_video_gives_its_frames_a_message_and_status_1(shared, capsys, name, frames):
    found, message = info(capsys, shared / "cases" / name, status=1)
    assert found["frames"] == frames and f"{frames} of its 60 frames" in message


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "step"),
    [("a.mkv", "ffv1", "gray16le", 4), ("a.mov", "png", "gray16be", 4), ("a.mkv", "ffv1", "gray12le", 16)],
)
def test_a_deep_video_on_an_offset_keeps_its_levels(tmp_path, name, codec, pixels, step):
    file = write_film(tmp_path / name, codec, pixels, range(3), lambda grey: 29_300 + step * grey)
    found = contents(file)
    assert len(found.frames) == 3 and np.ptp(found.frames[0].image) > 220
    assert np.corrcoef(found.frames[0].image.ravel(), picture(0).ravel())[0, 1] > 0.999


def packets(codec, b_frames=0, count=30):
    """Each packet's bytes and its frame's number, in the order that they are sent."""
    encoder = av.CodecContext.create(codec, "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 64, 64, "yuv420p", Fraction(1, 10)
    settings = f"keyint=10:min-keyint=10:scenecut=0:bframes={b_frames}:b-adapt=0:open-gop=0"
    quiet = ":log-level=none:pools=none" * (codec == "libx265")
    encoder.options = {f"{codec[3:]}-params": settings + quiet, "preset": "ultrafast", "threads": "1"}
    frames = [av.VideoFrame.from_ndarray(picture(number), "gray") for number in range(count)]
    for number, frame in enumerate(frames):
        frame.pts = number
    return [(bytes(packet), packet.pts) for frame in [*frames, None] for packet in encoder.encode(frame)]


def message(msgtype, format, data, number):
    writer = WireWriter(SECOND + number * PERIOD, "camera")
    if msgtype == FFMPEG_PACKET:
        writer.number("i", 64).number("i", 64).text(format).number("Q", number).number("B", 0).number("B", 0)
    else:
        writer.text(format)
    return writer.finish(len(data), data)


@pytest.mark.parametrize(
    ("codec", "msgtype", "format"),
    [
        ("libx264", COMPRESSED_IMAGE, "h264"),
        ("libx265", COMPRESSED_IMAGE, "h265"),
        ("libx264", FFMPEG_PACKET, "libx264"),
        ("libx265", FFMPEG_PACKET, "hevc;yuv420p;bgr8;bgr8"),
    ],
)
def test_packet_video_starts_at_the_next_key_frame_with_no_delay(codec, msgtype, format):
    decoder = ImageDecoder(msgtype)
    for data, number in packets(codec)[3:]:
        frames = decoder.frames(message(msgtype, format, data, number))
        assert (numbers(frames), decoder.awaits_key_frame) == ([number] * (number >= 10), number < 10)
        assert all(frame.stamp == SECOND + number * PERIOD for frame in frames)


def video_bag(path, sent, by_picture=True):
    with write_bag(path) as bag:
        for index, (data, number) in enumerate(sent):
            raw = message(COMPRESSED_IMAGE, "h264", data, number if by_picture else index)
            bag.message("/video", COMPRESSED_IMAGE, raw, SECOND + index * PERIOD)
    return path


@pytest.mark.parametrize("by_picture", [True, False])
def test_b_frames_come_in_order_with_their_stamps_also_after_a_later_start(tmp_path, by_picture):
    found = contents(bag := video_bag(tmp_path / "bag", packets("libx264", 2, 40), by_picture))
    assert numbers(found.frames) == list(range(40)) and not found.damage
    assert found.stamps == [SECOND + number * PERIOD for number in range(40)]
    part = contents(bag, 3.4)
    assert (numbers(part.frames), part.recording.frames_before) == (list(range(34, 40)), 34)


def test_parameter_sets_that_come_once_and_apart(tmp_path):
    sent = [(data[max(data.find(b"\0\0\1\x65"), 0) :], number) for data, number in packets("libx264")]
    settings = packets("libx264")[0][0].partition(b"\0\0\1\x65")[0]
    bag = video_bag(tmp_path / "bag", [(settings, 0), *sent])
    assert numbers(contents(bag).frames) == list(range(30))
    assert numbers(contents(bag, 2.5).frames) == list(range(25, 30))


def test_a_damaged_packet_costs_the_frames_up_to_the_next_key_frame(tmp_path):
    sent = packets("libx264")
    sent[14] = sent[14][0][:200], 14
    found = contents(video_bag(tmp_path / "bag", sent[5:]))
    assert numbers(found.frames) == [*range(10, 14), *range(20, 30)] and "h264 is damaged" in found.damage
    assert found.recording.notes == ["its first 5 frames come before a key frame"]
    assert "no key frame" in contents(video_bag(tmp_path / "keyless", sent[1:9])).damage


def test_a_packet_video_past_the_limit_is_refused():
    with pytest.raises(HftrackError, match="max_megapixels"):
        decoder = ImageDecoder(COMPRESSED_IMAGE, max_megapixels=0.001)
        decoder.frames(message(COMPRESSED_IMAGE, "h264", *packets("libx264", count=1)[0]))


@pytest.mark.parametrize("name", ["h264_compressed_bag", "h264_ffmpeg_bag"])
def test_a_target_is_tracked_through_an_h264_bag(shared, capsys, name):
    with pytest.raises(SystemExit, match="0"):
        main(["track", str(shared / "cases" / name), "--box", "82,102,36,36", "--device", "cpu"])
    rows = [line.split(",") for line in capsys.readouterr().out.splitlines()[1:]]
    assert len(rows) == 30 and list(map(float, rows[-1][3:7])) == pytest.approx([169, 102, 36, 36], abs=4)


@contextmanager
def serving(kind, parts):
    """A server on loopback that sends these bytes, and then the URL, with a password in it."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.end_headers()
            with suppress(ConnectionError):
                for part in parts:
                    self.wfile.write(part)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://me:secret@127.0.0.1:{server.server_port}/camera?token=secret"
        server.shutdown()


def motion_jpeg(count, pause=0.0):
    for number in range(count):
        data = cv2.imencode(".jpg", picture(number % 60))[1].tobytes()
        yield b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(data), data)
        time.sleep(pause)


MOTION_JPEG = "multipart/x-mixed-replace; boundary=frame"


def test_a_stream_is_read_to_its_end_and_its_password_is_not_shown(tmp_path):
    with serving("video/mp2t", [write_film(tmp_path / "a.ts").read_bytes()]) as url:
        found = contents(url)
    assert numbers(found.frames) == list(range(60)) and set(np.diff(found.stamps)) == {PERIOD}
    assert found.recording.live and not found.damage
    with serving("text/html", [b"<p>Sign in</p>"]) as url, pytest.raises(HftrackError) as refusal:
        contents(url)
    assert str(refusal.value).startswith(
        url.replace("me:secret@", "").removesuffix("/camera?token=secret") + ": "
    )


def test_ctrl_c_ends_a_stream_as_its_end_would():
    frames, handler = [], signal.getsignal(signal.SIGINT)
    with serving(MOTION_JPEG, motion_jpeg(10_000, 0.005)) as url:
        for frame in open_recording(url).read():
            frames.append(frame)
            if len(frames) == 5:
                signal.raise_signal(signal.SIGINT)
    assert len(frames) == 5 and signal.getsignal(signal.SIGINT) is handler
    assert frames[0].stamp == pytest.approx(time.time_ns(), abs=60 * SECOND)  # Motion JPEG has no times


def test_a_slow_reader_skips_ahead_and_says_so(monkeypatch):
    monkeypatch.setattr(live, "_MAX_LAG", 10 * MILLISECOND)
    with serving(MOTION_JPEG, motion_jpeg(60, 0.003)) as url:
        recording = open_recording(url)
        frames = [(frame, time.sleep(0.02))[0] for frame in recording.read()]
    assert numbers(frames)[-1] == 59 and recording.notes[0].startswith(
        f"{60 - len(frames)} frames were skipped"
    )


def test_a_webcam_that_is_absent_is_named():
    with pytest.raises(HftrackError, match="no such file, folder or webcam"):
        open_recording("/dev/video9999")
