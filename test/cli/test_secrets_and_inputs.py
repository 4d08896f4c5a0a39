"""Two properties of every command: a URL's secrets are never printed, and no input is written over."""

import os
import pty
import signal
import socket
import stat
import subprocess
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import cv2
import numpy as np
import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st

from hftrack_ros.cli.main import COMMANDS, build_app, main
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import check_output, output_path
from hftrack_ros.core.urls import hide_url
from hftrack_ros.recordings.reader import open_recording
from hftrack_ros.recordings.writer import write_bag

IMAGE = np.random.default_rng(0).integers(256, size=(48, 64), dtype=np.uint8)
# Each secret holds a Z, which no scheme or host here does.
SECRET = st.text("Zz09@:/?#&=;%. []\\", max_size=6).map("Z{}Z".format)
PLACES = "{0}:{1}@HOST/{0}", "HOST/user={0}&password={1}", "HOST?user={0}@example.org&pwd={1}", "HOST/{0}#{1}"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(PLACES), SECRET, SECRET, st.sampled_from(["127.0.0.1:81", "[::1]", "cam", "cam.lan:81"])
)
def test_only_the_scheme_host_and_port_of_a_url_are_shown(place, user, password, host):
    user = user if place[0] == "H" else "Z"  # A user name with a slash in it could not be told from a host.
    url = "rtsp://" + place.format(user, password).replace("HOST", host)
    assert {hide_url(url), hide_url(str(Path(url)))} <= {f"rtsp://{host}", "rtsp://..."}


@pytest.mark.parametrize("place", PLACES)
def test_the_host_is_shown_for_the_usual_forms(place):
    assert (
        hide_url("http://" + place.format("me", "pw").replace("HOST", "10.1.2.3:81")) == "http://10.1.2.3:81"
    )


def test_a_url_from_a_parameter_file_or_a_librarys_error_is_cut_down_too():
    error = HftrackError(
        "no file http:/me:pw@cam/a: give one (for url 'https://hub.lan:81/b?token=x'), please"
    )
    assert str(error) == "no file http://cam: give one (for url 'https://hub.lan:81'), please"


class Camera(BaseHTTPRequestHandler):
    """Motion JPEG without end for a request with the right password, and a refusal for any other."""

    def do_GET(self):
        self.send_response(200 if self.path.endswith("pwd=right") else 401)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        data = cv2.imencode(".jpg", IMAGE)[1].tobytes()
        part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(data), data)
        with suppress(ConnectionError):
            while self.path.endswith("pwd=right"):
                self.wfile.write(part)
                time.sleep(0.01)

    def log_message(self, *_):
        pass


@pytest.fixture
def host():
    with HTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def status_of(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    return ended.value.code


# These start ROS or run for minutes unless their arguments are refused, so they only get one too many.
LONG = "play", "demo", "soak", "bench", "download"


@pytest.mark.parametrize("command", COMMANDS)
def test_no_command_prints_a_urls_secrets_whichever_argument_it_is(
    command, host, tmp_path, monkeypatch, capfd
):
    monkeypatch.chdir(tmp_path)
    parameters = typer.main.get_command(build_app(command)).commands[command].params
    positions = [each for each in parameters if each.param_type_name == "argument"]
    options = [each for each in parameters if each not in positions and not each.is_flag]
    needed = [
        f"{each.opts[0]}=new.{'png' if command == 'frame' else 'csv'}" for each in options if each.required
    ]
    needed += ["--box=9,9,20,20"] * (command == "track")
    for number, place in enumerate(PLACES):
        url = "http://" + place.format("ZUSER", "ZPASS").replace("HOST", host)
        lines = [[*[url] * len(positions), url, *needed], [f"--no-such={url}"]]
        if command not in LONG:
            lines += [[*[url] * len(positions), *needed]]
            lines += [
                [*["absent"] * len(positions), *needed, f"{each.opts[0]}={url}"]
                for each in options[number :: len(PLACES)]
            ]
        for line in lines:
            assert status_of(command, *line), line
            printed = "".join("".join(capfd.readouterr()).split())  # A usage error is wrapped.
            assert printed and not any(word in printed for word in ("ZUSER", "ZPASS", "example.org")), line
    assert not [path for path in tmp_path.rglob("*") if "ZPASS" in path.name or "http" in path.name]


def test_a_stream_gets_the_whole_url_and_messages_name_only_its_host(host, tmp_path, capfd):
    url = f"http://{host}/video?user=me@example.org&pwd=right"
    assert status_of("frame", url, "--out", tmp_path / "frame.png") == 0
    assert status_of("calibrate", url) == 1
    assert f"error: http://{host}: calibrating needs" in capfd.readouterr().err
    with socket.socket() as closed, pytest.raises(HftrackError, match=r"^rtsp://127.0.0.1:\d+: the stream"):
        closed.bind(("127.0.0.1", 0))
        list(open_recording(f"rtsp://127.0.0.1:{closed.getsockname()[1]}/user=admin&password=x").read())


def test_a_live_run_whose_terminal_closes_keeps_its_results(host, tmp_path):
    ours, theirs = pty.openpty()
    command = (
        "track",
        f"http://{host}/?pwd=right",
        "--box",
        "9,9,20,20",
        "--out",
        "boxes.csv",
        "--device",
        "cpu",
    )
    program = "import signal; from hftrack_ros.cli.main import main; signal.signal(1, signal.SIG_DFL); main()"
    run = subprocess.Popen(
        [sys.executable, "-c", program, *command], cwd=tmp_path, stdout=theirs, stderr=theirs
    )
    try:
        give_up = time.monotonic() + 120
        while sum(each.stat().st_size for each in tmp_path.glob(".hftrack-*/boxes.csv")) < 200:
            assert run.poll() is None and time.monotonic() < give_up
            time.sleep(0.02)
        os.close(ours)
        run.send_signal(signal.SIGHUP)
        assert run.wait(120) == 0
    finally:
        run.kill()
        os.close(theirs)
    assert os.listdir(tmp_path) == ["boxes.csv"] and (tmp_path / "boxes.csv").read_text().count("\n") > 2


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_a_signal_leaves_no_scratch_folder(tmp_path, number):
    earlier = signal.signal(number, signal.SIG_DFL)
    try:
        with pytest.raises(SystemExit), output_path(tmp_path / "boxes.csv") as scratch:
            scratch.write_text("half")
            signal.raise_signal(number)
    finally:
        signal.signal(number, earlier)
    assert not os.listdir(tmp_path)


def test_a_read_only_output_is_refused_and_any_other_keeps_its_mode(tmp_path):
    (out := tmp_path / "boxes.csv").write_text("old")
    out.chmod(0o400)
    with pytest.raises(HftrackError, match="is read-only"):
        check_output(out)
    out.chmod(0o600)
    with output_path(out) as scratch:
        scratch.write_text("new")
    assert (out.read_text(), stat.S_IMODE(out.stat().st_mode)) == ("new", 0o600)


TIMES, EVENTS = "0.0\n0.05\n0.1\n", "0.01 3 4 1\n0.02 5 6 0\n0.07 7 8 1\n"
# The folder of the images, what the user gives as the input, and the other files.
LAYOUTS = {
    "event camera dataset": (
        "images",
        "images",
        {"images.txt": "0.0 images/0.png\n0.05 images/1.png\n0.1 images/2.png\n", "events.txt": EVENTS},
    ),
    "euroc": ("data", "data", {"data.csv": "#timestamp [ns],filename\n0,0.png\n50,1.png\n100,2.png\n"}),
    "dsec": ("left/rectified", "left/rectified", {"timestamps.txt": TIMES}),
    "motchallenge": ("img1", "img1", {"seqinfo.ini": "frameRate=10\n"}),
    "whole folder": ("clip/rgb", "clip", {"clip/times.txt": TIMES, "clip/events.csv": EVENTS}),
    "bare images": ("frames", "frames", {"frames/groundtruth.txt": "9,9,20,20\n" * 3}),
}
NAMES = "a.png", "times.txt", "timestamp.csv", "events.txt", "events.csv", "frames.csv", "seqinfo.ini"
NAMES += "boxes.csv", "boxes.db3", "metadata.yaml", "frames/a.png", "images/a.png"


def lay_out(name):
    """Make a recording in the working folder, and return its path."""
    if "bag" in name:
        with write_bag("bag") as bag:
            for number in range(3):
                bag.frame(IMAGE, number + 1)
        return "bag" if name == "bag" else "bag/bag.db3"
    images, source, files = LAYOUTS[name]
    os.makedirs(images)
    for number in range(3):
        cv2.imwrite(f"{images}/{number}.png", IMAGE)
    Path(images, "2.png").rename("pooled.png")
    Path(images, "2.png").symlink_to(Path("pooled.png").resolve())
    for file, text in files.items():
        Path(file).write_text(text)
    return source


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """By suffix, the bytes of a picture and of a bag that holds no frames, as results do not."""
    with write_bag(folder := tmp_path_factory.mktemp("results") / "bag") as bag:
        bag.camera_info(np.eye(3), (64, 48), 1)
    return {".png": cv2.imencode(".png", IMAGE)[1].tobytes(), ".db3": (folder / "bag.db3").read_bytes()}


def what_is_read(source):
    recording = open_recording(source)
    return [(type(item), item.stamp, item.size) for item in recording.read()], recording.notes


@pytest.mark.parametrize("layout", [*LAYOUTS, "bag", "file of a bag"])
def test_no_output_replaces_a_file_of_a_recording_or_changes_what_is_read(
    layout, outputs, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    source = lay_out(layout)
    recording, before, allowed = open_recording(source), what_is_read(source), 0
    for file in filter(Path.is_file, Path().rglob("*")):
        with pytest.raises(HftrackError, match="overwrite"):
            check_output(file, [recording])
    folders = [Path(), *filter(Path.is_dir, Path().rglob("*"))]
    for new in (folder / name for folder in folders for name in NAMES if not (folder / name).exists()):
        with suppress(HftrackError), output_path(new, [recording]) as scratch:
            scratch.write_bytes(outputs.get(new.suffix, b"frame,stamp,id,x\n0,7.0,1,2\n"))
        if new.exists():
            allowed += 1
            assert what_is_read(source) == before, new
            new.unlink()
    assert allowed >= 3


@pytest.mark.parametrize(
    ("layout", "command"),
    [
        ("event camera dataset", "track images --box 9,9,20,20 --out images.txt"),
        ("event camera dataset", "calibrate images --out events.txt"),
        ("euroc", "label data --keys keys.csv --out data.csv"),
        ("whole folder", "frame clip --out clip/rgb/a.png"),
        ("whole folder", "simulate clip --out clip/frames"),
        ("bare images", "score frames/groundtruth.txt frames --plot frames/plot.png"),
        ("bag", "track bag --box 9,9,20,20 --out bag/boxes.mcap"),
    ],
)
def test_each_command_asks_the_recording(layout, command, tmp_path, monkeypatch, hftrack):
    monkeypatch.chdir(tmp_path)
    lay_out(layout)
    Path("keys.csv").write_text("frame,id,x,y,w,h\n0,1,9,9,20,20\n2,1,9,9,20,20\n")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    assert "the input" in hftrack(*command.split(), status=1).err
    assert before == {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}


@pytest.mark.parametrize("out", ["frames.csv", "frames.txt"])
def test_results_named_after_the_images_folder_may_be_written_again(out, tmp_path, monkeypatch, hftrack):
    monkeypatch.chdir(tmp_path)
    lay_out("bare images")
    for _ in range(2):
        hftrack("track", "frames", "--box", "9,9,20,20", "--device", "cpu", "--out", out)
