"""Label files: boxes, flags and lists of names, however they were saved."""

import math
import os
import re
import zipfile
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from hftrack_ros.core.errors import HftrackError

AnyPath = Path | zipfile.Path

MOST_PIXELS = 100_000

_SEPARATORS = str.maketrans(',;"', "   ")
_COMMA_OR_SPACE = re.compile(r"\s*,\s*|\s+")
_SPACE = re.compile(r'"?\s*[;\s]\s*"?|","')
_DECIMAL_COMMA = re.compile(r"(?!-?[1-9],\d{3}$)-?\d+,\d+$")  # 1,234 could be over a thousand
_HEADER = re.compile(r"\W*(x|left)\W+(y|top)\W+w(idth)?\W+h(eight)?\W*")


@dataclass(frozen=True)
class Truth:
    """One video's labels as its authors wrote them. The scoring rules depend on the exact values."""

    rows: np.ndarray  # (n, 4) x, y, w, h
    hidden: np.ndarray  # (n,) bool: flagged as occluded or out of view
    attributes: tuple[str, ...] = ()
    size: tuple[int, int] | None = None  # the image's width and height, where the labels state it
    unlabelled: np.ndarray | None = None  # (n,) bool: nothing is known of the target, and the row is NaN
    video: str = ""  # the name of the video that these labels are a part of
    first: int = 0  # their first frame's number in that video
    stamps: np.ndarray | None = None  # (n,) nanoseconds, where the labels are given by time
    rate: float = 30.0  # frames a second

    @staticmethod
    def of(rows: np.ndarray, attributes: tuple[str, ...] = ()) -> "Truth":
        """Labels that come with no flags."""
        return Truth(rows, np.zeros(len(rows), bool), attributes)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, frames: slice | np.ndarray) -> "Truth":
        unlabelled, stamps = (
            each if each is None else each[frames] for each in (self.unlabelled, self.stamps)
        )
        rows, hidden = self.rows[frames], self.hidden[frames]
        return replace(self, rows=rows, hidden=hidden, unlabelled=unlabelled, stamps=stamps)

    @cached_property
    def absent(self) -> np.ndarray:
        """Which frames are known not to show the target."""
        return ~self.present if self.unlabelled is None else ~self.present & ~self.unlabelled

    @cached_property
    def present(self) -> np.ndarray:
        """Which frames show the target: not flagged, and with a box that has an area."""
        return ~self.hidden & has_area(self.rows)

    @cached_property
    def boxes(self) -> np.ndarray:
        """The boxes, with NaN where the target is absent or the frame has no label."""
        return np.where(self.present[:, None], self.rows, np.nan)


def has_area(boxes: np.ndarray) -> np.ndarray:
    """Which of (n, 4) boxes are finite and have a positive size."""
    return np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] > 0).all(axis=1)


def read_text(path: AnyPath) -> str:
    """A UTF-8 file's text, without its byte-order mark."""
    if not path.exists():
        raise HftrackError(f"{path}: no such file")
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise HftrackError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:  # damaged, or under a password
        raise HftrackError(f"{path}: cannot be unzipped: {error}") from error


def read_names(path: AnyPath) -> list[str]:
    """The distinct lines of a list, in order."""
    names = (line.strip().strip('",;') for line in read_text(path).splitlines())
    return list(dict.fromkeys(filter(None, names)))


def read_boxes(path: AnyPath) -> np.ndarray:
    """An (n, 4) array from one x, y, w, h line a frame, split on commas, semicolons, tabs or spaces."""
    lines = read_text(path).rstrip(' \t\r\n,;"').lower().splitlines()
    boxes = []
    for number, line in enumerate(lines, start=1):
        if number == 1 and _HEADER.fullmatch(line):
            continue
        fields = _fields(line.rstrip(' \t,;"').lstrip(' \t"'))
        try:
            x, y, w, h = [math.nan] * 4 if fields == ["nan"] else map(float, fields)
        except ValueError:
            raise HftrackError(
                f"{path}, line {number}: expected four numbers x,y,w,h with decimal points, or nan for an "
                f"absent target, but found {line[:60]!r}"
            ) from None
        boxes.append((x, y, w, h))
    if not boxes:
        raise HftrackError(f"{path}: holds no boxes")
    return np.array(boxes)


def _fields(line: str) -> list[str]:
    """Where other separators give four fields, a comma between digits is a decimal mark."""
    fields = _SPACE.split(line)
    if ";" in line or (len(fields) == 4 and ", " not in line and ",\t" not in line):
        return list(map(with_point, fields))
    return _COMMA_OR_SPACE.split(line.replace('"', ""))


def with_point(field: str) -> str:
    """A decimal comma as a point. One that might mark thousands stays, and makes the field no number."""
    return field.replace(",", ".") if _DECIMAL_COMMA.match(field) else field


def read_numbers(path: AnyPath, count: int | None = None) -> np.ndarray:
    """All the numbers in a file, on one line or on many. With `count`, there must be that many."""
    try:
        numbers = np.array(read_text(path).translate(_SEPARATORS).split(), float)
    except ValueError as error:
        raise HftrackError(f"{path}: {error}") from None
    if count is not None and len(numbers) != count:
        raise HftrackError(f"{path}: has {len(numbers)} values for {count} frames")
    return numbers


def read_attributes(path: AnyPath, names: tuple[str, ...]) -> tuple[str, ...]:
    """The names whose flags are set, or none if the file is missing. Unknown columns go by number."""
    flags = read_numbers(path) if path.is_file() else np.empty(0)
    if len(flags) != len(names):
        names = tuple(f"attribute {column + 1}" for column in range(len(flags)))
    return tuple(name for name, flag in zip(names, flags, strict=True) if flag > 0)


def open_folder(path: Path) -> AnyPath:
    """A folder or a zip or, if that holds only one folder, the innermost such folder."""
    if not path.is_dir() and not zipfile.is_zipfile(path):
        raise HftrackError(f"{path}: is not a folder or a zip")
    folder: AnyPath = path if path.is_dir() else zipfile.Path(path)
    while len(inner := list_folder(folder)) == 1 and inner[0].is_dir():
        if (inner[0] / f"{inner[0].name}_001.txt").is_file():  # one video's results in GOT-10k's form
            break
        folder = inner[0]
    return folder


def any_case(path: Path) -> Path:
    """The entry of that name in upper or lower case, as Windows and macOS find it; else the path itself."""
    if path.exists() or not path.parent.is_dir():
        return path
    names = (name for name in os.listdir(path.parent) if name.lower() == path.name.lower())
    return path.with_name(next(names, path.name))


def list_folder(folder: AnyPath) -> list[AnyPath]:
    """A folder's entries by name, without hidden ones and what macOS adds to archives."""
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX"))]
    return sorted(entries, key=lambda entry: entry.name)
