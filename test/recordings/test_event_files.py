"""Event files in every format: written here, real, and damaged."""

import os
import zipfile
from contextlib import suppress
from functools import partial

import cv2
import numpy as np
import pytest
from streams import contents, info, table

from hftrack_ros.bench.event_writers import WRITERS, write_dat, write_evt2, write_evt3, write_evt21, write_npz
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import MILLISECOND, SECOND, Events
from hftrack_ros.recordings.event_files import arrays, prophesee, text

SIZE = 640, 480
EVERY = WRITERS | {"EVT 2.1, IMX636": partial(write_evt21, mask_first=False)}


def scene(count=3000, begin=SECOND, span=3 * SECOND, seed=0):
    """Runs of neighbours in a row, as a sensor reads them out."""
    random, run = np.random.default_rng(seed), np.arange(count) // 3
    t = begin + np.sort(random.integers(0, span // 1000, count))[3 * run] * 1000
    x, y, p = (random.integers(0, limit, count)[run] for limit in (SIZE[0] - 10, SIZE[1], 2))
    return Events(t, x + np.arange(count) % 3 * 5, y, p)


def write(name, path, events):
    if "HDF5" in name:
        pytest.importorskip("hdf5plugin")
    EVERY[name](path, events, SIZE)
    return path


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """So that a small file takes many."""
    monkeypatch.setattr(prophesee, "_BLOCK_BYTES", 4096)
    monkeypatch.setattr(text, "_BLOCK_BYTES", 4096)
    monkeypatch.setattr(arrays, "BLOCK", 700)


@pytest.mark.parametrize("name", EVERY)
def test_every_format_gives_back_its_events_whole_and_in_part(tmp_path, name):
    events = scene()
    found = contents(file := write(name, tmp_path / "any name", events))
    assert table(found.events) == table(events) and not found.damage and not found.recording.has_frames
    assert all(each.size == SIZE and np.ptp(each.events.t) < 10 * MILLISECOND for each in found.packets)
    for start, end in (0.3, 0.4), (1.7, 2.5), (2.0, None):
        since = (events.t - events.t[0]) / SECOND
        part = events[(start <= since) & (since < (end or 9))]
        assert table(contents(file, start, end).events) == table(part)
    with pytest.raises(HftrackError, match="no events from --start 4 s"):
        contents(file, 4)


@pytest.mark.parametrize(
    ("writer", "wrap"), [(write_evt3, 2**24), (write_dat, 2**32), (write_evt2, 2**34), (write_evt21, 2**34)]
)
def test_time_goes_on_when_the_counter_wraps_also_after_a_later_start(tmp_path, writer, wrap):
    events = scene(begin=wrap * 1000 - SECOND)
    writer(file := tmp_path / "file", events, SIZE)
    assert table(contents(file).events) == table(events)
    assert table(contents(file, 2.5).events) == table(events[events.t >= events.t[0] + 2.5 * SECOND])


@pytest.mark.parametrize("name", EVERY)
def test_a_file_that_is_cut_short_says_so_and_no_damage_is_a_crash(tmp_path, name):
    events = scene(900)
    whole = write(name, file := tmp_path / "file", events).read_bytes()
    os.truncate(file, whole.index(b"\n", len(whole) // 2) - 3 if name == "text" else len(whole) - 401)
    try:
        found = contents(file)
        assert "damaged" in found.damage and len(found.events) > 400
        assert table(found.events) == table(events[: len(found.events)])
    except HftrackError as error:  # these keep their index at the end
        assert "damaged" in str(error) and name.startswith(("HDF5", "npz"))
    random = np.random.default_rng(0)
    for _ in range(15):
        at = random.integers(random.choice([80, len(whole)]))
        file.write_bytes(whole[:at] + random.bytes(9) + whole[at + 9 :])
        with suppress(HftrackError):
            assert all(each.events.x.max(initial=0) < each.size[0] for each in contents(file).packets)


def test_a_blank_stretch_and_events_outside_the_sensor_are_damage(tmp_path):
    write_evt3(file := tmp_path / "file", scene(9000), SIZE)
    whole = file.read_bytes()
    file.write_bytes(whole[:9000] + bytes(8192) + whole[17192:])
    assert "blank" in contents(file).damage
    write_npz(file, scene(), (320, 480))
    found = contents(file)
    assert "outside its 320x480 sensor" in found.damage and len(found.events) == (scene().x < 320).sum()


@pytest.mark.parametrize(
    ("header", "size"),
    [
        ("% evt 3.0\n% plugin_name hal_plugin_gen41_evk3\n", (1280, 720)),
        ("% geometry 800x600\r\n% evt 3.0\r\n", (800, 600)),
        ("% Date 2020-01-01\n% evt 3.0\n", SIZE),
        ("% Date 2020-01-01\n% system_ID 48\n", (1280, 720)),
        ("% evt 3.0\n% generation 4.2\n% end\n", (1280, 720)),
    ],
)
@pytest.mark.parametrize("first_byte", b"%\n")
def test_older_raw_headers(tmp_path, header, size, first_byte):
    events = scene(begin=first_byte * 4096 * 1000, span=SECOND)
    write_evt3(file := tmp_path / "file", events, SIZE)
    file.write_bytes(header.encode() + file.read_bytes().partition(b"% end\n")[2])
    found = contents(file)
    assert table(found.events) == table(events) and found.packets[0].size == size


def test_evt3_that_begins_in_mid_stream_or_without_a_low_time(tmp_path):
    words = np.array([0x2001, 0x8002, 0x2003, 0x4FFF, 0x0004, 0x2805, 0x6007, 0x2006], "<u2")
    (file := tmp_path / "file").write_bytes(b"% evt 3.0\n% geometry 640x480\n% end\n" + words.tobytes())
    found = contents(file)
    assert table(found.events) == table(Events([8_192_000, 8_199_000], [5, 6], [4, 4], [1, 0]))
    assert not found.damage


def test_evt2_triggers(tmp_path):
    words = np.array([8 << 28 | 2, 0xA << 28 | 3 << 22 | 1, 1 << 28 | 5 << 22, 0xA << 28 | 7 << 22], "<u4")
    (file := tmp_path / "file").write_bytes(b"% evt 2.0\n% end\n" + words.tobytes())
    (packet,) = contents(file).packets
    assert (packet.triggers.tolist(), packet.events.t.tolist()) == ([131_000], [133_000])


@pytest.mark.parametrize("order", ["txyp", "xytp", "xypt"])
@pytest.mark.parametrize("unit", [1e9, 1000, 1])
@pytest.mark.parametrize("begin", [0, 1_700_000_000 * SECOND])
def test_plain_arrays_in_any_order_and_unit(tmp_path, order, unit, begin):
    events = scene(begin=begin)
    columns = {"t": events.t / unit if unit == 1e9 else events.t // unit}
    columns |= {"x": events.x, "y": events.y, "p": 2 * events.p - 1}
    rows = np.column_stack([columns[name] for name in order])
    np.save(tmp_path / "rows.npy", rows)
    np.save(tmp_path / "across.npy", np.ascontiguousarray(rows.T))
    np.savez(tmp_path / "by_column.npz", np.asfortranarray(rows))
    np.save(tmp_path / "fields.npy", np.rec.fromarrays([columns[name] for name in order], names=list(order)))
    np.savetxt(tmp_path / "rows.csv", rows, "%.6f" if unit == 1e9 else "%d", ",")
    for file in tmp_path.iterdir():
        assert table(contents(file).events) == table(events), file.name


@pytest.mark.parametrize(
    "form",
    [
        "0.001 5 6 1\n0.002 7 8 0",
        "\ufeff0.001\t5\t6\t1\r\n\r\n0.002\t7\t8\t-1\r\n\r\n",
        "# a ball\n240 180\n1e-3 5 6 1\n# more\n2e-3 7 8 0\n",
        '"p";"y";"x";"t_ms"\n"1";"6";"5";"1"\n0;8;7;2\n;;;\n',
        ",t,x,y,p,label\n0,1E-3,5,6,1,9\n1,2E-3,7,8,0,9\n",
        "t;x;y;p\r\n0,001;5;6;1\r\n0,002;7;8;0\r\n",
        "Time (ms),x [px],y [px],Polarity\n1,5,6,True\n2,7,8,False\n",
        "% geometry:640,480\n5,6,1,1000\n7,8,0,2000\n",
    ],
)
def test_text_as_people_save_it(tmp_path, form):
    (file := tmp_path / "events.txt").write_bytes(form.encode())
    found = contents(file)
    assert table(found.events) == table(Events([10**6, 2 * 10**6], [5, 7], [6, 8], [1, 0]))
    assert not found.damage


@pytest.mark.parametrize(("at", "bad"), [(2000, "2.5 17 x"), (0, "n/a 17 3 1")])
def test_a_bad_line_is_named_and_passed_over(tmp_path, at, bad):
    lines = write("text", file := tmp_path / "file", scene()).read_text().splitlines()
    file.write_text("\n".join([*lines[:at], bad, *lines[at:]]))
    found = contents(file)
    assert f"line {at + 1} is not" in found.damage and table(found.events) == table(scene())


def test_disorder_is_sorted_but_shuffled_events_are_refused(tmp_path):
    events = scene(600)
    write_npz(file := tmp_path / "file", events[np.arange(600).reshape(-1, 2, 3)[:, ::-1].ravel()], SIZE)
    assert table(contents(file).events) == table(events)
    write_npz(file, events[np.random.default_rng(0).permutation(600)], SIZE)
    with pytest.raises(HftrackError, match="not in order of time"):
        contents(file)


def test_nanoseconds_of_a_busy_camera_are_known_after_the_first_block_and_a_doubt_is_told(tmp_path):
    events = scene(span=SECOND // 5)
    np.savez(file := tmp_path / "events.npz", t=events.t, x=events.x, y=events.y, p=events.p)
    found = contents(file)
    assert table(found.events) == table(events) and "as nanoseconds" in found.recording.notes[0]


def test_a_zip_of_a_folder_is_called_an_archive(tmp_path):
    with zipfile.ZipFile(file := tmp_path / "shapes.zip", "w") as archive:
        archive.writestr("events.txt", "0.1 2 3 1")
    with pytest.raises(HftrackError, match="unpack it first"):
        contents(file)


def test_a_picture_saved_beside_events_is_no_frame(tmp_path):
    write_npz(tmp_path / "events.npz", scene(), SIZE)
    cv2.imwrite(str(tmp_path / "frame.png"), np.zeros((8, 8), np.uint8))
    found = contents(tmp_path)
    assert (found.frames, len(found.events)) == ([], 3000)


def test_a_folder_of_events_and_frames_is_merged_by_time(tmp_path):
    write_npz(tmp_path / "events.npz", scene(), SIZE)
    (tmp_path / "frames").mkdir()
    for number in range(6):
        cv2.imwrite(str(tmp_path / f"frames/{number}.png"), np.full(SIZE[::-1], number, np.uint8))
    assert "events.npz is not used" in contents(tmp_path).recording.notes[0]
    np.savetxt(tmp_path / "frame_times.txt", 1_200_000 + 500_000 * np.arange(6), "%d")
    for folder in tmp_path, tmp_path / "frames":
        found = contents(folder)
        assert (
            found.stamps == [(1200 + 500 * n) * MILLISECOND for n in range(6)] and len(found.events) == 3000
        )
    stamps = [item.stamp for item in found.recording.read()]
    assert stamps == sorted(stamps)
    found = contents(tmp_path, 2, 2.4)
    assert [frame.image[0, 0] for frame in found.frames] == [4] and found.recording.frames_before == 4
    assert found.events.t[0] < 2.7 * SECOND and found.events.t[-1] > 3.2 * SECOND  # that frame's window


def test_mvsec_has_two_cameras_and_frames(tmp_path):
    h5py, begin = pytest.importorskip("h5py"), 1_500_000_000 * SECOND
    with h5py.File(
        write("HDF5, MVSEC", file := tmp_path / "file", events := scene(begin=begin)), "a"
    ) as both:
        both["davis/right/events"] = both["davis/left/events"][:100]
        both["davis/left/image_raw"] = np.arange(3, dtype=np.uint8)[:, None, None] * np.ones(
            SIZE[::-1], np.uint8
        )
        both["davis/left/image_raw_ts"] = begin / 1e9 + np.arange(3) * 1.25
        both["davis/left/imu"] = np.zeros((9, 4))
    with pytest.raises(HftrackError, match="--camera: /davis/left/events, /davis/right/events"):
        contents(file)
    left, right = contents(file, camera="left"), contents(file, events_topic="right")
    assert table(left.events) == table(events) and (len(right.events), right.frames) == (100, [])
    assert left.stamps == [begin + n * 1250 * MILLISECOND for n in range(3)]
    late = contents(file, 2.4, camera="left")
    assert [frame.image[0, 0] for frame in late.frames] == [2] and late.recording.frames_before == 2


def test_hdf5_with_a_column_for_each_event(tmp_path):
    h5py, events = pytest.importorskip("h5py"), scene()
    rows = np.array([events.t // 1000, events.x, events.y, events.p])
    for content in {"events": rows}, dict(zip("txyp", rows[:, None], strict=True)):
        with h5py.File(tmp_path / "file", "w") as file:
            file.update(content)
        assert table(contents(tmp_path / "file", 2).events) == table(
            events[events.t >= events.t[0] + 2 * SECOND]
        )


def test_prophesees_hdf5_is_read_plain_and_named_when_compressed(tmp_path):
    h5py, events = pytest.importorskip("h5py"), scene()
    rows = np.rec.fromarrays([events.x, events.y, events.p, events.t // 1000], names=list("xypt"))
    for name, packing in ("plain", {}), ("packed", {"compression": 0x8ECF, "allow_unknown_filter": True}):
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset("CD/events", data=rows, **packing)
            file.attrs["geometry"] = "1280x720"
    found = contents(tmp_path / "plain")
    assert table(found.events) == table(events) and found.packets[0].size == (1280, 720)
    with pytest.raises(HftrackError, match=r"Prophesee's compressed HDF5.*metavision_file_to_dat"):
        contents(tmp_path / "packed")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"#!AER-DAT2.0\r\n# a jAER file\r\n", "AEDAT 1, 2 or 3.*convert it"),
        (b"% format EVT4;height=720;width=1280\n% end\n\0\0", "in EVT4.*convert it"),
        (b"% Data file containing\n% Version 2\n\x0e\x08", "not of CD events"),
        (b"% Data file containing\n% Version 2\n% Wid", "cut short"),
        (b"", "is empty"),
        ("0.1 2 3 1".encode("utf-16"), "save it as UTF-8"),
        (b't,x,y,p\n"0,001",5,6,1\n', "has 5 columns"),
        (b"Event Stream\2\0\0\1", "Event Stream file: convert"),
        (b"% format EVT3;height=9000;width=9000\n% end\n\0\0", "past the limit"),
    ],
)
def test_what_cannot_be_read_is_named_with_a_way_out(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(HftrackError, match=cause):
        contents(tmp_path / "file")


@pytest.mark.parametrize(
    ("name", "events", "on", "first", "last", "size"),
    [
        ("evt2.raw", 100, 50, 1000, 1990, [640, 480]),
        ("evt3.raw", 100, 50, 1000, 1990, [640, 480]),
        ("real_evt2.raw", 521_252, 185_861, 913_716_224, 913_812_095, [640, 480]),
        ("real_ncars.dat", 2009, 1350, 0, 99_952, [128, 128]),
        ("real_events.hdf5", 17, 0, 0, 5748, [304, 240]),
        ("text_folder", 360, 180, 1000, 440_000, [240, 180]),
        ("text_folder/images", 360, 180, 1000, 440_000, [240, 180]),
    ],
)
def test_info_on_other_peoples_files(shared, capsys, name, events, on, first, last, size):
    found, _ = info(capsys, shared / "cases" / name)
    keys = "events", "on", "first_event", "last_event", "sensor_size"
    assert [found[key] for key in keys] == [events, on, first * 1000, last * 1000, size]
    frames = [10, 0, 450 * MILLISECOND] if "text" in name else [0, None, None]
    assert [found[key] for key in ("frames", "first_frame", "last_frame")] == frames


def by_faery(file):
    faery = pytest.importorskip("faery", minversion="0.3")  # Beside NumPy below 1.26, pip takes an older one.
    stream = faery.events_stream_from_file(file, dimensions_fallback=SIZE)
    events = stream.to_array()
    return table(Events(events["t"] * 1000, events["x"], events["y"], events["on"]))


@pytest.mark.parametrize("name", ["real_evt2.raw", "real_ncars.dat", "evt2.raw"])
def test_real_files_equal_faerys(shared, tmp_path, name):
    data = (shared / "cases" / name).read_bytes()
    # faery takes the events of a .dat only under their later name, EventCD.
    (tmp_path / name).write_bytes(data.replace(b"\n\0\x08", b"\n\x0c\x08", name.endswith(".dat")))
    assert table(contents(shared / "cases" / name).events) == by_faery(tmp_path / name)


def test_the_files_written_here_are_what_other_readers_take_them_for(tmp_path):
    events = scene()
    assert by_faery(write("EVT 2.0", tmp_path / "2.raw", events)) == table(events)
    assert by_faery(write("dat", tmp_path / "a.dat", events)) == table(events)
    theirs = pytest.importorskip("evt3").decode_file(str(write("EVT 3.0", tmp_path / "3.raw", events)))
    assert table(Events(theirs.timestamp * 1000, theirs.x, theirs.y, theirs.polarity)) == table(events)


def test_real_arrays_equal_numpys_and_h5pys(shared):
    found = contents(folder := shared / "data/real_events/avoid_frames")
    with np.load(folder / "events.npz") as stored:
        assert table(found.events) == table(Events(stored["t"] * 1000, stored["x"], stored["y"], stored["p"]))
    assert found.stamps == (np.loadtxt(folder / "frame_times.txt", np.int64) * 1000).tolist()
    with pytest.importorskip("h5py").File(file := shared / "cases/real_events.hdf5") as stored:
        t, x, y, p = (stored["raw_events"][name][:] for name in "txyp")
    assert table(contents(file).events) == table(Events(np.rint(t * 1e9), x, y, p))


def test_a_stereo_aedat4_lists_its_cameras_and_asks_for_one(shared, capsys):
    file = shared / "cases/stereo.aedat4"
    assert "--camera: DAVIS346_left, DAVIS346_right" in info(capsys, file, status=1)[1]
    assert [info(capsys, file, "--camera", side)[0]["events"] for side in ("left", "right")] == [500, 1000]
    assert "has no camera middle" in info(capsys, file, "--camera", "middle", status=1)[1]
