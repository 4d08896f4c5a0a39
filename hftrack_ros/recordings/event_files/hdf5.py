"""HDF5 files of events: DSEC's, MVSEC's, Prophesee's, and plain arrays in any group."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import hdf5plugin  # noqa: F401  # it registers Blosc, Zstandard and the other usual filters
import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import Frame
from hftrack_ros.recordings.base import Items, Reading, Recording, choose_camera
from hftrack_ros.recordings.event_files.base import BLOCK
from hftrack_ros.recordings.event_files.columns import (
    ColumnFile,
    Columns,
    find_columns,
    find_names,
    lies_across,
    to_nanoseconds,
)
from hftrack_ros.recordings.images import ImageDecoder
from hftrack_ros.recordings.intensity import IntensityRange
from hftrack_ros.recordings.time_units import TimeUnits, unit_named

_ECF = 0x8ECF  # the id of Prophesee's filter
_ERRORS = (OSError, RuntimeError, KeyError)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with h5py.File(path, "r", locking=False, rdcc_nbytes=2**21) as file:
            yield file
    except _ERRORS as error:
        raise HftrackError(f"{path}: is a damaged HDF5 file: {error}") from error


class Hdf5File(ColumnFile):
    """Each group of four arrays, each array with those fields and each table of four columns is a camera."""

    kind = "HDF5 events"

    def __init__(self, path: Path, camera: str, bits: int, max_megapixels: float, units: TimeUnits) -> None:
        super().__init__(path, units.events)
        with _opened(path) as file:
            found = dict(_find_events(file))
            if not found:
                names = ", ".join(list(file)[:8])
                raise HftrackError(f"{path}: is HDF5, but has no events as t, x, y and p; it has {names}")
            self.camera = choose_camera(path, list(found), camera)
            self._fields, node = found[self.camera], file[self.camera]
            self.time_name = str(self._fields[0])
            self._check_filters([node] if isinstance(node, h5py.Dataset) else [node[f] for f in self._fields])
            try:
                self._read_facts(node)
            except (ValueError, TypeError, IndexError, OverflowError) as error:
                raise HftrackError(f"{path}: its width, height and t_offset must be numbers") from error
            if frames := _find_frames(node.parent):
                self.add_frames(_Frames(path, *frames, units.frames or self.unit, bits, max_megapixels))

    def _check_filters(self, datasets: list[Any]) -> None:
        for settings in (dataset.id.get_create_plist() for dataset in datasets):
            for number, *_ in map(settings.get_filter, range(settings.get_nfilters())):
                if h5py.h5z.filter_avail(number):
                    continue
                if number == _ECF:
                    raise HftrackError(
                        f"{self.file}: is Prophesee's compressed HDF5, which needs their ECF plugin: give "
                        "the .raw file, convert this with `metavision_file_to_dat`, or set HDF5_PLUGIN_PATH"
                    )
                raise HftrackError(
                    f"{self.file}: needs HDF5's filter {number}: set HDF5_PLUGIN_PATH to its folder"
                )

    def _read_facts(self, node: Any) -> None:
        """The sensor's size, and the unit and offset of its times, where the file gives them."""
        times = node if isinstance(node, h5py.Dataset) else node[self._fields[0]]
        facts = {**node.file.attrs, **node.parent.attrs, **node.attrs, **times.attrs}
        for group in node.file, node.parent, times.parent:
            entries = {name: group.get(name) for name in ("width", "height", "t_offset")}
            facts |= {name: each[()] for name, each in entries.items() if isinstance(each, h5py.Dataset)}
        words = {
            name: value.decode() if isinstance(value, bytes) else str(value) for name, value in facts.items()
        }
        if "width" in facts and "height" in facts:
            self.size = int(np.ravel(facts["width"])[0]), int(np.ravel(facts["height"])[0])
        elif geometry := re.fullmatch(r"(\d+)x(\d+)", words.get("geometry", "")):
            self.size = int(geometry[1]), int(geometry[2])
        elif np.shape(facts.get("sensor_resolution", 0)) == (2,):
            self.size = int(facts["sensor_resolution"][1]), int(facts["sensor_resolution"][0])
        if "ms_to_idx" in node.file and times.dtype.kind in "iu" and "t_offset" in facts:  # DSEC
            self.time_name, self.least_size = "t_us", (640, 480)
        elif node.name.startswith("/davis/"):  # MVSEC
            self.least_size = 346, 260
        if unit := unit_named(words.get("unit", words.get("units", words.get("time_unit", "")))):
            self.time_name = f"t_{unit}"
        if "t_offset" in facts:
            self.offset = int(to_nanoseconds(np.ravel(facts["t_offset"]), self.unit)[0])

    def _columns(self, reading: Reading) -> Columns:
        with _opened(self.file) as file:
            node, fields = file[self.camera], self._fields
            arrays = [node] if isinstance(node, h5py.Dataset) else [node[name] for name in fields]

            def block(start: int, end: int) -> list[np.ndarray]:
                parts = [_part(array, start, end) for array in arrays]
                if len(parts) > 1:
                    return [part.ravel() for part in parts]
                return [(parts[0] if parts[0].dtype.names else parts[0].T)[field] for field in fields]

            counts, first = [array.shape[lies_across(array.shape)] for array in arrays], 0
            if reading.since is not None:
                time = (reading.since - self.offset) / self.unit
                first = bisect_left(range(min(counts)), time, key=lambda at: block(at, at + 1)[0][0])
            for start in range(first, max(counts), BLOCK):
                try:
                    yield block(start, start + BLOCK)
                except _ERRORS:
                    self._damaged(reading, "some of its events cannot be read")


def _part(array: Any, start: int, end: int) -> np.ndarray:
    return array[:, start:end].T if lies_across(array.shape) else array[start:end]


def _find_events(group: Any, depth: int = 0) -> Iterator[tuple[str, list[str] | list[int]]]:
    """Each place that holds events, with its names or columns for t, x, y and p."""
    names = find_names(group)
    if names and all(isinstance(group[name], h5py.Dataset) and group[name].ndim for name in names):
        yield group.name, names
        return
    for name in group if len(group) < 1000 and depth < 8 else ():  # a larger one holds an image a name
        node = group.get(name)
        if isinstance(node, h5py.Group):
            yield from _find_events(node, depth + 1)
        elif (
            isinstance(node, h5py.Dataset)
            and node.ndim == 1
            and (names := find_names(node.dtype.names or ()))
        ):
            yield node.name, names
        elif _is_table(node, name) and (columns := find_columns(_part(node, 0, 1000))):
            yield node.name, columns


def _is_table(node: Any, name: str) -> bool:
    return isinstance(node, h5py.Dataset) and node.ndim == 2 and 4 in node.shape and "event" in name.lower()


def _find_frames(group: Any) -> tuple[list[tuple[str, Any]], np.ndarray] | None:
    """Each frame's dataset and index, and their times: as MVSEC keeps them, or one dataset a frame."""
    if "image_raw" in group and "image_raw_ts" in group and len(times := group["image_raw_ts"][:]):
        return [(posixpath.join(group.name, "image_raw"), index) for index in range(len(times))], times
    if isinstance(images := group.get("images"), h5py.Group):
        stamped = sorted(
            (float(each.attrs["timestamp"]), each.name)
            for each in images.values()
            if "timestamp" in each.attrs
        )
        if stamped:
            return [(name, ()) for _, name in stamped], np.array([time for time, _ in stamped])
    return None


class _Frames(Recording):
    kind, has_frames = "HDF5 frames", True

    def __init__(
        self,
        path: Path,
        places: list[tuple[str, Any]],
        times: np.ndarray,
        unit: int,
        bits: int,
        max_megapixels: float,
    ) -> None:
        super().__init__(path)
        self._places, self._stamps = places, to_nanoseconds(times.ravel(), unit).tolist()
        self._bits, self._limit = bits, ImageDecoder(max_megapixels=max_megapixels)
        self.frame_count = len(places)

    def _items(self, reading: Reading) -> Items:
        intensity = IntensityRange(self._bits)
        reading.skipped = first = 0 if reading.since is None else bisect_left(self._stamps, reading.since)
        with _opened(self.path) as file:
            for (name, index), stamp in zip(self._places[first:], self._stamps[first:], strict=True):
                try:
                    height, width, *channels = file[name].shape[index != () :]
                    self._limit.check_size(width, height)
                    if file[name].dtype not in (np.uint8, np.uint16) or channels not in ([], [1], [3]):
                        raise ValueError("it is not grey or colour of 8 or 16 bits")
                    image = intensity.to_8_bits(file[name][index])
                except (*_ERRORS, IndexError, ValueError) as error:
                    reading.damage.append(f"{self.path}: a frame of {name} cannot be read: {error}")
                    return
                yield Frame(image if channels == [3] else image.reshape(height, width), stamp, "camera")
