"""What is taken out of a packet before use: strays, hot pixels, and events past the budget."""

import numpy as np

from hftrack_ros.events.jit import jit
from hftrack_ros.events.types import SECOND, Events

_STRAY_GAP = SECOND // 4
_COUNTING, _ROUND = SECOND // 2, 2 * SECOND  # events are counted at the start of each round
_PROBATION = 5  # rounds for which a pixel stays masked after it was last hot


def in_order(events: Events) -> tuple[Events, int]:
    """The events by time, less small groups far from the rest, and the time that they have reached."""
    ordered = _is_ordered(events.t)
    if not ordered:
        events = in_time_order(events)
    if events.t.item(-1) - events.t.item(0) > _STRAY_GAP:
        group = np.concatenate(([0], np.cumsum(np.diff(events.t) > _STRAY_GAP)))
        sizes = np.bincount(group)
        events = events[(sizes * 10 >= sizes.max())[group]]
    return events, events.t.item(-1 if ordered else (len(events) - 1) * 99 // 100)


def in_time_order(events: Events) -> Events:
    """The same events in order of time, as a camera sends them."""
    if _is_ordered(events.t):
        return events
    ticks, rest = np.divmod(events.t - events.t.min(), 1000)
    # Cameras count microseconds, and NumPy sorts 16-bit keys in linear time.
    keys = events.t if rest.any() else ticks.astype(np.min_scalar_type(ticks.max()))
    return events[np.argsort(keys, kind="stable")]


@jit
def _is_ordered(t: np.ndarray) -> bool:
    falls = 0
    for i in range(len(t) - 1):
        falls += t[i + 1] < t[i]
    return falls == 0


def thin(events: Events, count: int) -> Events:
    """`count` events, one from each equal run. The place in the run varies, or readout order would alias."""
    kept = Events.empty(count)
    _pick((events.t, events.x, events.y, events.p), (kept.t, kept.x, kept.y, kept.p))
    return kept


@jit
def _pick(source: tuple[np.ndarray, ...], kept: tuple[np.ndarray, ...]) -> None:
    (t, x, y, p), (kept_t, kept_x, kept_y, kept_p) = source, kept
    run, start = (len(t) << 32) // max(len(kept_t), 1), 0  # in 2^-32 events
    for i in range(len(kept_t)):
        end = (i + 1) * run >> 32
        at = np.uint64(start + (((i * 40503) & 0xFFFF) * (end - start) >> 16))  # 40503 / 2^16 is golden
        kept_t[i], kept_x[i], kept_y[i], kept_p[i], start = t[at], x[at], y[at], p[at], end


class HotPixels:
    """Learns the pixels that fire far more than those around them, and keeps them masked.

    Counting is the costly part, as it strays all over the CPU's caches, so it rests most of the time.
    """

    def __init__(self, size: tuple[int, int], rate: float) -> None:
        self.size, self._rate = size, rate
        self._counts = np.zeros((size[1] + 2, size[0] + 2), np.int32)  # with a border of one pixel
        self._mask = np.zeros(self._counts.size // 8 + 1, np.uint8)  # a bit for each of those
        self._probation: dict[int, int] = {}  # flat index: rounds left
        self._round_start: int | None = None
        self._counting = True

    def __len__(self) -> int:
        return len(self._probation)

    def filter(self, events: Events) -> Events:
        """Learn from these events, which are in order, and drop the masked ones."""
        if not self._rate or not len(events.t):
            return events
        now = events.t.item(0)
        elapsed = _ROUND if self._round_start is None else now - self._round_start
        if self._counting and self._round_start is not None and elapsed >= _COUNTING:
            self._judge(min(elapsed, 2 * _COUNTING) / SECOND)
        if elapsed >= _ROUND:
            self._round_start, self._counting = now, True
        if self._counting:
            _count(self._counts, events.x, events.y)
        return self.unmasked(events) if self._probation else events

    def unmasked(self, events: Events) -> Events:
        """The events of the pixels that are not masked."""
        kept = Events.empty(len(events))
        source, target = (events.t, events.x, events.y, events.p), (kept.t, kept.x, kept.y, kept.p)
        return kept[: _copy_unmasked(self._mask, self._counts.shape[1], source, target)]

    def _judge(self, seconds: float) -> None:
        counts, stride = self._counts.ravel(), self._counts.shape[1]
        busy = np.flatnonzero(counts > self._rate * seconds)
        steps = np.array([1, stride - 1, stride, stride + 1])
        around = counts[busy[:, None] + np.concatenate([steps, -steps])]
        # Twice its neighbours together, but for one that may be hot too. An edge or a lamp never is.
        hot = busy[counts[busy] > 2 * (around.sum(1) - around.max(1))]
        self._probation = {pixel: left - 1 for pixel, left in self._probation.items() if left > 1}
        self._probation.update(dict.fromkeys(hot.tolist(), _PROBATION))
        masked = np.array(list(self._probation), np.int64)
        counts[:], self._mask[:], self._counting = 0, 0, False
        np.bitwise_or.at(self._mask, masked >> 3, (1 << (masked & 7)).astype(np.uint8))


@jit
def _count(counts: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
    for i in range(len(x)):
        if 0 <= y[i] < counts.shape[0] - 2 and 0 <= x[i] < counts.shape[1] - 2:
            counts[np.uint64(y[i] + 1), np.uint64(x[i] + 1)] += 1


@jit
def _copy_unmasked(
    mask: np.ndarray, stride: int, source: tuple[np.ndarray, ...], kept: tuple[np.ndarray, ...]
) -> int:
    (t, x, y, p), (kept_t, kept_x, kept_y, kept_p) = source, kept
    last, n = np.uint64(len(mask) - 1), 0
    for i in range(len(t)):
        pixel = (y[i] + 1) * stride + x[i] + 1
        if not (mask[min(np.uint64(pixel >> 3), last)] >> (pixel & 7)) & 1:
            at = np.uint64(n)
            kept_t[at], kept_x[at], kept_y[at], kept_p[at] = t[i], x[i], y[i], p[i]
            n += 1
    return n
