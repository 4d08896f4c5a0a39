"""Labels of several targets in one file: MOTChallenge's text, and the CSV that `hftrack track` writes."""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.labels import MOST_PIXELS, AnyPath, read_text, with_point

ABSENT = "absent"  # a state that only labels have
_LABELLED = ("", "tracking", ABSENT)  # a box that is `uncertain` or `lost` says nothing about the target
_TIMES = {"stamp": 10**9, "t": 10**3}  # nanoseconds in each column's unit
_SPELT = {"width": "w", "height": "h"}
_MOST_FRAMES = 10**7
_LATEST = 2**62  # nanoseconds
_LEAST_VISIBLE = 0.3
# The columns' names, or three numbers in a row.
_FIRST_LINE = re.compile(r'\bx\b.*\by\b|\by\b.*\bx\b|\bframe\W+id\b|([\s,;"]+-?\d[\d.e+]*){3}')


class Row(NamedTuple):
    frame: int  # from 0, or -1 where only the stamp is given
    stamp: int  # in nanoseconds, or -1 where only the frame is given
    id: int
    box: tuple[float, ...]  # NaN where the target is absent
    trusted: bool


@dataclass(frozen=True)
class Table:
    """The rows of one file. In a `complete` one, a frame with any row has a row for each target in it."""

    rows: list[Row]
    complete: bool
    between: list[Row]  # with a time alone, in a file that also has frames

    @cached_property
    def ids(self) -> list[int]:
        return sorted({row.id for row in self.rows})

    @cached_property
    def timed(self) -> bool:
        """Whether the rows have times, and no frame numbers."""
        return all(row.frame < 0 for row in self.rows)

    @cached_property
    def stamps(self) -> np.ndarray:
        """The distinct times of the rows, in order."""
        return np.unique([row.stamp for row in self.rows])


def is_table(path: AnyPath) -> bool:
    """Whether a label file has more columns than a box."""
    line = next((line for _, line in _lines(path)), "")
    numbers = re.split(r'[;\s"]+' if re.search(r"\d[;\t ]+[-\d]|;", line) else r'[,\s"]+', line)
    return bool(re.search(r"\b(frame|stamp|t)\b", line)) or len(list(filter(None, numbers))) >= 6


def _lines(path: AnyPath) -> list[tuple[int, str]]:
    """The lines in lower case, with their numbers, but without empty ones and titles above the table."""
    lines = enumerate(read_text(path).lower().splitlines(), 1)
    filled = [(number, line) for number, line in lines if re.search(r"\w", line)]
    first = next((at for at, (_, line) in enumerate(filled) if _FIRST_LINE.search(line)), 0)
    return filled[first:]


def read_table(path: AnyPath) -> Table:
    """A CSV with a header, or MOTChallenge's rows, whose frames and pixels count from 1."""
    lines = [(number, line.strip(" ")) for number, line in _lines(path)]
    delimiter = next((mark for mark in ";\t," if lines and mark in lines[0][1]), " ")
    try:
        cells = [
            (
                number,
                [
                    cell.strip()
                    for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                ],
            )
            for number, line in lines
        ]
    except csv.Error as error:
        raise HftrackError(f"{path}: {error}") from error
    header = None
    if lines and re.search(r"\b(frame|stamp|[txy])\b", lines[0][1]):
        header = [_SPELT.get(name, name.lstrip("# ")) for name in cells.pop(0)[1]]
    if header and not ({"x", "y", "w", "h"} <= set(header) and {"frame", *_TIMES} & set(header)):
        raise HftrackError(f"{path}: its first line must name x, y, w, h and one of frame, stamp or t")
    rows = list(_rows(path, cells, header))
    if not rows:
        raise HftrackError(f"{path}: holds no boxes")
    framed, timed = ([row for row in rows if (row.frame >= 0) == wanted] for wanted in (True, False))
    return Table(framed or timed, header is None, timed if framed else [])


def _rows(path: AnyPath, cells: list[tuple[int, list[str]]], header: list[str] | None) -> Iterator[Row]:
    seen = set()
    for number, line in cells:
        try:
            row = _named_row(header, line) if header else _mot_row(line)
        except HftrackError as error:
            raise HftrackError(f"{path}, line {number}: {error}") from None
        except (ValueError, KeyError, ArithmeticError):
            expected = ",".join(header or ["frame (from 1)", "id", "x", "y", "w", "h"])
            found = " ".join(line)[:100]
            raise HftrackError(
                f"{path}, line {number}: expected {expected} with decimal points, but found {found!r}"
            ) from None
        if row.frame > _MOST_FRAMES or any(abs(value) > MOST_PIXELS for value in row.box):
            raise HftrackError(f"{path}, line {number}: is too large to be a frame and a box in pixels")
        if abs(row.stamp) > _LATEST:
            raise HftrackError(
                f"{path}, line {number}: the time is too large: `stamp` is in seconds and `t` in microseconds"
            )
        if row.frame >= 0 and (row.id, row.frame) in seen:
            hint = "; in CVAT, draw tracks and not shapes" * (row.id == -1)
            raise HftrackError(f"{path}, line {number}: id {row.id} has a box in this frame already{hint}")
        seen.add((row.id, row.frame))
        yield row


def _number(text: str) -> float:
    return float(with_point(text))


def _whole(text: str, least: float = -math.inf) -> int:
    if not (value := _number(text)).is_integer() or value < least:
        raise ValueError(text)
    return int(value)


def _mot_row(line: list[str]) -> Row:
    x, y, w, h = map(_number, line[2:6])
    rest = [float(cell.replace(",", ".")) for cell in line[6:] if cell]
    ignored = rest[:1] == [0] or (len(rest) == 3 and 0 <= rest[2] < _LEAST_VISIBLE)
    return Row(_whole(line[0], 1) - 1, -1, _whole(line[1]), (x - 1, y - 1, w, h), not ignored)


def _named_row(header: list[str], line: list[str]) -> Row:
    if any(line[len(header) :]):  # as from decimal commas
        raise ValueError(line)
    cells = dict(zip(header, line, strict=False))
    state, times = cells.get("state", ""), [name for name in _TIMES if cells.get(name)]
    if state not in (*_LABELLED, "uncertain", "lost"):
        raise HftrackError(f"the state is tracking, uncertain, lost or absent, not {state[:30]!r}")
    frame = _whole(cells["frame"], 0) if cells.get("frame") or not times else -1
    stamp = int(Decimal(cells[times[0]].replace(",", ".")) * _TIMES[times[0]]) if times else -1
    box = tuple(math.nan if state == ABSENT else _number(cells[name]) for name in "xywh")
    return Row(frame, stamp, _whole(cells.get("id", "1")), box, state in _LABELLED)
