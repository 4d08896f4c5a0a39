"""A miniature of each download. A frame's grey level tells which file it came from."""

import multiprocessing
import pickle
import subprocess
import sys
import zipfile
from datetime import timedelta

import cv2
import numpy as np
import pytest

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.catalog import open_dataset, read_truths
from hftrack_ros.events.types import Events

BOX = "4,5,10,8\n"


def picture(number):
    return np.full((32, 48, 3), number % 12 * 20, np.uint8)


def images(folder, pattern, numbers):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        cv2.imwrite(str(folder / (pattern % number)), picture(number))


def texts(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def video(path, count):
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 30, (48, 32))
    for number in range(count):
        writer.write(picture(number))
    writer.release()


def aedat4(path, numbers):
    """Frame k is at k * 10 ms, and has one event 5 ms before it, in column k."""
    dv = pytest.importorskip("dv_processing")
    path.with_name(f"._{path.name}").write_text("what macOS adds")
    writer = dv.io.MonoCameraWriter(str(path), dv.io.MonoCameraWriter.DAVISConfig("DAVIS346", (48, 32)))
    for k, number in enumerate(numbers):
        store, stamp = dv.EventStore(), 10**15 + k * 10_000
        store.push_back(stamp - 5000, k, 1, True)
        writer.writeEvents(store)
        frame = dv.Frame(stamp, picture(number))
        frame.exposure = timedelta(milliseconds=2)
        writer.writeFrame(frame)


def shows(sequence, numbers):
    """Whether streaming and indexing both give these files, also after pickling."""
    sequence = pickle.loads(pickle.dumps(sequence))
    indexed = [sequence.frame(index) for index in range(len(sequence))]
    streamed = [image for image, _ in sequence.stream()]
    levels = [[round(image[..., :3].mean() / 20) for image in frames] for frames in (indexed, streamed)]
    return levels == [[number % 12 for number in numbers]] * 2


def absent(sequence):
    return np.isnan(sequence.boxes[:, 0]).tolist()


def columns(sequence):
    streamed = [events.x.tolist() for _, events in sequence.stream()]
    assert streamed == [sequence.events(index).x.tolist() for index in range(len(sequence))]
    return streamed


def names(*args, **options):
    return [sequence.name for sequence in open_dataset(*args, **options)]


def test_visevent_skips_to_the_target_and_maps_frames_by_number(tmp_path):
    folder = tmp_path / "test_subset" / "tank"
    images(folder / "vis_imgs", "frame%04d.bmp", range(2, 6))
    texts(folder, {"groundtruth.txt": "0,0,0,0\n" + BOX * 3, "absent_label.txt": "0\n1\n0\n1\n"})
    assert not open_dataset(tmp_path)[0].has_events
    aedat4(folder / "tank.aedat4", range(8))
    (sequence,) = open_dataset(tmp_path)
    assert (sequence.benchmark, absent(sequence)) == ("visevent", [False, True, False])
    assert shows(sequence, [3, 4, 5])
    assert columns(sequence) == [[3], [4], [5]]
    assert sequence.events(0).end == (10**15 + 31_000) * 1000  # mid-exposure


def test_an_aedat4_of_another_video_is_refused(tmp_path):
    images(tmp_path / "vis_imgs", "frame%04d.bmp", range(2))
    texts(tmp_path, {"groundtruth.txt": BOX * 2, "absent_label.txt": "1\n1\n"})
    aedat4(tmp_path / "other.aedat4", range(6, 10))
    with pytest.raises(HftrackError, match=r"other.aedat4: does not hold the frames"):
        open_dataset(tmp_path)[0].events(0)


def test_coesot_may_start_absent_and_leaves_out_the_unscored_video(tmp_path):
    for name in "dvSave-2022_03_21_11_09_50", "v":
        images(tmp_path / name / f"{name}_aps", "frame%04d.png", range(3))
        texts(tmp_path / name, {"groundtruth.txt": "0,0,0,0\n" + BOX * 2, "absent.txt": "0\n1\n1\n"})
    aedat4(tmp_path / "v" / "v.aedat4", range(4))
    (sequence,) = open_dataset(tmp_path)
    assert (sequence.benchmark, sequence.start) == ("coesot", 1)
    assert shows(sequence, [0, 1, 2])
    assert columns(sequence) == [[0], [1], [2]]


@pytest.mark.parametrize(("table", "first"), [({}, 2), ({"pair.txt": "box 9\nairplane 14\n"}, 14)])
def test_fe108_takes_its_offset_from_the_table_or_the_pixels(tmp_path, table, first):
    folder = tmp_path / "test" / "airplane"
    images(folder / "img", "%04d.jpg", range(2, 5))
    texts(tmp_path, {"test/airplane/groundtruth_rect.txt": "4 5 10 8\n" * 3, **table})
    aedat4(folder / "events.aedat4", range(18))  # its pictures repeat after 12
    (sequence,) = open_dataset(tmp_path)
    assert sequence.benchmark == "fe108"
    assert columns(sequence) == [[first + 1], [first + 2], [first + 3]]


def test_lasot_reads_flag_lines_and_split_lists_and_has_a_class_named_train(tmp_path):
    for name in "train-1", "train-2":
        images(tmp_path / "train" / name / "img", "%08d.jpg", range(1, 4))
        flags = {"full_occlusion.txt": "0,1,0", "out_of_view.txt": "0,0,1\n"}
        texts(tmp_path / "train" / name, {"groundtruth.txt": BOX * 3, **flags})
    assert names(tmp_path) == ["train-1", "train-2"]
    texts(tmp_path, {"testing_set.txt": "train-2\n", "training_set.txt": "train-1\n"})
    assert names(tmp_path, "train") == ["train-1"]
    (sequence,) = open_dataset(tmp_path)
    assert (sequence.name, sequence.benchmark, absent(sequence)) == ("train-2", "lasot", [False, True, True])
    assert shows(sequence, [1, 2, 3])


def test_got10k_has_covers_a_resolution_and_a_test_split_with_one_box(tmp_path):
    val, test = tmp_path / "val" / "GOT-10k_Val_000001", tmp_path / "test" / "GOT-10k_Test_000001"
    for folder in val, test:
        images(folder, "%08d.jpg", range(1, 4))
    labels = {"absence.label": "0\n0\n0\n", "cover.label": "8\n0\n3\n", "groundtruth.txt": BOX * 3}
    texts(val, {**labels, "meta_info.ini": "[METAINFO]\nresolution: (48, 32)\n"})
    texts(test, {"groundtruth.txt": BOX})
    (labelled,), (withheld,) = open_dataset(tmp_path, "val"), open_dataset(tmp_path)
    assert (absent(labelled), labelled.truth.size) == ([False, True, False], (48, 32))
    assert (withheld.benchmark, withheld.labelled, absent(withheld)) == ("got10k", False, [False, True, True])
    assert shows(withheld, [1, 2, 3])
    with pytest.raises(HftrackError, match="no train split"):
        open_dataset(tmp_path, "train")
    with pytest.raises(HftrackError, match="only the first box"):
        read_truths(tmp_path, "got10k")


def test_trackingnet_counts_from_0_unpadded_in_folders_or_zips(tmp_path):
    images(tmp_path / "TRAIN_0" / "frames" / "a_0", "%d.jpg", range(12))
    texts(tmp_path, {"TRAIN_0/anno/a_0.txt": BOX * 12, "TEST/anno/b_0.txt": BOX})
    (tmp_path / "TEST" / "zips").mkdir()
    with zipfile.ZipFile(tmp_path / "TEST" / "zips" / "b_0.zip", "w") as archive:
        for file in sorted(tmp_path.rglob("*.jpg")):
            archive.write(file, file.name)
    for split, name in ("train", "a_0"), ("test", "b_0"):
        (sequence,) = open_dataset(tmp_path, split)
        assert (sequence.name, sequence.benchmark) == (name, "trackingnet")
        assert shows(sequence, range(12))


def test_uav123_videos_share_a_folder(tmp_path):
    images(tmp_path / "data_seq" / "UAV123" / "car16", "%06d.jpg", [1, 2, 414, 415, 416, 417])
    images(tmp_path / "data_seq" / "UAV123" / "car1_s", "%06d.jpg", [1])
    labels = {"car16_1.txt": BOX * 2, "car16_2.txt": BOX + "NaN,NaN,NaN,NaN\n", "car1_s.txt": BOX}
    texts(tmp_path / "anno" / "UAV123", {**labels, "att/car16_2.txt": "0,0,1,0,0,0,0,0,0,0,0,1"})
    first, second, synthetic = open_dataset(tmp_path)
    assert shows(first, [1, 2]) and shows(second, [415, 416]) and shows(synthetic, [1])
    assert (absent(second), second.truth.attributes) == ([False, True], ("low resolution", "similar object"))


def test_tnl2k_mixes_file_types(tmp_path):
    folder = tmp_path / "TNL2K_test_subset" / "Cartoon"
    images(folder / "imgs", "%d.png", [1, 10])
    images(folder / "imgs", "%d.JPG", [2])
    texts(folder, {"groundtruth.txt": BOX * 3, "language.txt": "the cat"})
    (sequence,) = open_dataset(tmp_path)
    assert sequence.benchmark == "tnl2k"
    assert shows(sequence, [1, 2, 10])


def test_otb_exceptions(tmp_path):
    images(tmp_path / "David" / "img", "%04d.jpg", [299, 300, 770, 771])
    images(tmp_path / "BlurCar1" / "img", "%04d.jpg", [247, 248])
    for name in "Human4", "Jogging":
        (tmp_path / name / "img").mkdir(parents=True)
        cv2.imwrite(str(tmp_path / name / "img" / "0001.jpg"), picture(1)[..., 0])
    files = {"David/groundtruth_rect.txt": BOX + "4\t5\t10\t8", "BlurCar1/groundtruth_rect.txt": BOX * 2}
    for name, first in ("Human4", ""), ("Jogging", BOX):
        files |= {f"{name}/groundtruth_rect.1.txt": first, f"{name}/groundtruth_rect.2.txt": BOX}
    texts(tmp_path, files)
    assert names(tmp_path) == ["BlurCar1", "David", "Human4", "Jogging-1", "Jogging-2"]
    blur, david, grey, *_ = open_dataset(tmp_path)
    assert shows(blur, [247, 248]) and shows(david, [300, 770])
    assert grey.frame(0).shape == (32, 48, 3)


def test_each_coco_object_is_a_video_of_one_frame(tmp_path):
    images(tmp_path / "images", "%d.jpg", [3])
    label = '{"image_id": 1, "category_id": 1, "bbox": [4, 5, 10, 8]}'
    known = '"images": [{"id": 1, "file_name": "3.jpg"}], "categories": [{"id": 1, "name": "cat"}]'
    texts(tmp_path, {"instances.json": f'{{{known}, "annotations": [{label}, {label}]}}'})
    _, second = open_dataset(tmp_path, "train")
    assert second.boxes.tolist() == [[4, 5, 10, 8]]
    assert shows(second, [3])
    with pytest.raises(HftrackError, match="a list picks videos"):
        open_dataset(tmp_path, "train", "list.txt")
    texts(tmp_path, {"instances.json": f'{{{known}, "annotations": []}}'})
    with pytest.raises(HftrackError, match="no object"):
        open_dataset(tmp_path, "train")


def test_own_video_and_own_images(tmp_path):
    video(tmp_path / "jour 1" / "été" / "Flight.AVI", 3)
    images(tmp_path / "jour 2" / "été" / "frames", "%d.png", [9, 10, 11])
    for day in "jour 1", "jour 2":
        texts(tmp_path / day / "été", {"GroundTruth.TXT": BOX * 3, "Attributes.TXT": "low sun\n"})
    filmed, stills = open_dataset(tmp_path)
    assert (filmed.name, stills.name, filmed.truth.attributes) == ("jour 1_été", "jour 2_été", ("low sun",))
    assert shows(filmed, [0, 1, 2]) and shows(stills, [9, 10, 11])
    assert filmed.events(0) is None
    video(filmed.folder / "overlay.avi", 3)
    with pytest.raises(HftrackError, match=r"Flight.AVI, overlay.avi"):
        open_dataset(filmed.folder)[0].frame(0)
    video(stills.folder / "overlay.avi", 3)
    assert shows(open_dataset(stills.folder)[0], [9, 10, 11])


@pytest.mark.parametrize("labels", ["bag/groundtruth.txt", "groundtruth.txt"])
def test_own_bag_gives_aligned_events(tmp_path, labels):
    from hftrack_ros.recordings.writer import write_bag

    with write_bag(tmp_path / "bag") as bag:
        for k in range(3):
            stamp = 10**18 + k * 10**7
            bag.events(Events([stamp - 10**6], [k], [1], [1]), (48, 32), stamp)
            bag.frame(picture(k), stamp)
    texts(tmp_path, {labels: BOX * 3})
    (sequence,) = open_dataset(tmp_path)
    assert shows(sequence, range(3))
    assert columns(sequence) == [[0], [1], [2]]


def test_a_rig_with_two_sensors_needs_its_parameters(tmp_path):
    from hftrack_ros.recordings.writer import write_bag

    with write_bag(tmp_path / "bag") as bag:
        for stamp in range(10**18, 10**18 + 3 * 10**7, 10**7):
            bag.events(Events([stamp - 10**6], [60], [1], [1]), (64, 64), stamp)
            bag.frame(picture(0), stamp)
    texts(tmp_path, {"groundtruth.txt": BOX * 3, "topics.txt": "/image\n/events\n"})
    with pytest.raises(HftrackError, match="no frame has events"):
        list(open_dataset(tmp_path)[0].stream())
    texts(tmp_path, {"params.YML": "/**: {ros__parameters: {homography: [1, 0, -20, 0, 1, 0, 0, 0, 1]}}"})
    assert columns(open_dataset(tmp_path)[0]) == [[40]] * 3


def test_a_forked_loader_shares_its_parents_copy(tmp_path):
    video(tmp_path / "video.avi", 3)
    texts(tmp_path, {"groundtruth.txt": BOX * 3})
    (sequence,) = open_dataset(tmp_path)
    expected = sequence.frame(2)
    (tmp_path / "video.avi").unlink()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(sequence.frame(2), expected)
    )
    child.start()
    child.join(30)
    assert child.exitcode == 0


@pytest.mark.parametrize("boxes", [1, 2, 4])
@pytest.mark.parametrize("read", [lambda each: each.frame(0), lambda each: list(each.stream())])
def test_a_wrong_count_names_the_file(tmp_path, boxes, read):
    video(tmp_path / "a" / "video.avi", 3)
    images(tmp_path / "b", "%d.png", range(3))
    texts(tmp_path, {"a/groundtruth.txt": BOX * boxes, "b/groundtruth.txt": BOX * boxes})
    for sequence in open_dataset(tmp_path):
        for _ in range(2):
            with pytest.raises(HftrackError, match=rf"groundtruth.txt: has {boxes} boxes for 3 frames"):
                read(sequence)


def test_a_list_with_an_unknown_video_is_refused(tmp_path):
    texts(tmp_path, {"a/groundtruth.txt": BOX, "list.txt": "a\nb\n"})
    with pytest.raises(HftrackError, match=r"list.txt.*'b'"):
        open_dataset(tmp_path, names=tmp_path / "list.txt")


def test_a_list_at_home_finds_folders_from_macos_and_windows(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    texts(tmp_path, {"e\u0301/groundtruth.csv": BOX, "b/groundtruth.txt.txt": BOX, "list.txt": "\u00e9\nb\n"})
    assert names("~", names="~/list.txt") == ["e\u0301", "b"]


def test_a_column_of_stamps_is_no_box(tmp_path):
    texts(tmp_path, {"groundtruth.txt": BOX + "1700000000,5,10,8"})
    with pytest.raises(HftrackError, match="box 2 is too large"):
        len(open_dataset(tmp_path)[0])


def test_no_two_videos_get_one_name(tmp_path):
    texts(tmp_path, {f"{folder}/groundtruth.txt": BOX for folder in ("a/x", "b/x", "a_x")})
    with pytest.raises(HftrackError, match="would be called a_x"):
        open_dataset(tmp_path)


def test_videos_and_images_are_read_without_the_bag_and_camera_libraries(tmp_path):
    video(tmp_path / "a" / "video.avi", 2)
    images(tmp_path / "b", "%d.png", range(2))
    texts(tmp_path, {"a/groundtruth.txt": BOX * 2, "b/groundtruth.txt": BOX * 2})
    program = (
        "import sys; sys.modules.update(rosbags=None, dv_processing=None, torch=None, onnxruntime=None);"
        "from hftrack_ros.datasets.catalog import open_dataset;"
        "print([each.frame(1).shape for each in open_dataset(sys.argv[1])])"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path], text=True)
    assert printed.strip() == "[(32, 48, 3), (32, 48, 3)]"
