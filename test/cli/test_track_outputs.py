"""`track` from a chosen moment, in each format, and its results as labels."""

import csv
import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from hftrack_ros.datasets.catalog import open_dataset
from hftrack_ros.events.cleaning import in_time_order
from hftrack_ros.events.simulator import Simulator
from hftrack_ros.events.types import Events
from hftrack_ros.outputs.overlay import OUTLINE
from hftrack_ros.outputs.result_bag import FIELDS

SPAN = "--start", 0.5, "--end", 1.0, "--box", "35,50,20,20", "--device", "cpu"


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def test_a_span_keeps_the_recordings_frame_numbers_and_rate_adds_rows_between(clip, hftrack):
    found = rows(hftrack("track", clip, *SPAN, "--rate", 50).out)
    framed, between = ([row for row in found if bool(row["frame"]) == wanted] for wanted in (True, False))
    assert [(row["frame"], row["stamp"]) for row in framed] == [
        (str(n), f"0.{n}00000000") for n in range(5, 10)
    ]
    assert [float(row["x"]) for row in framed] == pytest.approx(range(35, 50, 3), abs=2.5)
    stamps = [float(row["stamp"]) for row in found]
    assert len(between) >= 16 and stamps == sorted(stamps)
    assert float(between[-1]["x"]) > float(framed[-2]["x"])


@pytest.mark.parametrize("name", ["res.mcap", "res #1.DB3"])
def test_a_bag_holds_the_csvs_boxes_and_is_not_taken_for_footage(clip, hftrack, name):
    hftrack("track", clip, *SPAN, "--out", labels := clip.with_name("labels.csv"))
    hftrack("track", clip, *SPAN, "--rate", 50, "--out", out := clip.with_name(name))
    assert (
        json.loads(hftrack("eval", clip.parent, "--device", "cpu", "--json").out)["results"][0]["frames"] == 5
    )
    with AnyReader([out.rename(clip.parents[1] / f"bag{out.suffix.lower()}")]) as bag:
        messages = [
            (each.topic, time, bag.deserialize(data, each.msgtype)) for each, time, data in bag.messages()
        ]
    targets = [(time, message.targets[0]) for topic, time, message in messages if topic == "/tracker/targets"]
    assert [(time, f"{each.x:.2f}", each.state) for time, each in targets] == [
        (int(row["frame"]) * 10**8, row["x"], row["state"]) for row in rows(labels.read_text())
    ]
    assert sum(topic == "/tracker/estimates" for topic, _, _ in messages) >= 16


def test_a_folder_of_images_stays_one_beside_its_bag_of_results(tmp_path, hftrack):
    for number in range(2):
        cv2.imwrite(str(tmp_path / f"{number}.png"), np.eye(64, dtype=np.uint8) * 255)
    hftrack("track", tmp_path, "--box", "9,9,20,20", "--out", tmp_path / "boxes.mcap", "--device", "cpu")
    (tmp_path / "groundtruth.txt").write_text("9,9,20,20\n" * 2)
    assert len(list(open_dataset(tmp_path)[0].stream())) == 2


def test_ros_reads_the_bags_messages(clip, hftrack):
    from hftrack_ros.msg import EstimateArray, TargetArray
    from rclpy.serialization import deserialize_message

    hftrack("track", clip, *SPAN, "--rate", 50, "--out", out := clip.with_name("res.mcap"))
    with AnyReader([out]) as bag:
        *_, before, last = (bytes(data) for _, _, data in bag.messages())
    (target,) = deserialize_message(last, TargetArray).targets
    (estimate,) = deserialize_message(before, EstimateArray).estimates
    assert (target.x, target.state, target.stale) == (pytest.approx(47, abs=2.5), "tracking", False)
    assert (estimate.id, estimate.age) == (1, pytest.approx(0.08, abs=0.02)) and estimate.covariance[15] > 0


@pytest.mark.parametrize("name", FIELDS)
def test_the_bags_fields_are_the_messages(name):
    lines = (Path(__file__).parents[2] / "msg" / f"{name}.msg").read_text().splitlines()
    assert [line for line in lines if re.fullmatch(r"[\w/\[\]]+ \w+", line)] == FIELDS[name].split(", ")


def test_motchallenge_text_and_csv_score_as_each_others_truth(clip, hftrack):
    mot, ours = clip.with_name("gt.txt"), clip.parents[1] / "yard.csv"
    for out in mot, ours:
        hftrack("track", clip, *SPAN, "--out", out)
    assert mot.read_text().startswith("6,1,36.00,51.00,20.00,20.00,1.0,1,1,-1\n")
    for results, truth in (ours, mot), (mot, ours), (clip.parents[1], clip.parent):
        scored = json.loads(hftrack("score", results, truth, "--json").out)
        assert scored["ao"] == pytest.approx(100, abs=0.1) and scored["success_interval"] is None
    assert "SR 95%" not in hftrack("eval", clip.parent, "--device", "cpu").out


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--out", "a.json"], "must end in .csv"),
        (["--out", "a.txt", "--rate", 9], "only the boxes of frames"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(clip, hftrack, monkeypatch, args, message):
    monkeypatch.chdir(clip.parent)
    assert message in hftrack("track", clip, *SPAN, *args, status=1).err
    assert list(clip.parent.iterdir()) == [clip]


def test_the_video_has_a_caption_and_its_score_maps_can_be_turned_off(tmp_path, hftrack):
    (folder := tmp_path / "frames").mkdir()
    image = np.full((240, 320), 128, np.uint8)
    image[100:120, 100:120] = 255
    for n in range(2):
        cv2.imwrite(str(folder / f"{n}.png"), image)
    for flag in "--score-maps", "--no-score-maps":
        hftrack(
            "track", folder, "--box", "98,98,24,24", "--video", tmp_path / "a.avi", flag, "--device", "cpu"
        )
        capture = cv2.VideoCapture(str(tmp_path / "a.avi"))
        first, second = (capture.read()[1].astype(int) for _ in range(2))
        assert (abs(second[8:50, -50:-8] - 128).mean() > 20) == (flag == "--score-maps")
        assert abs(first - second)[-14:, :120].max() > 100


def test_a_frame_is_saved_with_rulers_that_lie_on_its_pixels(clip, hftrack):
    out = clip.with_name("frame.png")
    assert (
        "frame 5 | 0.500 s"
        in hftrack("frame", clip, "--start", 0.45, "--box", "35,50,20,20", "--out", out).out
    )
    picture, zoom, margin = cv2.imread(str(out)), 4, 44
    top, left = np.argwhere((picture == OUTLINE).all(axis=2)).min(axis=0)
    assert (left, top) == (margin + 35 * zoom, margin + 50 * zoom)
    assert np.flatnonzero(picture[margin - 7, margin:, 0] == 0).tolist() == list(
        range(0, 161 * zoom, 20 * zoom)
    )


@pytest.fixture
def events_only(tmp_path):
    """Simulated events of a patch that moves at 100 px/s, labelled at odd times."""
    patch = cv2.resize(np.random.default_rng(0).integers(0, 256, (4, 4), np.uint8), (26, 26))
    simulator, windows = Simulator(), []
    for n in range(31):
        image = np.full((120, 160), 60, np.uint8)
        image[39:65, 29 + n : 55 + n] = patch
        windows.append(in_time_order(simulator.step(image, n * 10**7)))
    events = Events.join(windows)
    (folder := tmp_path / "square").mkdir()
    np.savez(
        folder / "events.npz", t=events.t // 1000, x=events.x, y=events.y, p=events.p, width=160, height=120
    )
    times = range(21_000, 300_000, 47_000)
    (folder / "boxes.csv").write_text(
        "t,id,x,y,w,h\n" + "".join(f"{t},1,{29 + t / 1e4},39,26,26\n" for t in times)
    )
    return folder


def test_events_alone_are_tracked_and_scored_at_the_labels_times(events_only, hftrack):
    out = events_only.with_name("square.csv")
    hftrack("track", events_only, "--box", "30,39,26,26", "--device", "cpu", "--out", out)
    last = rows(out.read_text())[-1]
    assert float(last["stamp"]) == pytest.approx(0.3, abs=0.04) and float(last["x"]) == pytest.approx(
        59, abs=5
    )
    assert json.loads(hftrack("score", out, events_only, "--json").out)["sr50"] == 100
    assert (
        json.loads(hftrack("eval", events_only, "--device", "cpu", "--json").out)["results"][0]["sr50"] == 100
    )
    assert "has no frames" in hftrack("eval", events_only, "--model", "wdt-small", status=1).err


def test_windows_end_at_the_labels_times_and_lose_no_event(events_only):
    (sequence,) = open_dataset(events_only)
    stamps = np.array([each.stamp for each in sequence.samples()])
    assert stamps[sequence.truth.present].tolist() == list(range(21_000_000, 300_000_000, 47_000_000))
    given = np.concatenate([each.events.t for each in sequence.whole.samples()])
    recorded = np.load(events_only / "events.npz")["t"] * 1000
    assert len(given) == np.count_nonzero(recorded < stamps[-1])
