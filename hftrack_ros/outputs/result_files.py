"""What `hftrack track --out` writes: CSV, MOTChallenge text or a bag, by the name's extension."""

import csv
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import PathLike, output_path
from hftrack_ros.events.types import SECOND
from hftrack_ros.tracking.target import State

if TYPE_CHECKING:
    from hftrack_ros.pipeline.step import Step

CSV, MOT, BAGS = ("", ".csv"), ".txt", (".mcap", ".db3")
_COLUMNS = "frame", "stamp", "id", "x", "y", "w", "h", "score", "state", "confidence"


class Line(NamedTuple):
    """One target at one time. The fields are the CSV's columns, with the box as four."""

    frame: int | None  # None between frames, and where there are none
    stamp: int
    id: int
    box: Sequence[float]
    score: float | None
    state: str
    confidence: float | None = None  # labels have none


def check_format(path: Path | None, bags: bool = True) -> str:
    """The extension, in lower case, if it is one that can be written."""
    suffix = path.suffix.lower() if path else ""
    if suffix not in (*CSV, MOT, *BAGS * bags):
        forms = ".csv, .txt (MOTChallenge)" + ", .mcap or .db3 (a ROS 2 bag)" * bags
        raise HftrackError(f"{path}: the name must end in {forms}")
    return suffix


@contextmanager
def write_steps(
    path: Path | None, inputs: Iterable[PathLike | None]
) -> Iterator[Callable[["Step", int | None], None]]:
    """Yield a function that takes a step and its frame's number. Without a path, CSV is printed."""
    if path and check_format(path) in BAGS:
        from hftrack_ros.outputs.result_bag import write_result_bag

        with write_result_bag(path, inputs) as write_step:
            yield lambda step, frame: write_step(step)
    else:
        with write_lines(path, inputs) as write:
            yield lambda step, frame: write(_lines(step, frame))


def _lines(step: "Step", frame: int | None) -> Iterator[Line]:
    for estimates in step.between:
        for each in estimates.targets:
            yield Line(None, estimates.stamp, each.id, each.box, None, each.state, each.confidence)
    for target in step.targets:
        yield Line(
            frame, step.frame.stamp, target.id, target.box, target.score, target.state, target.confidence
        )


@contextmanager
def write_lines(
    path: Path | None, inputs: Iterable[PathLike | None]
) -> Iterator[Callable[[Iterable[Line]], None]]:
    """Yield a function that writes lines as CSV or MOTChallenge text. Each call is flushed."""
    mot = check_format(path, bags=False) == MOT
    with ExitStack() as stack:
        text = sys.stdout
        if path:
            text = stack.enter_context(stack.enter_context(output_path(path, inputs)).open("w", newline=""))
        table = csv.writer(text, lineterminator="\n")
        header = [] if mot else [_COLUMNS]

        def write(lines: Iterable[Line]) -> None:
            table.writerows([*header, *filter(None, map(_mot_row if mot else _csv_row, lines))])
            header.clear()
            text.flush()

        yield write


def _csv_row(line: Line) -> tuple[object, ...]:
    seconds, nanoseconds = divmod(abs(line.stamp), SECOND)
    stamp = f"{'-' * (line.stamp < 0)}{seconds}.{nanoseconds:09}"
    score, confidence = ("" if value is None else f"{value:.4f}" for value in (line.score, line.confidence))
    return line.frame, stamp, line.id, *(f"{value:.2f}" for value in line.box), score, line.state, confidence


def _mot_row(line: Line) -> tuple[object, ...]:
    """Frames and pixels count from 1. A confidence of 0 marks a row as no label. CVAT needs a class."""
    if line.frame is None or line.state not in (State.TRACKING, State.UNCERTAIN):
        return ()
    x, y, w, h = line.box
    confidence = max(line.score or 1, 0.0001) if line.state == State.TRACKING else 0
    box = (f"{value:.2f}" for value in (x + 1, y + 1, w, h))
    return line.frame + 1, line.id, *box, round(confidence, 4), 1, 1, -1
