"""What is taken out of a packet before use: strays, hot pixels, and events past the budget."""

import numpy as np

from hftrack_ros.events.jit import jit
from hftrack_ros.events.types import SECOND, Events

_STRAY_GAP = SECOND // 4
_EPOCH = SECOND // 2  # pixels are judged on their events in each such stretch
_PROBATION = 20  # epochs for which a pixel stays masked after it was last hot
_MASKED = -(2**30)  # a masked pixel's count starts here, so that one look-up both counts and tests


def in_order(events: Events) -> tuple[Events, int]:
    """The events by time, less small groups far from the rest, and the time that they have reached."""
    ordered = not (events.t[1:] < events.t[:-1]).any()
    if not ordered:
        events = events[np.argsort(events.t, kind="stable")]
    if int(events.t[-1]) - int(events.t[0]) > _STRAY_GAP:
        group = np.concatenate(([0], np.cumsum(np.diff(events.t) > _STRAY_GAP)))
        sizes = np.bincount(group)
        events = events[(sizes * 10 >= sizes.max())[group]]
    return events, int(events.t[-1 if ordered else (len(events) - 1) * 99 // 100])


def thin(events: Events, count: int) -> Events:
    """`count` events, one from each equal run. The place in the run varies, or readout order would alias."""
    return events[_one_from_each_run(len(events), count)]


@jit
def _one_from_each_run(total: int, count: int) -> np.ndarray:
    picks, run = np.empty(count, np.int64), total / count
    for i in range(count):
        start, end = int(i * run), min(int((i + 1) * run), total)
        picks[i] = start + (((i * 40503) & 0xFFFF) * (end - start) >> 16)  # 40503 / 2^16 is the golden ratio
    return picks


class HotPixels:
    """Learns the pixels that fire far more than those around them, and keeps them masked."""

    def __init__(self, size: tuple[int, int], rate: float) -> None:
        self.size, self._rate = size, rate
        self._counts = np.zeros((size[1] + 2, size[0] + 2), np.int32)  # with a border of one pixel
        self._epoch_start: int | None = None
        self._probation: dict[int, int] = {}  # flat index: epochs left

    def __len__(self) -> int:
        return len(self._probation)

    def filter(self, events: Events) -> Events:
        """Learn from these events, which are in order and inside the sensor, and drop the masked ones."""
        if not self._rate or not len(events):
            return events
        now = int(events.t[0])
        if self._epoch_start is None or now < self._epoch_start - _EPOCH:
            self._epoch_start = now
        elif now - self._epoch_start >= _EPOCH:
            self._judge(min(now - self._epoch_start, 2 * _EPOCH) / SECOND)
            self._epoch_start = now
        kept = Events.empty(len(events))
        count = _count_and_copy(
            self._counts, (events.t, events.x, events.y, events.p), (kept.t, kept.x, kept.y, kept.p)
        )
        return kept[:count]

    def _judge(self, seconds: float) -> None:
        counts, stride = self._counts.ravel(), self._counts.shape[1]
        counts[list(self._probation)] -= _MASKED
        busy = np.flatnonzero(counts > self._rate * seconds)
        steps = np.array([1, stride - 1, stride, stride + 1])
        around = counts[busy[:, None] + np.concatenate([steps, -steps])]
        # Twice its neighbours together, but for one that may be hot too. An edge or a lamp never is.
        hot = busy[counts[busy] > 2 * (around.sum(1) - around.max(1))]
        self._probation = {pixel: left - 1 for pixel, left in self._probation.items() if left > 1}
        self._probation.update(dict.fromkeys(hot.tolist(), _PROBATION))
        counts[:] = 0
        counts[list(self._probation)] = _MASKED


@jit
def _count_and_copy(counts: np.ndarray, source: tuple[np.ndarray, ...], kept: tuple[np.ndarray, ...]) -> int:
    (t, x, y, p), (kept_t, kept_x, kept_y, kept_p) = source, kept
    n = 0
    for i in range(len(t)):
        row, column = np.uint64(y[i] + 1), np.uint64(x[i] + 1)
        if row < counts.shape[0] - 1 and column < counts.shape[1] - 1:
            at = np.uint64(n)
            kept_t[at], kept_x[at], kept_y[at], kept_p[at] = t[i], x[i], y[i], p[i]
            counts[row, column] += 1
            n += counts[row, column] > 0
    return n
