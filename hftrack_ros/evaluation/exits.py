"""People who walk out of a crowd's picture. From then on, any `tracking` is on a stranger."""

from dataclasses import replace

import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.datasets.several import crowd_of, fair_starts

# In frames
_EARLIEST, _LATEST = 60, 15  # a start, before the exit
_GRACE = 10  # after the exit, in which a part of the person may still be seen
_LEAST_AFTER, _MOST_AFTER = 40, 100


def exits_of(people: list[Sequence]) -> list[Sequence]:
    """Each person whose last box is within its own width of a side border, from shortly before that."""
    found = [each for person in people if (each := _exit_of(person))]
    if not found:
        raise HftrackError(
            "--exits needs a crowd in MOTChallenge's form, in which somebody walks out of view"
        )
    return found


def _exit_of(person: Sequence) -> Sequence | None:
    if (crowd := crowd_of(person)) is None:
        return None
    last = int(np.flatnonzero(person.truth.present)[-1])
    (x, _, w, _), after = person.boxes[last], len(crowd.truth) - 1 - person.first - last
    starts = [each for each in fair_starts(person).tolist() if _LATEST <= last - each <= _EARLIEST]
    if min(x, crowd.width - x - w) > w or after < _LEAST_AFTER or not starts:
        return None
    seen, after = person.truth[starts[0] : last + 1], min(after, _MOST_AFTER)
    unlabelled = np.zeros(len(seen), bool) if seen.unlabelled is None else seen.unlabelled
    truth = replace(
        seen,
        rows=np.vstack([seen.rows, np.full((after, 4), np.nan)]),
        hidden=np.zeros(len(seen) + after, bool),
        unlabelled=np.concatenate([unlabelled | ~seen.present, np.arange(1, after + 1) < _GRACE]),
    )
    return person.excerpt(starts[0], truth, f"{person.name}-exit")
