"""`hftrack track --moving`, with no box, on real recordings and on noise."""

import csv
from collections import defaultdict

import numpy as np
import pytest

from hftrack_ros.cli.main import main
from hftrack_ros.core.boxes import Box, overlap

BAT_ENTERS = 0.12  # seconds


def track(recording, out, *options):
    """For each id, the boxes that are not lost, by their stamps in seconds."""
    with pytest.raises(SystemExit, match="0"):
        main(["track", str(recording), "--moving", "--out", str(out / "boxes.csv"), *options])
    tracks = defaultdict(dict)
    with (out / "boxes.csv").open() as file:
        for row in csv.DictReader(file):
            if row["state"] != "lost":
                tracks[int(row["id"])][float(row["stamp"])] = Box(*(float(row[key]) for key in "xywh"))
    return tracks


def is_on(boxes, seconds, label):
    """Whether a track has a box within half a window of this time, which overlaps the label."""
    stamp = min(boxes, key=lambda each: abs(each - seconds))
    return abs(stamp - seconds) < 0.0051 and overlap(boxes[stamp], label) > 0.3


def test_each_car_has_one_id_for_most_of_its_labels(shared, tmp_path):
    folder = shared / "data/real_events/remot_inbound"
    tracks = track(folder / "events.npz", tmp_path)
    labels = np.loadtxt(folder / "boxes.csv", delimiter=",", skiprows=1)
    shares = {
        int(car): max(
            np.mean([is_on(boxes, row[0] / 1e6, Box(*row[2:])) for row in labels[labels[:, 1] == car]])
            for boxes in tracks.values()
        )
        for car in np.unique(labels[:, 1])
    }
    assert min(shares.values()) >= 0.8, shares


def test_the_bat_is_found_as_it_enters(shared, tmp_path):
    (boxes,) = track(shared / "data/real_events/imx636_bat/events.npz", tmp_path, "--end", "0.6").values()
    assert BAT_ENTERS < min(boxes) <= BAT_ENTERS + 0.2
    assert is_on(boxes, 0.53, Box(305, 195, 90, 60))


def test_the_first_drone_is_found(shared, tmp_path):
    folder = shared / "cases/drone_cuts"
    (boxes,) = track(folder / "video.mp4", tmp_path, "--end", "0.9").values()
    labels = np.loadtxt(folder / "groundtruth.txt", delimiter=",")
    assert len(boxes) >= 5
    for seconds, box in boxes.items():  # the labels are loose, so centres are compared
        label = Box(*labels[round(30 * seconds)])
        assert np.hypot(*np.subtract(box.centre, label.centre)) < label.h / 2


@pytest.mark.parametrize("name", ["davis_boxes", "esl_camerashake"])
def test_a_moving_event_camera_starts_nothing_on_a_still_scene(shared, tmp_path, name):
    assert not track(shared / "data/real_events" / name / "events.npz", tmp_path)


def test_real_noise_starts_nothing(shared, tmp_path):
    assert not track(shared / "data/real_events/avoid_dark/events.npz", tmp_path, "--end", "0.58")


def test_uniform_noise_starts_nothing(tmp_path):
    random, count = np.random.default_rng(0), 3 * 5 * 346 * 260  # 3 s at 5 Hz for each pixel
    x, y, p = (random.integers(limit, size=count) for limit in (346, 260, 2))
    times = np.sort(random.integers(3_000_000, size=count))
    np.savez(tmp_path / "noise.npz", t=times, x=x, y=y, p=p, width=346, height=260)
    assert not track(tmp_path / "noise.npz", tmp_path)


def test_a_lamp_that_flickers_at_100_hz_starts_nothing(tmp_path):
    random, count = np.random.default_rng(0), 300_000
    halves = np.sort(
        random.integers(200, size=count)
    )  # of a cycle: the light rises in one, and falls in the next
    times = np.sort(5000 * halves + random.normal(2500, 700, count).clip(0, 4999).astype(int))
    x, y = (random.normal(middle, 15, count).astype(int) for middle in (200, 100))
    np.savez(tmp_path / "lamp.npz", t_us=times, x=x, y=y, p=halves % 2, width=346, height=260)
    assert not track(tmp_path / "lamp.npz", tmp_path)
