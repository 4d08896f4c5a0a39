"""Which of a detector's boxes to track."""

from collections.abc import Iterable
from typing import NamedTuple

from hftrack_ros.core.boxes import Box
from hftrack_ros.tracking.target import State, Target


class Detection(NamedTuple):
    """A box on the frame with this stamp, in nanoseconds; zero if that is not known."""

    box: Box
    stamp: int
    name: str = ""
    score: float = 1.0


def best_untracked(
    detections: list[Detection],
    name: str,
    least_score: float,
    targets: Iterable[Target],
    nearest: bool = False,
) -> Detection | None:
    """The surest detection of a class that no target is on already; or the nearest, which is the tallest."""
    held = [target.box for target in targets if target.state != State.LOST]
    free = [
        each
        for each in detections
        if each.name == name and each.score >= least_score and not any(_same(each.box, box) for box in held)
    ]
    return max(free, key=lambda each: each.box.h if nearest else each.score, default=None)


def holds(box: Box, x: float, y: float) -> bool:
    return box.x <= x <= box.x + box.w and box.y <= y <= box.y + box.h


def _same(one: Box, other: Box) -> bool:
    return any(holds(a, *b.centre) for a, b in ((one, other), (other, one)))
