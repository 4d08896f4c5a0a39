"""NumPy's .npz and .npy files."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path
from typing import IO

import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.recordings.base import Reading
from hftrack_ros.recordings.event_files.base import BLOCK
from hftrack_ros.recordings.event_files.columns import (
    ColumnFile,
    Columns,
    find_columns,
    find_names,
    lies_across,
)

_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError)


class NumpyFile(ColumnFile):
    """Four arrays, one array with named fields, or a table of four columns."""

    kind = "NumPy events"

    def __init__(self, path: Path, unit: int) -> None:
        super().__init__(path, unit)
        self._members: list[str | None] = [None]
        self._fields: list[str] | list[int] | None = None  # of the one array
        try:
            with path.open("rb") as file:
                zipped = file.read(2) == b"PK"
            if not (zipped and self._find_arrays()):
                self._find_fields()
        except _ERRORS as error:
            raise HftrackError(f"{path}: is damaged, or not a file of NumPy arrays: {error}") from error

    def _find_arrays(self) -> bool:
        with np.load(self.file) as arrays:
            if not any(name.endswith(".npy") for name in arrays.zip.namelist()):
                raise HftrackError(f"{self.file}: is an archive: unpack it first")
            if {"width", "height"} <= set(arrays.files):
                self.size = int(arrays["width"].item()), int(arrays["height"].item())
            if names := find_names(arrays.files):
                self.time_name = names[0]
            elif len(arrays.files) != 1 and "events" not in arrays.files:
                raise HftrackError(
                    f"{self.file}: has no arrays t, x, y and p, but {', '.join(arrays.files[:8])}"
                )
            self._members = [
                f"{name}.npy" for name in names or ["events" if "events" in arrays else arrays.files[0]]
            ]
        return bool(names)

    def _find_fields(self) -> None:
        with ExitStack() as stack:
            rows = next(_rows(self._open(stack)[0]), np.empty(0))
        if names := find_names(rows.dtype.names or ()):
            self._fields, self.time_name = names, names[0]
        elif columns := find_columns(rows):
            self._fields = columns
        else:
            raise HftrackError(
                f"{self.file}: is no array of events: it has neither fields nor columns t, x, y, p"
            )

    def _open(self, stack: ExitStack) -> list[IO[bytes]]:
        if self._members == [None]:
            return [stack.enter_context(self.file.open("rb"))]
        archive = stack.enter_context(zipfile.ZipFile(self.file))
        return [stack.enter_context(archive.open(str(name))) for name in self._members]

    def _columns(self, reading: Reading) -> Columns:
        try:
            with ExitStack() as stack:
                for arrays in zip_longest(*map(_rows, self._open(stack)), fillvalue=np.empty(0)):
                    if self._fields is None:
                        yield [each.ravel() for each in arrays]
                    else:
                        table = arrays[0] if arrays[0].dtype.names else arrays[0].T
                        yield [table[field] for field in self._fields]
        except _ERRORS as error:
            self._damaged(reading, str(error))


def _rows(file: IO[bytes]) -> Iterator[np.ndarray]:
    """A .npy stream, a block at a time. np.load would unpack all of it."""
    first = np.lib.format.read_magic(file) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
    shape, by_column, dtype = read_header(file)
    if lies_across(shape):
        shape, by_column = shape[::-1], not by_column
    if dtype.hasobject or not shape or shape[1:] not in ((), (1,), (4,)):
        raise ValueError(f"an array of {dtype} and shape {shape} holds no events")
    width, start = (*shape, 1)[1], file.tell()
    for row in range(0, shape[0], BLOCK):
        count = min(BLOCK, shape[0] - row)
        if by_column and width > 1:
            parts = []
            for column in range(width):
                file.seek(start + (column * shape[0] + row) * dtype.itemsize)
                parts.append(np.frombuffer(file.read(count * dtype.itemsize), dtype, count))
            yield np.column_stack(parts)
            continue
        data = file.read(count * width * dtype.itemsize)
        whole = len(data) // (width * dtype.itemsize)
        yield np.frombuffer(data, dtype, whole * width).reshape(whole, *shape[1:])
        if whole < count:
            raise EOFError("it is cut short")
