"""Events as text, one a line: the Event Camera Dataset's events.txt, and CSV."""

import io
import re
from bisect import bisect_left
from pathlib import Path
from statistics import median_low
from typing import BinaryIO

import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.recordings.base import Reading
from hftrack_ros.recordings.event_files.columns import (
    ColumnFile,
    Columns,
    find_columns,
    find_names,
)
from hftrack_ros.recordings.time_units import unit_named

_BLOCK_BYTES = 2**19
_HEAD_LINES = 1000
_SEPARATORS = bytes.maketrans(b',;"\r', b"    ")
_WITH_DECIMAL_COMMAS = bytes.maketrans(b',;"\r', b".   ")
_DECIMAL_COMMA = re.compile(rb'(?m)^(?=.*\d,\d)("?-?\d+(,\d+)?([eE][-+]?\d+)?"?([; \t]+|\r?$)){4,}$')
# Each keeps its length, so that a place in the text is a place in the file.
_WORDS = {b"\xef\xbb\xbf": b"   ", b"True": b"1   ", b"False": b"0    "}
_NUMBER = rb"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?"
_SIZE = re.compile(rb"\s*(?:%\s*geometry\D*)?(\d+)[\sx]+(\d+)\s*")


class TextFile(ColumnFile):
    """An event a line. Above them may stand comments, the columns' names, or a width and a height."""

    kind = "text events"

    def __init__(self, path: Path, unit: int) -> None:
        super().__init__(path, unit)
        self._start, self._first_line, titles = 0, 1, []
        with path.open("rb") as file:
            head = file.read(2**16)
        self._marks = _WITH_DECIMAL_COMMAS if _DECIMAL_COMMA.search(head) else _SEPARATORS
        lines = self._spaced(head).split(b"\n")[:_HEAD_LINES]
        for line, written in zip(lines, head.split(b"\n"), strict=False):
            numbers = sum(bool(re.fullmatch(_NUMBER, cell)) for cell in line.split())
            if numbers > 2 and line.lstrip()[:1] not in b"#%":
                break
            self._start, self._first_line = self._start + len(line) + 1, self._first_line + 1
            if size := _SIZE.fullmatch(line):
                self.size = int(size[1]), int(size[2])
            elif find_names(cells := _titles(line)):
                titles = [""] * written.startswith((b",", b";", b"\t", b'""')) + cells  # as pandas' index
        lines = lines[self._first_line - 1 : -1] or lines[-1:]  # the last may be half a line
        self._width = max(4, median_low([len(line.split()) for line in lines if line.strip()] or [4]))
        self._row = re.compile(rb"\s*(%s(\s+|$)){%d}" % (_NUMBER, self._width))
        rows = [line.split() for line in lines if self._row.fullmatch(line)]
        if (names := find_names(titles)) and len(titles) == self._width:
            order, self.time_name = [titles.index(name) for name in names], names[0]
        else:
            order = find_columns(np.array(rows, float)) or []
        if not rows or not order:
            raise HftrackError(
                f"{path}: is text, but not lines of numbers that are an event's time, x, y and polarity; "
                "docs/recordings.md lists what can be read"
            )
        self._order = order
        whole = all(cell.lstrip(b"-").isdigit() for row in rows for cell in row)
        too_long = whole and len(rows[0][order[0]]) > 15  # for a float
        self._dtype = np.int64 if too_long else np.float64

    def _spaced(self, text: bytes) -> bytes:
        """With nothing but spaces between the numbers."""
        for word, number in _WORDS.items():
            text = text.replace(word, number)
        return text.translate(self._marks)

    def _columns(self, reading: Reading) -> Columns:
        number = self._first_line
        with self.file.open("rb") as file:
            start = self._find(file, reading.since)
            file.seek(start or self._start)
            while block := self._spaced(file.read(_BLOCK_BYTES) + file.readline(4096)):
                rows = self._parse(block)
                if rows is None:
                    lines = block.split(b"\n")
                    bad = (
                        n for n, line in enumerate(lines) if line.strip() and not self._row.fullmatch(line)
                    )
                    line = f"line {number + next(bad, 0)}" if not start else "a line"
                    self._damaged(reading, f"{line} is not an event")
                    rows = self._parse(b"\n".join(filter(self._row.fullmatch, lines)))
                number += block.count(b"\n")
                if rows is not None and len(rows):
                    yield [rows[:, column] for column in self._order]

    def _find(self, file: BinaryIO, since: int | None) -> int:
        """Where a line starts that is at most a block before this time; 0 for the first."""

        def is_before(at: int) -> bool:
            file.seek(at)
            file.readline(4096)
            row = self._spaced(file.readline(4096))
            return bool(self._row.fullmatch(row)) and float(row.split()[self._order[0]]) * self.unit < (
                since or 0
            )

        places = range(self._start + _BLOCK_BYTES, self.file.stat().st_size, _BLOCK_BYTES)
        if since is None or not (count := bisect_left(places, True, key=lambda at: not is_before(at))):
            return 0
        file.seek(places[count - 1])
        return places[count - 1] + len(file.readline(4096))

    def _parse(self, block: bytes) -> np.ndarray | None:
        if not re.search(rb"(?m)^\s*[^#\s]", block):
            return np.empty((0, self._width))
        try:
            rows = np.loadtxt(io.BytesIO(block), self._dtype, ndmin=2, encoding="latin-1")
        except ValueError:
            return None
        return rows if rows.shape[1] == self._width else None


def _titles(line: bytes) -> list[str]:
    """The columns' names. `Time (ms)` becomes `Time_ms`, and `x [px]` becomes `x`."""

    def suffix(note: re.Match[str]) -> str:
        return f"_{unit} " if (unit := unit_named(note[1])) else " "

    return re.sub(r"\s*[(\[](.*?)[)\]]", suffix, line.decode(errors="replace")).lstrip(" #%").split()
