"""MOTChallenge's text and our own CSV as labels, and the splits of a download."""

from collections import Counter

import cv2
import numpy as np
import pytest

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.catalog import open_dataset, open_tracks
from hftrack_ros.datasets.tables import is_table, read_table

HEADER = "frame,stamp,id,x,y,w,h,score,state\n"


def labelled(folder, name, text, frames=6):
    (folder / "img1").mkdir(parents=True)
    for index in range(frames):
        cv2.imwrite(str(folder / "img1" / f"{index}.png"), np.full((40, 200), index % 256, np.uint8))
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return folder


def kinds(truth):
    return "".join(np.where(truth.present, "p", np.where(truth.absent, "a", "?")))


def test_motchallenge_counts_from_one_and_tells_absent_from_unlabelled(tmp_path):
    rows = "2,7,11,6,9,8,1,1,1\n3,8,1,1,9,9,1,1,1\n5,7,11,6,9,8,0,1,1\n6,7,12,6,9,8,1,1,1\n"
    seven, eight = open_dataset(labelled(tmp_path / "yard", "gt/gt.txt", rows, frames=8))
    assert (seven.name, seven.video, kinds(seven.truth), kinds(eight.truth)) == (
        "yard-7",
        "yard",
        "pa??p",
        "p",
    )
    assert seven.boxes[0].tolist() == [10, 5, 9, 8] and seven.footage is eight.footage
    assert [image.max() for image, _ in seven.stream()] == [1, 2, 3, 4, 5]
    assert eight.frame(0).max() == 2


@pytest.mark.parametrize("name", ["labels.csv", "groundtruth.csv"])
def test_of_our_own_csv_only_tracking_rows_are_labels(tmp_path, name):
    states = ["tracking", "uncertain", "lost", "absent", "tracking"]
    rows = "".join(
        f"{k},0.{k},1,5,6,9,8,0.9,{state}\n,0.{k}5,1,0,0,9,9,,tracking\n" for k, state in enumerate(states)
    )
    (sequence,) = open_dataset(labelled(tmp_path / "yard", name, HEADER + rows))
    assert (sequence.name, kinds(sequence.truth)) == ("yard", "p??ap")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffFrame;ID;X;Y;W;H\r\n2;1;5,5;6;9;8\r\n;;;;;\r\n",
        '"x","y","w","h","frame"\n"5.5", 6, 9, 8, 2.0\n',
        "3 1 6.5 7 9 8\n",
        "Labels of 2024-01-02\n\n,frame,x,y,width,height\n0,2,5.5,6,9,8\n",
        "\n3,1,6.5,7,9,8,1,1,1.0\n",
        "3\t1\t6,5\t7\t9\t8\t1\t-1\t-1\t-1\n",
        "3, 1, 6.5, 7, 9, 8, -1, -1, -1, -1\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    (file := tmp_path / "labels.csv").write_bytes(text.encode())
    (row,) = read_table(file).rows
    assert is_table(file) and (row.frame, row.id, row.box, row.trusted) == (2, 1, (5.5, 6, 9, 8), True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,5,5,9,9\n", r"line 1: expected frame \(from 1\)"),
        ("1,1,5,5,9,9\n1,1,6,5,9,9\n", "line 2: id 1 has a box"),
        ("9,1,5,5,9,9\n", "labels 9 frames, but there are 6"),
        ("1,1,,5,9,9,1,1,1\n", "line 1: expected"),
        (HEADER + "0,0,1,5,5,9,9,1,gone\n", "line 2: the state is"),
        ("1e12,1,5,5,9,9\n", "too large"),
        ("one,1,5,5,9,9\n2,1,5,5,9,9\n", "line 1: expected"),
        ("frame;x;y;w;h\n1,000;5;5;9;9\n", "line 2: expected"),
        ("stamp,x,y,w,h\n1700000000000000000,5,5,9,9\n", "`stamp` is in seconds"),
        ("1,-1,5,5,9,9\n1,-1,6,5,9,9\n", "draw tracks"),
        ("frame,x,y\n", "must name x, y, w, h"),
        ("frame,x,y,w,h\n0,5,5,5,9,9\n", "line 2: expected frame,x,y,w,h"),
        ("t,x,y,w,h\n99000000,5,5,9,9\n", "`t` in microseconds"),
        (HEADER + "0,0,1,5,5,9,9,0.1,lost\n", "no usable box"),
    ],
)
def test_a_bad_table_is_named(tmp_path, text, message):
    with pytest.raises(HftrackError, match=message):
        list(open_dataset(labelled(tmp_path / "a", "gt.txt", text))[0].stream())


def test_results_and_poses_hide_no_labels(tmp_path):
    folder = labelled(tmp_path / "yard", "gt/gt.txt", "1,1,11,6,9,8\n")
    (folder / "runs").mkdir()
    for place in tmp_path, folder, folder / "runs":
        (place / "boxes.csv").write_text(HEADER + "0,0,1,5,5,9,9,1,tracking\n")
    assert [each.label_file for each in open_dataset(tmp_path)] == [folder / "gt/gt.txt"]
    (folder / "groundtruth.txt").write_text("0.1 1.2 0.3 1.4 0.5 0.5 0.5 0.5\n")
    assert [each.label_file for each in open_dataset(tmp_path)] == [folder / "gt/gt.txt"]


def test_two_tables_in_one_folder_are_named(tmp_path, caplog):
    (labelled(tmp_path, "gt.txt", "1,1,11,6,9,8\n") / "labels.csv").write_text("frame,x,y,w,h\n0,1,1,9,9\n")
    assert open_dataset(tmp_path)[0].label_file.name == "labels.csv" and "gt.txt is not" in caplog.text


def test_labels_by_time_belong_to_the_events_and_not_to_their_overlay(tmp_path):
    np.savez(tmp_path / "events.npz", t_us=[1000, 2000], x=[1, 2], y=[1, 2], p=[0, 1], width=64, height=48)
    (tmp_path / "overlay.mp4").touch()
    (tmp_path / "labels.csv").write_text("t,x,y,w,h\n2000,1,1,9,9\n")
    assert not open_dataset(tmp_path)[0].footage.has_frames


def test_a_hole_is_reported_although_the_labels_end_before_the_video(shared, tmp_path):
    (tmp_path / "video.mkv").symlink_to(shared / "cases/hole.mkv")
    (tmp_path / "labels.csv").write_text("frame,x,y,w,h\n0,1,1,9,9\n35,1,1,9,9\n")
    with pytest.raises(HftrackError, match="is damaged"):
        list(open_dataset(tmp_path)[0].stream())


def test_a_crowd_gives_clear_stretches_and_fair_starts(tmp_path):
    def rows(id, frames, x):
        return [f"{frame + 1},{id},{x + 1},1,10,20,1,1,1\n" for frame in frames]

    long, brief = rows(1, range(300), 50), rows(2, range(60), 100)
    covers = rows(3, range(4), 52) + rows(4, range(100, 150), 52)
    folder = labelled(tmp_path / "a", "gt.txt", "".join(long + brief + covers + rows(5, range(99), 189)), 300)
    tracks = open_tracks(folder, starts=2)
    assert [(each.name, each.first, len(each)) for each in tracks] == [("a-1", 4, 250), ("a-1@90", 94, 160)]
    assert [len(each) for each in open_tracks(folder, everyone=True)] == [296, 60]
    assert len(open_dataset(folder)) == 5


def test_the_crowds_have_57_tracks(shared):
    videos = Counter(each.video for each in open_tracks(shared / "data/crowds/val"))
    assert (videos.total(), len(videos)) == (57, 4)


def download(root, videos, files, lists=()):
    for video in videos:
        (root / video).mkdir(parents=True)
        for file in files:
            (root / video / file.format((root / video).name)).write_text("1,1,9,9\n")
    for name, text in dict(lists).items():
        (root / name).write_text(text)
    return lambda split: [each.name for each in open_dataset(root, split)]


def test_coesots_subsets_are_kept_apart(tmp_path):
    names = download(tmp_path, ["Training Subset/a", "Testing Subset/b"], ["groundtruth.txt", "{}_aps"])
    assert (names("train"), names("test")) == (["a"], ["b"])
    with pytest.raises(HftrackError, match="has no val split, only test, train"):
        names("val")
    (tmp_path / "Testing Subset/b").rename(tmp_path / "b")
    with pytest.raises(HftrackError, match="lies beside the splits"):
        names("train")


def test_fe108_is_split_by_its_list_or_refused(tmp_path):
    names = download(
        tmp_path, "abc", ["groundtruth_rect.txt", "events.aedat4"], {"eotb_val_split.txt": "b\n"}
    )
    assert (names("train"), names("val"), names("test")) == (["a", "c"], ["b"], ["b"])
    (tmp_path / "eotb_val_split.txt").rename(tmp_path / "test.txt")
    with pytest.raises(HftrackError, match="has no train split, only test"):
        names("train")
    (tmp_path / "test.txt").unlink()
    with pytest.raises(HftrackError, match="no list says which of its 3 videos"):
        names("train")


def test_a_list_is_found_in_a_download_that_was_unpacked_into_a_folder(tmp_path):
    download(
        tmp_path / "FE108", "abc", ["groundtruth_rect.txt", "events.aedat4"], {"eotb_val_split.txt": "b"}
    )
    assert [[each.name for each in open_dataset(tmp_path, split)] for split in ("train", "test")] == [
        ["a", "c"],
        ["b"],
    ]
