"""The unit of a file's times, and event files as programs and spreadsheets write them."""

import zipfile

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from streams import contents, info, table

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import MILLISECOND, SECOND, Events
from hftrack_ros.recordings.event_files.text_rows import RowParser

TWO = table(Events([10**6, 2 * 10**6], [5, 7], [6, 8], [1, 0]))


def columns(count, size=(346, 260)):
    random = np.random.default_rng(0)
    return {name: random.integers(0, limit, count) for name, limit in zip("xyp", (*size, 2), strict=True)}


def images(folder, count=3):
    folder.mkdir()
    for number in range(count):
        cv2.imwrite(str(folder / f"{number}.png"), np.zeros((8, 8), np.uint8))
    return folder


@pytest.mark.parametrize(
    ("t", "taken"), [(np.linspace(0, 50, 999), "seconds"), (np.arange(51), "microseconds")]
)
def test_a_guessed_unit_of_events_is_said_and_can_be_set(tmp_path, capsys, t, taken):
    np.savez(file := tmp_path / "events.npz", t=t, width=346, height=260, **columns(len(t)))
    assert f"read as {taken}; if that is wrong, give --time-unit" in info(capsys, file)[0]["notes"][0]
    for unit in "ms", "frames=s,events=milliseconds":
        found, _ = info(capsys, file, "--time-unit", unit)
        assert (found["last_event"], found["notes"]) == (50 * MILLISECOND, [])
    assert "--time-unit is s, ms" in info(capsys, file, "--time-unit", "minutes", status=1)[1]


def test_whole_times_that_no_camera_could_send_as_microseconds_are_milliseconds(tmp_path):
    np.savez(file := tmp_path / "events.npz", t=np.arange(120_000) // 2400, **columns(120_000))
    assert contents(file).events.t[-1] == 49 * MILLISECOND


@pytest.mark.parametrize("names", [{"t_us": np.arange(9)}, {"t": 1.7e9 + np.arange(9) / 1000}])
def test_a_named_unit_and_a_date_need_no_note(tmp_path, names):
    np.savez(file := tmp_path / "events.npz", width=346, height=260, **names, **columns(9))
    assert not contents(file).recording.notes


def test_a_guessed_unit_of_frames_is_said_and_can_be_set(tmp_path):
    (times := images(folder := tmp_path / "frames") / "times.txt").write_text("0.0\n5.0\n10.0\n")
    found = contents(folder)
    assert found.stamps[-1] == 10 * MILLISECOND and "read as milliseconds" in found.recording.notes[0]
    given = contents(folder, time_unit="s")
    times.write_text("time (s)\n0\n5\n10\n")
    for found in given, contents(folder):
        assert (found.stamps, found.recording.notes) == ([0, 5 * SECOND, 10 * SECOND], [])


def test_timelens_list_of_times_is_used(tmp_path):
    stamps = [1_603_470_000_000_000 + 6667 * number for number in range(3)]
    (images(folder := tmp_path / "images") / "timestamp.txt").write_text("".join(f"{t}\n" for t in stamps))
    assert contents(folder).stamps == [1000 * t for t in stamps]


@pytest.mark.parametrize("size", [{"width": 346, "height": 260}, {}])
def test_rectified_events_just_outside_the_sensor_are_left_out_with_a_note(tmp_path, size):
    arrays = {name: values.astype(np.float32) for name, values in columns(50_000).items()}
    arrays["x"][100], arrays["y"][40_000] = 346.4, -1.2
    np.savez(file := tmp_path / "events.npz", t_us=np.arange(50_000), **arrays, **size)
    found = contents(file)
    assert (len(found.events), found.damage, found.packets[-1].size) == (49_998, "", (346, 260))
    assert "just outside its 346x260 sensor" in found.recording.notes[-1]


def test_the_words_of_an_imu_in_evt3_are_passed_over(tmp_path):
    words = np.array([0x8002, 0x6000, 0x0004, 0x2805, 0xD123, 0xF456, 0x7001, 0x2006], "<u2")
    (file := tmp_path / "file").write_bytes(b"% evt 3.0\n% geometry 640x480\n% end\n" + words.tobytes())
    found = contents(file)
    assert (found.events.x.tolist(), found.damage) == ([5, 6], "")


@pytest.mark.parametrize(
    "form",
    [
        "0.001 5 6 1\r0.002 7 8 0\r",
        "t,x,y,p\r0.001,5,6,TRUE\r0.002,7,8,FALSE",
        "t,x,y,p,remark\n.001,5,6,1,the first one\n.002,7,8,0,\n",
        "sensor,t,x,y,p\nleft,0.001,5,6,1\nleft,0.002,7,8,0 # the last\n",
    ],
)
def test_more_text_as_people_save_it(tmp_path, form):
    (file := tmp_path / "events.csv").write_bytes(form.encode())
    found = contents(file)
    assert (table(found.events), found.damage) == (TWO, "")


@pytest.mark.parametrize("heading", ["", "t,x,y,p\n"])
def test_a_fifth_column_without_a_name_is_named_as_the_cause(tmp_path, heading):
    (file := tmp_path / "events.csv").write_text(heading + "0.001,5,6,1,0\n0.002,7,8,0,0\n")
    with pytest.raises(HftrackError, match=r"has 5 columns.*such as t,x,y,p,other$"):
        contents(file)


@pytest.mark.parametrize("bad", ["#DIV/0!,1,1,1", "#N/A,#REF!,1,1", "0.0005,#VALUE!,1,1", "0.0005,,1,1"])
@pytest.mark.parametrize("at", [0, 1])
@pytest.mark.parametrize("heading", ["t,x,y,p", "t,x,y,p,label"])
def test_a_row_with_a_spreadsheets_error_or_an_empty_cell_is_named(tmp_path, heading, bad, at):
    rows = ["0.001,5,6,1", "0.002,7,8,0"]
    rows = [row + ",1" * heading.endswith("label") for row in (*rows[:at], bad, *rows[at:])]
    (file := tmp_path / "events.csv").write_text("\r\n".join([heading, *rows]))
    found = contents(file)
    assert table(found.events) == TWO and f"line {at + 2} is not an event" in found.damage


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(*[st.floats(-1e15, 1e15).filter(lambda x: not 0 < abs(x) < 1e-200)] * 4), max_size=5),
    st.sampled_from(["%r", "%.18e", "%+.6f", '"%G"', "%d"]),
    st.sampled_from([" ", ", ", "\t", ";"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_numbers_are_read_as_python_reads_them(rows, form, separator, ending):
    cells = [[form % value for value in row] for row in rows]
    found = RowParser([0, 1, 2, 3], 4, False).parse(
        "".join(separator.join(c) + ending for c in cells).encode()
    )
    expected = np.reshape([float(cell.strip('"')) for row in cells for cell in row], (-1, 4))
    assert found.first_bad == -1 and (found.lines == len(rows) or not rows)
    np.testing.assert_allclose(found.columns.T, expected, rtol=1e-15)


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_long_text_is_read_across_blocks_and_from_a_later_start(tmp_path, ending):
    count = 80_000
    events = Events(1_700_000_000 * SECOND + 50_001 * np.arange(count), *columns(count).values())
    rows = zip(*(each.tolist() for each in (events.t, events.x, events.y, events.p)), strict=True)
    (file := tmp_path / "file").write_bytes(ending.join(" ".join(map(str, row)) for row in rows).encode())
    assert table(contents(file).events) == table(events)
    assert table(contents(file, 3.5).events) == table(events[events.t >= events.t[0] + 3500 * MILLISECOND])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_long_archive_by_columns_is_read_and_a_changed_byte_is_noticed(tmp_path, save):
    rows = np.stack([np.arange(300_000), *columns(300_000).values()]).astype(np.int32)
    save(file := tmp_path / "events.npz", events=rows)
    assert table(contents(file).events) == table(Events(1000 * rows[0], *rows[1:]))
    data = bytearray(file.read_bytes())
    with zipfile.ZipFile(file) as archive:
        data[archive.start_dir - 400] ^= 1
    file.write_bytes(data)
    assert "is damaged" in contents(file).damage
