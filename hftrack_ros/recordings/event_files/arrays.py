"""NumPy's .npz and .npy files."""

import math
import os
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
from hftrack_ros.recordings.event_files.zip_member import open_member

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
                f"{name}.npy" for name in names or ["events" if "events" in arrays.files else arrays.files[0]]
            ]
        return bool(names)

    def _find_fields(self) -> None:
        with ExitStack() as stack:
            rows = next(self._rows(self._members[0], stack), np.empty(0))
        if names := find_names(rows.dtype.names or ()):
            self._fields, self.time_name = names, names[0]
        elif columns := find_columns(rows):
            self._fields = columns
        else:
            raise HftrackError(
                f"{self.file}: is not an array of events: it has neither fields nor columns t, x, y, p"
            )

    def _columns(self, reading: Reading) -> Columns:
        try:
            with ExitStack() as stack:
                streams = [self._rows(member, stack) for member in self._members]
                for arrays in zip_longest(*streams, fillvalue=np.empty(0)):
                    if self._fields is None:
                        yield [each.ravel() for each in arrays]
                    else:
                        table = arrays[0] if arrays[0].dtype.names else arrays[0].T
                        yield [table[field] for field in self._fields]
        except _ERRORS as error:
            self._damaged(reading, str(error))

    def _rows(self, member: str | None, stack: ExitStack) -> Iterator[np.ndarray]:
        """A .npy stream, a block at a time. np.load would unpack all of it."""

        def open_stream() -> IO[bytes]:
            return stack.enter_context(open_member(self.file, member) if member else self.file.open("rb"))

        shape, by_column, dtype = _read_header(file := open_stream())
        streams, row_shape = [file], shape[1:]
        if by_column and row_shape == (4,):
            # A deflated stream cannot seek back, so each column is read through one of its own.
            streams, row_shape = [file, open_stream(), open_stream(), open_stream()], ()
            for column, stream in enumerate(streams[1:], 1):
                _read_header(stream)
                _skip(stream, column * shape[0] * dtype.itemsize)
        row_bytes = dtype.itemsize * math.prod(row_shape)
        for row in range(0, shape[0], BLOCK):
            count = min(BLOCK, shape[0] - row)
            parts = [stream.read(count * row_bytes) for stream in streams]
            whole = min(map(len, parts)) // row_bytes
            arrays = [np.ndarray((whole, *row_shape), dtype, part) for part in parts]
            yield arrays[0] if len(arrays) == 1 else np.stack(arrays).T
            if whole < count:
                raise EOFError("it is cut short")


def _read_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    """An array's shape with a row for each event, whether it is stored column by column, and its type."""
    first = np.lib.format.read_magic(file) == (1, 0)
    read_header = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
    shape, by_column, dtype = read_header(file)
    if lies_across(shape):
        shape, by_column = shape[::-1], not by_column
    if dtype.hasobject or not dtype.itemsize or not shape or shape[1:] not in ((), (1,), (4,)):
        raise ValueError(f"an array of {dtype} and shape {shape} holds no events")
    return shape, by_column, dtype


def _skip(file: IO[bytes], size: int) -> None:
    if file.seekable():
        file.seek(size, os.SEEK_CUR)
        return
    while size and (data := file.read(min(size, 2**20))):
        size -= len(data)
