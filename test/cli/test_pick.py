"""The window of `--pick`, under a real mouse on an X server of the test's own."""

import os
import re
import shutil
import subprocess
import sys
import time

import pytest

pytest.importorskip("tkinter")

from hftrack_ros.cli.picker import TITLE, Cursor
from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.pipeline.stills import Still

ZOOM = 4  # of a 160 x 120 frame on this screen


@pytest.fixture
def screen():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    command = "Xvfb -displayfd 1 -screen 0 900x700x24 -nolisten tcp -noreset"
    with subprocess.Popen(command.split(), stdout=subprocess.PIPE, text=True) as server:
        yield os.environ | {"DISPLAY": f":{server.stdout.readline().strip()}"}
        server.terminate()


def drive(screen, args, *actions):
    """Run a command; in its window, press each key and drag each box."""

    def xdotool(words):
        return subprocess.check_output(["xdotool", *words], env=screen, text=True, timeout=120)

    command = [sys.executable, "-m", "hftrack_ros.cli.main", *map(str, args), "--pick", "--device", "cpu"]
    with subprocess.Popen(
        command, env=screen, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            window = xdotool(["search", "--sync", "--onlyvisible", "--name", TITLE]).split()[0]
            time.sleep(0.3)
            move = f"mousemove --window {window}"
            xdotool(f"{move} 5 5".split())
            for action in (*actions, "Return"):
                if isinstance(action, str):
                    xdotool(["key", action])
                else:
                    x, y, w, h = (ZOOM * value for value in action)
                    xdotool(f"{move} {x + w} {y + h} mousedown 1 {move} {x} {y} mouseup 1".split())
            return run.communicate(timeout=120)
        finally:
            run.kill()


def test_a_dragged_box_is_tracked_from_its_frame(clip, screen):
    out, err = drive(screen, ["track", clip], (5, 5, 30, 30), "Up", "Left", (47, 50, 20, 20))
    assert "picked --start 0.9 --box 47,50,20,20\n" in err
    first, *_, last = (line.split(",") for line in out.splitlines()[1:])
    assert (first[0], first[3], last[0]) == ("9", "47.00", "19") and float(last[3]) == pytest.approx(
        77, abs=3
    )


def test_dragged_keys_join_those_that_were_saved(clip, screen):
    (keys := clip.with_name("keys.csv")).write_text("frame,id,x,y,w,h\n0,7,20,50,20,20\n")
    args = ["label", clip, "--keys", keys, "--out", clip.with_name("labels.csv")]
    out, _ = drive(screen, args, "Up", (5, 5, 30, 30), "BackSpace", (50, 50, 20, 20))
    assert keys.read_text().splitlines()[1:] == ["0,7,20.0,50.0,20.0,20.0", "10,7,50,50,20,20"]
    assert "id 7: 11 frames labelled" in out


def test_without_a_screen_the_other_way_is_named(clip, hftrack, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    assert "hftrack frame" in hftrack("track", clip, "--pick", "--device", "cpu", status=1).err


@pytest.mark.parametrize("period", [0.1, 3])
def test_the_cursor_stops_at_both_ends(period):
    def read(start):
        if start > 9 * period:
            raise HftrackError("past the end")
        return (Still(None, n, n * period) for n in range(10) if n * period >= start)

    cursor = Cursor(read, 0)
    cursor.seek(100)
    assert not cursor.forward()
    cursor.seek(cursor.still.seconds)
    for frame in [*range(9, -1, -1), 0]:
        assert cursor.still.frame == frame
        cursor.back()


def test_a_click_takes_the_object_and_a_second_one_the_next_reading(guide_ready, clip, screen):
    def picked(*actions):
        _, err = drive(screen, ["track", clip, "--end", 0.2], *actions)
        return [Box(*map(float, box.split(","))) for box in re.findall(r"--box (\S+)", err)]

    click = 30, 60, 0, 0
    first, dragged = picked(click, (100, 10, 30, 30))
    assert overlap(first, Box(20, 50, 20, 20)) > 0.8 and dragged == (100, 10, 30, 30)
    (second,) = picked(click, click)
    assert overlap(first, second) < 0.7
