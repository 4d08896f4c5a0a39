"""The pipeline and `hftrack track`, with the shipped event model on a small scene with simulated events."""

import csv
import os
import threading
import tracemalloc
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from scenes import feed

from hftrack_ros.cli.main import main
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.cleaning import in_time_order
from hftrack_ros.events.simulator import Simulator
from hftrack_ros.events.types import SECOND, Events, Frame, Packet
from hftrack_ros.pipeline.observations import align
from hftrack_ros.pipeline.options import Options
from hftrack_ros.pipeline.parameters import ParameterFile
from hftrack_ros.pipeline.pipeline import Pipeline
from hftrack_ros.recordings.reader import open_recording
from hftrack_ros.recordings.writer import write_bag
from hftrack_ros.tracking.tracker import Tracker

START, PERIOD, SIZE, COUNT = 1_700_000_000 * SECOND, SECOND // 25, (192, 144), 12
CONFIG = Path(__file__).parents[2] / "config"


def truth(number):
    return 30.0 + 4 * number, 40.0 + 2 * number, 36.0, 36.0


@pytest.fixture(scope="module")
def tracker():
    return Tracker.load("hftrack-small", "cpu")


@pytest.fixture(scope="module")
def stream():
    random, simulator, items = np.random.default_rng(0), Simulator(), []
    wall = cv2.resize(random.integers(60, 110, (9, 12, 3), np.uint8), SIZE)
    thing = cv2.resize(
        random.integers(120, 256, (4, 4, 3), np.uint8), (36, 36), interpolation=cv2.INTER_NEAREST
    )
    for number in range(-1, COUNT):
        image, (x, y, _, _), stamp = wall.copy(), map(int, truth(number)), START + number * PERIOD
        image[y : y + 36, x : x + 36] = thing
        items += [Packet(in_time_order(simulator.step(image, stamp)), SIZE, stamp), Frame(image, stamp)]
    return items[2:]


@pytest.fixture(scope="module")
def offline(tracker, stream):
    return list(Pipeline(tracker, boxes=[truth(0)]).run(stream))


def targets(steps):
    return [step.targets for step in steps]


def test_the_target_is_followed_with_its_velocity_and_each_frames_events(stream, offline):
    assert [len(step.events) for step in offline] == [len(packet.events) for packet in stream[::2]]
    assert offline[-1].targets[0].box == pytest.approx(truth(COUNT - 1), abs=5)
    assert np.median([step.targets[0].velocity for step in offline], 0) == pytest.approx((100, 50), abs=20)
    assert offline[0].targets[0].velocity == (0, 0) and not any(step.frames_alone for step in offline)


def test_a_worker_thread_gives_the_offline_boxes_on_every_loop(tracker, stream, offline):
    pipeline, steps = Pipeline(tracker, Options(skip_frames=False, event_timeout=10), [truth(0)], True), []
    pipeline.warm_up()
    worker = threading.Thread(target=lambda: steps.extend(pipeline.step(30) for _ in range(3 * COUNT)))
    worker.start()
    for item in stream * 3:
        pipeline.push(item)
    worker.join()
    assert targets(steps) == targets(offline) * 3


def test_the_newest_frame_wins_and_takes_the_skipped_frames_events(tracker, stream):
    pipeline = Pipeline(tracker, boxes=[truth(0)], live=True)
    for item in stream[:10]:
        pipeline.push(item)
    first, newest = iter(pipeline.step, None)
    assert (first.index, newest.index, pipeline.status().counts["skipped_frames"]) == (0, 4, 3)
    assert np.array_equal(newest.events.t, Events.join([packet.events for packet in stream[2:10:2]]).t)
    assert (newest.events.start, newest.events.end) == (START, START + 4 * PERIOD)


def test_when_events_stop_it_goes_on_alone_says_so_and_takes_them_back(tracker, stream):
    pipeline = Pipeline(tracker, Options(event_timeout=0.02), [truth(0)], live=True)
    feed(pipeline, stream[:8])
    pipeline.push(stream[9])
    step = pipeline.step(30)
    assert step.events is None and "events have stopped" in pipeline.status().frames_alone and step.targets
    assert [step.frames_alone for step in feed(pipeline, stream[10:12])] == [""]


def test_a_target_set_on_an_earlier_frame_catches_up(tracker, stream, offline):
    pipeline = Pipeline(tracker, Options(frame_history=30), live=True)
    early = pipeline.set_target(truth(0))
    assert targets(feed(pipeline, stream[:12])) == [[]] * 6 and "no image" in str(early.exception(0))
    future = pipeline.set_target(truth(0), START)
    assert targets(feed(pipeline, stream[12:]))[-1] == offline[-1].targets
    assert future.result(0) == offline[5].targets[0]


def test_a_target_on_a_frame_that_still_waits_for_its_events(tracker, stream):
    pipeline = Pipeline(tracker, Options(event_timeout=10), live=True)
    feed(pipeline, [*stream[:8], stream[9]])
    future = pipeline.set_target(truth(4), stream[9].stamp)
    assert pipeline.step() is None and not future.done()
    feed(pipeline, stream[8:9])
    assert future.result(0).box == truth(4)


def test_refusals_leave_the_other_targets_alone(tracker, stream):
    pipeline = Pipeline(tracker, boxes=[(900, 9, 9, 9), truth(0)], live=True)
    assert "outside" in feed(pipeline, stream[:6])[0].refusals[0]
    refused = [
        pipeline.set_target((np.nan, 0, 9, 9), keep_others=False),
        pipeline.set_target(truth(0), START - SECOND),
        pipeline.clear_target(7),
    ]
    pipeline.step()
    assert all(isinstance(future.exception(0), HftrackError) for future in refused) and tracker.ids == [1]
    replaced, cleared = pipeline.set_target(truth(2), keep_others=False), pipeline.clear_target()
    pipeline.step()
    assert (replaced.result(0).id, cleared.result(0), tracker.ids) == (2, [2], [])


def test_a_change_of_resolution_keeps_the_target(tracker, stream, offline):
    def doubled(item):
        return replace(item, image=item.image.repeat(2, 0).repeat(2, 1)) if isinstance(item, Frame) else item

    pipeline = Pipeline(tracker, boxes=[truth(0)])
    (last,) = list(pipeline.run(stream[:10] + list(map(doubled, stream[10:]))))[-1].targets
    assert last.id == 1 and last.box == pytest.approx(2 * np.array(offline[-1].targets[0].box))
    assert pipeline.status().counts["resolution_changes"] == 1


def test_frames_without_stamps_are_all_tracked(tracker, stream):
    steps = list(Pipeline(tracker, boxes=[truth(0)]).run(replace(frame, stamp=0) for frame in stream[1::2]))
    assert [step.index for step in steps] == list(range(COUNT)) and "stamp" in steps[-1].frames_alone


def test_a_sensor_of_another_size_needs_a_homography(stream):
    items = [replace(item, size=(346, 260)) if isinstance(item, Packet) else item for item in stream]
    assert all(step.events is None and "346x260" in step.frames_alone for step in align(items))
    shifted = Options(homography=(1, 0, 1, 0, 1, 0, 0, 0, 1))
    assert all(len(step.events) and not step.frames_alone for step in align(items, shifted))


@pytest.mark.parametrize("kinds", [(Frame, Packet), Frame, Packet])
def test_ten_times_as_long_takes_the_same_memory(stream, kinds):
    def endless(count):
        for number in range(count):
            stamp, packet = START + number * PERIOD, stream[2]
            events = replace(packet.events, t=packet.events.t + stamp - packet.stamp)
            items = Packet(events, SIZE, stamp), Frame(stream[1].image.copy(), stamp)
            yield from (item for item in items if isinstance(item, kinds))

    def peak(count):
        tracemalloc.start()
        sum(1 for _ in align(endless(count)))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(20)
    assert peak(1000) < peak(100) + 150_000  # the clock's half minute of readings has filled up


@pytest.fixture
def bag(tmp_path, stream):
    with write_bag(tmp_path / "vol d'été [1]") as writer:
        for packet, frame in zip(stream[::2], stream[1::2], strict=True):
            writer.events(packet.events, SIZE, packet.stamp)
            writer.frame(frame.image, frame.stamp)
    return tmp_path / "vol d'été [1]"


def track(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(["track", "--device", "cpu", *map(str, arguments)])
    return ended.value.code


def test_the_command_writes_the_pipelines_boxes_and_a_video(bag, offline, tmp_path):
    out, video = tmp_path / "new/boxes.csv", tmp_path / "Overlay.MP4"
    assert track(bag, "--box", "30, 40, 36, 36", "--out", out, "--video", video) == 0
    header, *rows = csv.reader(out.read_text().splitlines())
    assert ",".join(header) == "frame,stamp,id,x,y,w,h,score,state,confidence"
    assert rows[1][:3] == ["1", "1700000000.040000000", "1"]
    expected = [[*step.targets[0].box, step.targets[0].score] for step in offline]
    np.testing.assert_allclose(np.array(rows)[:, 3:8].astype(float), expected, atol=0.006)
    assert [frame.stamp for frame in open_recording(video).read()] == [n * PERIOD for n in range(COUNT)]


def test_a_truncated_bag_gives_its_rows_a_message_and_a_failure(bag, tmp_path, capsys):
    (file,) = bag.glob("*.db3")
    os.truncate(file, file.stat().st_size // 2)
    assert track(bag, "--box", "30,40,36,36", "--box", "90 9 20 20", "--out", tmp_path / "out.csv") == 1
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["frame"], row["id"]) for row in rows] == [(str(n), id) for n in range(5) for id in "12"]
    assert "is damaged" in capsys.readouterr().err


def test_bad_arguments_get_one_line_and_lose_nothing(bag, tmp_path, capsys):
    (good := tmp_path / "good.csv").write_text("good")
    for arguments, cause in [
        (["--box", "1,2,3", "--out", good], "four numbers"),
        (["--box", "900,2,30,30", "--out", good], "outside the 192x144 image"),
        (["--out", good], "--box"),
        (["--box", "1,2,30,30", "--out", good, "--video", tmp_path / "a.gif"], "must end in"),
        (["--box", "1,2,30,30", "--out", bag / "metadata.yaml"], "overwrite the input"),
    ]:
        assert track(bag, *arguments) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line
    assert good.read_text() == "good" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_parameter_file_as_people_save_it(tmp_path, encoding):
    text = """
        /**: {ros__parameters: {use_sim_time: true, time_offset: 1, event_budget: 9}}
        overlay: {ros__parameters: {anything: 1}}
        drone:
          tracker:
            ros__parameters:
              time_offset: 2e-3  # décalage
              homography: [2, 0, 0, 0, 2.0, 0, 0, 0, 1]
    """
    (file := tmp_path / "réglages 1.YAML").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    expected = Options(time_offset=0.002, event_budget=9, homography=(2, 0, 0, 0, 2, 0, 0, 0, 1))
    assert ParameterFile(file).options == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tracker: {ros__parameters: {time_ofset: 1}}", "did you mean time_offset"),
        ("tracker: {ros__parameters: {event_budget: -1}}", "event_budget"),
        ("tracker: {ros_parameters: {clock: host}}", "not a node with `ros__parameters`"),
        ("traker: {ros__parameters: {clock: host}}", "under `/\\*\\*` or `tracker`"),
        ("tracker: [", "p.yaml"),
    ],
)
def test_a_bad_parameter_file_is_named(tmp_path, text, cause):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(HftrackError, match=cause):
        ParameterFile(tmp_path / "p.yaml")


@pytest.mark.parametrize(
    "file", [CONFIG / "tracker.yaml", *sorted(CONFIG.glob("drivers/*"))], ids=lambda f: f.name
)
def test_the_shipped_parameter_files_are_valid(file):
    assert ParameterFile(file).values
