"""Takes out the events of lamps that flicker with the mains, at 100 or 120 Hz and their harmonics."""

import math

import numpy as np

from hftrack_ros.events.jit import jit
from hftrack_ros.events.types import MILLISECOND, SECOND, Events

_HERTZ = 100, 120
_BEAT = 50 * MILLISECOND  # holds whole cycles of both
_ROUND = 10 * MILLISECOND  # after each, the counts are judged
_TILES = 16  # along the sensor's longer side
_PHASES = 20
_KEPT = 0.95  # of the counts, from round to round: they follow the drift of the mains
_COUNTED = 2_000_000  # events a second; a busier stream is sampled
_EVIDENCE = 12.0  # events of each polarity that a tile must have in step with the lamp
_SHARE = 0.25  # and their share of the tile's events


class FlickerFilter:
    """Counts each tile's events by their phase in the lamp's cycle, and drops the phases that stand out.

    A lamp fires ON events in one part of every cycle, and OFF events in another. Motion fires both at any
    phase, so the events of the other phases remain and still show it.
    """

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size
        self.hertz = 0  # of the lamp that is being filtered out, or 0
        self._scale = _TILES / max(*size, 1)
        rows, columns = (max(math.ceil(side * self._scale), 1) for side in size[::-1])
        # Even and odd rounds are counted apart. A burst shows in one of them, and a lamp in both.
        self._counts = np.zeros((2, len(_HERTZ), rows, columns, 2, _PHASES), np.float32)
        self._drop = np.zeros(self._counts.shape[1:], bool)
        self._round = 0

    @staticmethod
    def warm_up() -> None:
        """Compiles the loops now, and not when a lamp is switched on."""
        spare, events = FlickerFilter((1, 1)), Events(*np.zeros((4, 2), int))
        spare.hertz, events.t[1] = _HERTZ[0], _ROUND
        spare.filter(events)

    def filter(self, events: Events) -> Events:
        """Learns from these events, which are in order, and returns those that are not the lamp's."""
        parts, first, dropped = [], 0, False
        while first < len(events.t):
            if (now := events.t.item(first) // _ROUND) != self._round:
                self.hertz = _judge(self._counts, self._drop, _KEPT ** min(abs(now - self._round), 1000))
                self._round = now
            end = (now + 1) * _ROUND
            last = len(events.t) if events.t.item(-1) < end else int(events.t.searchsorted(end))
            part, first = events if last - first == len(events.t) else events[first:last], last
            arrays = part.t, part.x, part.y, part.p
            _count(arrays, self._scale, self._counts[now % 2])
            if self.hertz:
                kept, dropped = Events.empty(len(part)), True
                drop = self._drop[_HERTZ.index(self.hertz)]
                part = kept[: _keep(arrays, self._scale, self.hertz, drop, (kept.t, kept.x, kept.y, kept.p))]
            parts.append(part)
        return events if not dropped else parts[0] if len(parts) == 1 else Events.join(parts)


@jit
def _count(events: tuple[np.ndarray, ...], scale: float, counts: np.ndarray) -> None:
    t, x, y, p = events
    stride = 1 + int(len(t) * SECOND / (_COUNTED * max(t[-1] - t[0], MILLISECOND)))
    origin = t[0] - t[0] % _BEAT
    for i in range(0, len(t), stride):
        row, column = int(y[i] * scale), int(x[i] * scale)
        if 0 <= row < counts.shape[1] and 0 <= column < counts.shape[2]:
            for k, hertz in enumerate(_HERTZ):
                phase = np.uint32((t[i] - origin) * (hertz * _PHASES / SECOND)) % np.uint32(_PHASES)
                counts[k, row, column, int(p[i] > 0), phase] += stride


@jit
def _judge(counts: np.ndarray, drop: np.ndarray, kept: float) -> int:
    """Marks the phases to drop, fades the counts, and returns the lamp's frequency or 0."""
    best, found = 0.0, 0
    for k, hertz in enumerate(_HERTZ):
        even, odd = counts[0, k].reshape(-1, 2, _PHASES), counts[1, k].reshape(-1, 2, _PHASES)
        marks, evidence = drop[k].reshape(-1, 2, _PHASES), 0.0
        for tile in range(len(even)):
            least, total = np.inf, 0.0
            for sign in range(2):
                excess, count = _mark(even[tile], odd[tile], sign, marks[tile, sign])
                least, total = min(least, excess), total + count
            if least > _EVIDENCE and 4 * least > _SHARE * total:
                evidence += least
            else:
                marks[tile] = False
        if evidence > best:
            best, found = evidence, hertz
    flat = counts.reshape(-1)
    for i in range(len(flat)):
        flat[i] = flat[i] * kept if flat[i] > 1e-3 else 0  # denormal numbers would be slow
    return found


@jit
def _mark(even: np.ndarray, odd: np.ndarray, sign: int, marks: np.ndarray) -> tuple[float, float]:
    """Marks one polarity's busy phases. Returns its events that only a lamp explains, and all of them."""
    total = excess = 0.0
    for phase in range(_PHASES):
        total += even[sign, phase] + odd[sign, phase]
    if total < 2 * _EVIDENCE:
        return 0.0, total
    floor = total / _PHASES
    for _ in range(2):  # the mean of the quieter phases, and then of the quieter of those
        quiet, below = 0.0, 0
        for phase in range(_PHASES):
            both = even[sign, phase] + odd[sign, phase]
            quiet, below = quiet + both * (both <= floor), below + (both <= floor)
        floor = quiet / max(below, 1)
    for phase in range(_PHASES):
        # Coarse timestamps also crowd into a few phases, but with both polarities alike.
        opposite = even[1 - sign, phase] + odd[1 - sign, phase]
        excess += max(min(even[sign, phase], odd[sign, phase]) - 2 * floor - opposite, 0)
        marks[phase] = even[sign, phase] + odd[sign, phase] > 2.5 * floor
    return excess, total


@jit
def _keep(
    events: tuple[np.ndarray, ...], scale: float, hertz: int, drop: np.ndarray, kept: tuple[np.ndarray, ...]
) -> int:
    (t, x, y, p), (kept_t, kept_x, kept_y, kept_p) = events, kept
    flat, columns, origin, n = drop.reshape(-1), drop.shape[1], t[0] - t[0] % _BEAT, np.uint64(0)
    for i in range(len(t)):
        phase = np.uint32((t[i] - origin) * (hertz * _PHASES / SECOND)) % np.uint32(_PHASES)
        at = ((int(y[i] * scale) * columns + int(x[i] * scale)) * 2 + (p[i] > 0)) * _PHASES + np.int64(phase)
        kept_t[n], kept_x[n], kept_y[n], kept_p[n] = t[i], x[i], y[i], p[i]
        n += np.uint64(not flat[min(np.uint64(at), np.uint64(len(flat) - 1))])
    return int(n)
