"""Events as text, one a line: the Event Camera Dataset's events.txt, and CSV."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path
from statistics import median_low
from typing import BinaryIO

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.recordings.base import Reading
from hftrack_ros.recordings.event_files.columns import ColumnFile, Columns, find_columns, find_names
from hftrack_ros.recordings.event_files.text_rows import RowParser, Rows
from hftrack_ros.recordings.time_units import unit_named

_BLOCK_BYTES = 2**19
_HEAD_LINES = 1000
_SEPARATORS = bytes.maketrans(b',;"', b"   ")
_WITH_DECIMAL_COMMAS = bytes.maketrans(b',;"', b".  ")
_DECIMAL_COMMA = re.compile(rb'(?=.*\d,\d)("?-?\d+(,\d+)?([eE][-+]?\d+)?"?([; \t]+|\s*$)){4,}')
# Each keeps its length, so that a place in the text is a place in the file.
_WORDS = {b"\xef\xbb\xbf": b"   "}
_WORDS |= {spelt(b"true"): b"1   " for spelt in (bytes.lower, bytes.title, bytes.upper)}
_WORDS |= {spelt(b"false"): b"0    " for spelt in (bytes.lower, bytes.title, bytes.upper)}
_NUMBER = re.compile(rb"[-+]?(\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_SPREADSHEET_ERROR = re.compile(rb"#([A-Z][A-Z/0]+[!?]|N/A)")
_SIZE = re.compile(rb"\s*(?:%\s*geometry\D*)?(\d+)[\sx]+(\d+)\s*")


class TextFile(ColumnFile):
    """An event a line. Above them may stand comments, the columns' names, or a width and a height."""

    kind = "text events"

    def __init__(self, path: Path, unit: int) -> None:
        super().__init__(path, unit)
        with path.open("rb") as file:
            head = file.read(2**16)
        # Looking for a word in every block takes as long as parsing it.
        self._words = dict(_WORDS) if re.search(rb"(?i)true|false", head) else {}
        lines = _replace(head, _WORDS).splitlines(keepends=True)[:_HEAD_LINES]
        decimal_comma = any(map(_DECIMAL_COMMA.fullmatch, lines))
        marks = _WITH_DECIMAL_COMMAS if decimal_comma else _SEPARATORS
        above, titles = self._read_header(lines, marks)
        self._start = max(sum(map(len, lines[:above])), 3 * head.startswith(b"\xef\xbb\xbf"))
        self._first_line = above + 1
        lines = lines[above:-1] or lines[above:]  # The last may be half a line.
        cells = [line.translate(marks).split() for line in lines]
        width = max(4, median_low([len(row) for row in cells if row] or [4]))
        if (names := find_names(titles)) and (len(titles) > 4 or width == 4):
            order, self.time_name = [titles.index(name) for name in names], names[0]
            self._parser = RowParser(order, len(titles), decimal_comma, ragged=len(titles) > 4)
        elif others := ",other" * (width - 4):
            raise HftrackError(
                f"{path}: has {width} columns, and events have four: time, x, y and polarity. "
                f"Remove the others, or name all {width} in a first line, such as t,x,y,p{others}"
            )
        else:
            table = RowParser([0, 1, 2, 3], width, decimal_comma).parse(b"".join(lines)).columns.T
            order = find_columns(table) or []
            self._parser = RowParser(order or [0, 1, 2, 3], width, decimal_comma)
        if not order or not len(self._parser.parse(b"".join(lines)).digits):
            raise HftrackError(
                f"{path}: is text, but not lines of numbers that are an event's time, x, y and polarity; "
                "the manual lists the formats that can be read"
            )
        times = [row[order[0]] for row in cells if len(row) > order[0] and _NUMBER.fullmatch(row[order[0]])]
        self._too_long_for_floats = all(map(bytes.isdigit, times)) and len(times[0]) > 15

    def _read_header(self, lines: list[bytes], marks: bytes) -> tuple[int, list[str]]:
        """Take the sensor's size, and return the number of lines above the events and the columns' names."""
        titles: list[str] = []
        for index, written in enumerate(lines):
            cells = (line := written.translate(marks)).split()
            values = [cell for cell in cells if _NUMBER.fullmatch(cell) or _SPREADSHEET_ERROR.fullmatch(cell)]
            if len(values) > 2 and (cells[0] in values or cells[0][:1] not in b"#%"):
                return index, titles
            if size := _SIZE.fullmatch(line):
                self.size = int(size[1]), int(size[2])
            elif find_names(names := _titles(line)):
                titles = [""] * written.startswith((b",", b";", b"\t", b'""')) + names  # as pandas' index
        return len(lines), titles

    def _columns(self, reading: Reading) -> Columns:
        number = self._first_line
        with self.file.open("rb") as file:
            start = self._find(file, reading.since)
            file.seek(start or self._start)
            for text in _whole_lines(file):
                if (rows := self._parse(text)).first_bad >= 0:
                    line = "a line" if start else f"line {number + rows.first_bad}"
                    written = text.splitlines()[rows.first_bad][:60].decode(errors="replace")
                    self._damaged(reading, f"{line} is not an event's time, x, y and polarity: {written!r}")
                number += rows.lines
                if len(rows.digits):
                    yield [rows.digits if self._too_long_for_floats else rows.columns[0], *rows.columns[1:]]

    def _parse(self, text: bytes) -> Rows:
        return self._parser.parse(_replace(text, self._words))

    def _find(self, file: BinaryIO, since: int | None) -> int:
        """Where a line starts that is at most a block before this time; 0 for the first."""
        if since is None:
            return 0

        def lines_at(at: int) -> list[bytes]:
            file.seek(at)
            return file.read(4096).splitlines(keepends=True)

        def is_reached(at: int) -> bool:
            times = self._parse(b"".join(lines_at(at)[1:-1])).columns[0]
            return not len(times) or times[0] * self.unit >= since

        places = range(self._start + _BLOCK_BYTES, self.file.stat().st_size, _BLOCK_BYTES)
        count = bisect_left(places, True, key=is_reached)
        return count and places[count - 1] + len(lines_at(places[count - 1])[0])


def _whole_lines(file: BinaryIO) -> Iterator[bytes]:
    """The rest of a file in blocks that end where a line does."""
    rest = b""
    while block := file.read(_BLOCK_BYTES):
        end = block.rfind(b"\n") + 1 or block.rfind(b"\r") + 1 or len(block)
        yield rest + block[:end]
        rest = block[end:]
    yield rest


def _replace(text: bytes, words: dict[bytes, bytes]) -> bytes:
    for word, number in words.items():
        text = text.replace(word, number)
    return text


def _titles(line: bytes) -> list[str]:
    """The columns' names. `Time (ms)` becomes `Time_ms`, and `x [px]` becomes `x`."""

    def suffix(note: re.Match[str]) -> str:
        return f"_{unit} " if (unit := unit_named(note[1])) else " "

    return re.sub(r"\s*[(\[](.*?)[)\]]", suffix, line.decode(errors="replace")).lstrip(" #%").split()
