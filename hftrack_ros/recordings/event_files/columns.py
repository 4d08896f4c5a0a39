"""Events as plain columns of numbers: which column is which, and in what unit the times are."""

from abc import abstractmethod
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from functools import cached_property
from pathlib import Path

import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.types import MILLISECOND, SECOND, Events
from hftrack_ros.recordings.base import Reading
from hftrack_ros.recordings.event_files.base import Block, Blocks, EventFile
from hftrack_ros.recordings.time_units import UNITS, guessed

_FOR_UNIT = 2**21  # times that are looked at, while they could be in either of two units
_TIMES = ("t", "ts", "time", "times", "timestamp", "timestamps", "stamp")
_NAMES = (
    [name + suffix for name in _TIMES for suffix in ("", *(f"_{unit}" for unit in UNITS))],
    ["x", "xs"],
    ["y", "ys"],
    ["p", "ps", "pol", "polarity", "polarities", "on"],
)

Columns = Generator[Sequence[np.ndarray], None, None]  # blocks of t, x, y and p, as they are stored


def find_names(names: Iterable[str]) -> list[str] | None:
    """Those of the names that stand for t, x, y and p, in that order."""
    spelt = {name.lower(): name for name in names}
    found = [next((spelt[name] for name in usual if name in spelt), "") for usual in _NAMES]
    return found if all(found) else None


def find_columns(rows: np.ndarray) -> list[int] | None:
    """Where t, x, y and p are in a table without names. The time may be its first, third or last column."""
    if rows.ndim != 2 or rows.shape[1] != 4 or not len(rows):
        return None
    rows = rows[np.isfinite(rows).all(axis=1)].astype(np.float64)
    fitting = []
    for t, x, y, p in (0, 1, 2, 3), (2, 0, 1, 3), (3, 0, 1, 2):
        if np.isin(rows[:, p], (-1, 0, 1)).all() and (rows[:, [x, y]] % 1 == 0).all():
            steps = np.diff(rows[:, t])
            fitting.append((int((steps < 0).sum()), -int((steps > 0).sum()), [t, x, y, p]))
    return min(fitting)[2] if fitting else None


def time_unit(t: np.ndarray) -> tuple[int, bool]:
    """Nanoseconds in one unit of these times, and whether that is a guess.

    Dates show their unit. Other times are seconds if they have fractions, and else microseconds as a rule.
    """
    t = t[np.isfinite(t)]
    if not len(t):
        return 1000, False
    first, span = float(t[0]), float(np.median(t[len(t) // 2 :])) - float(np.median(t[: len(t) // 2 + 1]))
    if first >= 1e15:  # since 1970
        return 1000 if first < 1e17 else 1, False
    if t.dtype.kind == "f" and (t % 1).any():
        return MILLISECOND if first >= 1e11 else SECOND, not 1e9 <= first < 4e9
    # Cameras tick in microseconds, and send from hundreds of events a second to a thousand million.
    seconds = 2 * span / 1e6
    if seconds > 100 and len(t) / seconds < (1e5 if _in_thousands(t) else 100):
        return 1, True
    return MILLISECOND if seconds > 0 and len(t) / seconds > 2e9 else 1000, True


def _in_thousands(t: np.ndarray) -> bool:
    return not (t[np.isfinite(t)] % np.uint16(1000)).any()


def lies_across(shape: tuple[int, ...]) -> bool:
    """Whether an array has a column for each event, and not a row."""
    return len(shape) == 2 and shape[0] in (1, 4) and shape[1] not in (1, 4)


def to_nanoseconds(t: np.ndarray, unit: int, out: np.ndarray | None = None) -> np.ndarray:
    """Times as int64. Floating seconds since 1970 are rounded to the microsecond that they hold."""
    out = np.empty(len(t), np.int64) if out is None else out
    if t.dtype.kind == "f":
        grain = 1000 if len(t) and unit > 1000 and abs(float(t[0])) * unit > 1e15 else 1
        t, unit = np.rint(np.multiply(t, unit / grain, dtype=np.float64)), grain
    np.copyto(out, t, "unsafe")
    out *= unit
    return out


class ColumnFile(EventFile):
    """A file of t, x, y and p. A polarity above 0 is ON."""

    may_be_rectified = True
    time_name = "t"  # which may end in its unit
    offset = 0  # nanoseconds to add

    def __init__(self, path: Path, unit: int) -> None:
        """`unit` is that of the times, in nanoseconds, or 0 if the user has not given one."""
        super().__init__(path)
        self._given_unit = unit

    @abstractmethod
    def _columns(self, reading: Reading) -> Columns:
        """Blocks of the four columns."""

    @cached_property
    def unit(self) -> int:
        """Of the file's times, in nanoseconds."""
        if unit := self._given_unit or UNITS.get(self.time_name.lower().partition("_")[2]):
            return unit
        unit, is_guess, t = 1000, False, np.empty(0, bool)
        with closing(self._columns(Reading(False, True))) as blocks:
            for block in blocks:
                unit, is_guess = time_unit(t := np.concatenate([t, self._numbers(block)[0]]))
                # A busy camera's first nanoseconds look like a quiet one's microseconds.
                if unit != 1000 or len(t) >= _FOR_UNIT or not _in_thousands(t):
                    break
        if is_guess:
            self.tell(guessed("events", unit))
        return unit

    def _numbers(self, columns: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
        if any(each.dtype.kind not in "buif" or each.ndim != 1 for each in columns):
            raise HftrackError(f"{self.file}: t, x, y and p must be flat arrays of numbers")
        return columns

    def _blocks(self, reading: Reading) -> Blocks:
        for columns in map(self._numbers, self._columns(reading)):
            if len({len(each) for each in columns}) > 1:
                self._damaged(reading, "its t, x, y and p are not of one length")
                columns = [each[: min(map(len, columns))] for each in columns]
            if not len(columns[0]):
                continue
            if not all(_within(each, limit) for each, limit in zip(columns, self._limits, strict=False)):
                self._damaged(reading, "some of its times or coordinates are out of range")
                sound = [np.abs(each) < limit for each, limit in zip(columns, self._limits, strict=False)]
                columns = [each[np.logical_and.reduce(sound)] for each in columns]
            t, x, y, p = columns
            events = Events.empty(len(t))
            to_nanoseconds(t, self.unit, events.t)
            if self.offset:
                events.t[:] += self.offset
            np.copyto(events.x, x, "unsafe")
            np.copyto(events.y, y, "unsafe")
            np.greater(p, 0, out=events.p.view(bool))
            yield Block(events)

    @property
    def _limits(self) -> tuple[float, float, float]:
        return 2.0**62 / self.unit, 2.0**15, 2.0**15


def _within(values: np.ndarray, limit: float) -> bool:
    return -limit < float(values.min()) and float(values.max()) < limit  # not so if one is NaN
