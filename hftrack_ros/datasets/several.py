"""A recording with a table of labels. Each id in it is one sequence, and all share the footage."""

import logging
from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from hftrack_ros.core.boxes import iou
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.labels import Truth, has_area
from hftrack_ros.datasets.own_layout import Own
from hftrack_ros.datasets.recorded import nearest
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.datasets.tables import Row, Table, read_table

CROWD = 5  # ids in a MOTChallenge file
_BORDER = 2  # pixels
_OVERLAP = 0.1
_SHORTEST, _LONGEST = 60, 250  # frames after the start


class Several(Own):
    """The whole recording. It is not tracked itself: `targets` gives a sequence for each id."""

    open_ended = True

    def __init__(self, label_file: Path, folder: Path, bare: bool = False) -> None:
        """A `bare` label file is taken without its footage."""
        super().__init__(label_file, label_file.stem if bare else folder.name)
        self.folder, self.bare = folder, bare

    @cached_property
    def table(self) -> Table:
        return read_table(self.label_file)

    def _label_stamps(self) -> list[int]:
        return self.table.stamps.tolist() if self._timed else super()._label_stamps()

    @property
    def _timed(self) -> bool:
        return self.table.timed

    def _fits(self, images: int) -> bool:
        return images > max(1, *(row.frame for row in self.table.rows))

    @cached_property
    def _stamps(self) -> np.ndarray:
        """The stamps of the frames, for matching the labels that are given by time."""
        return (
            self.table.stamps if self.bare else np.array([each.stamp for each in self.footage.stream(False)])
        )

    @cached_property
    def objects(self) -> dict[int, list[Row]]:
        """The rows of each frame that has any. A row by time belongs to a frame within 1 ms of it."""
        rows, frames = self.table.rows, defaultdict[int, dict[int, Row]](dict)
        if self.table.timed:
            placed = zip(rows, nearest(self._stamps, (row.stamp for row in rows)).tolist(), strict=True)
            rows = [
                row._replace(frame=at) for row, at in placed if abs(self._stamps[at] - row.stamp) <= 10**6
            ]
            _report_unplaced(self, len(rows))
        for row in rows:
            frames[row.frame][row.id] = row
        return {frame: list(each.values()) for frame, each in frames.items()}

    def _read_truth(self) -> Truth:
        count = max(self.objects) + 1
        truth = Truth.of(np.full((count, 4), np.nan), self._lines("attributes.txt"))
        stamps = self._stamps[:count] if self.table.timed else None
        return replace(truth, unlabelled=np.ones(count, bool), stamps=stamps)

    def targets(self) -> list[Sequence]:
        """Each id from its first box to its last row, named `<video>-<id>` if there are several."""
        rows: dict[int, list[Row]] = defaultdict(list)
        for frame in sorted(self.objects):
            for row in self.objects[frame]:
                rows[row.id].append(row)
        found = [each for id in sorted(rows) if (each := self._target(rows[id])) is not None]
        if not found:
            raise HftrackError(
                f"{self.label_file}: has no usable box; those marked uncertain or lost do not count"
            )
        return found

    def _target(self, rows: list[Row]) -> Sequence | None:
        frames, boxes = np.array([row.frame for row in rows]), np.array([row.box for row in rows])
        trusted = np.array([row.trusted for row in rows])
        if not (shown := trusted & has_area(boxes)).any():
            return None
        first, count = int(frames[shown][0]), frames[-1] + 1
        every, unlabelled = np.full((count, 4), np.nan), np.ones(count, bool)
        if self.table.complete:
            unlabelled[[frame for frame in self.objects if frame < count]] = False
        every[frames[trusted]], unlabelled[frames] = boxes[trusted], ~trusted
        truth = replace(self.truth[:count], rows=every, unlabelled=unlabelled)[first:]
        name = f"{self.name}-{rows[0].id}" if len(self.table.ids) > 1 else self.name
        target = self.excerpt(first, truth, name)
        target.id = rows[0].id
        return target

    @cached_property
    def width(self) -> int:
        return next(self.footage.stream(events=False)).image.shape[1]

    def inside(self, target: Sequence) -> np.ndarray:
        """The frames in which a target is clear of the left and right borders."""
        x, _, w, _ = target.boxes.T
        return (x > _BORDER) & (x + w < self.width - _BORDER)

    def apart(self, target: Sequence) -> np.ndarray:
        """The frames in which it hardly overlaps another box."""
        apart = target.truth.present.copy()
        for index in np.flatnonzero(apart).tolist():
            others = [row.box for row in self.objects[target.first + index] if row.id != target.id]
            apart[index] = not others or iou(target.boxes[index], np.array(others)).max() < _OVERLAP
        return apart


def _report_unplaced(video: Several, placed: int) -> None:
    rows = len(video.table.rows)
    message = (
        f"{video.label_file}: {rows - placed} of its {rows} rows are at times that the footage does not have"
    )
    if not placed:
        raise HftrackError(
            f"{message}; `stamp` is in seconds and `t` in microseconds, on the recording's clock"
        )
    if placed < rows:
        logging.getLogger(__name__).warning(message)


def crowd_of(sequence: Sequence) -> Several | None:
    """The recording of a sequence that is one of a crowd."""
    whole = sequence.whole
    if not isinstance(whole, Several) or whole.bare:
        return None
    return whole if whole.table.complete and len(whole.table.ids) >= CROWD else None


def fair_starts(sequence: Sequence) -> np.ndarray:
    """The frames whose box shows which object is meant: in a crowd, one that stands alone and in view."""
    crowd = crowd_of(sequence)
    return np.flatnonzero(
        sequence.truth.present if crowd is None else crowd.inside(sequence) & crowd.apart(sequence)
    )


def clear_stretch(sequence: Sequence, any_length: bool = False) -> Sequence | None:
    """A person in a crowd, from the first unambiguous box to the last frame in view; None if too short."""
    if (crowd := crowd_of(sequence)) is None:
        return sequence
    if not len(starts := fair_starts(sequence)):
        return None
    start, last = int(starts[0]), int(np.flatnonzero(crowd.inside(sequence))[-1])
    if not any_length and last - start < _SHORTEST:
        return None
    end = last + 1 if any_length else min(last + 1, start + _LONGEST)
    return sequence.excerpt(start, sequence.truth[start:end], sequence.name)
