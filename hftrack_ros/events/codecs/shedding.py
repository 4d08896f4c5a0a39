"""Shed a flood of evt3 or libcaer_cmp events before they are decoded, when that is still cheap."""

import math
from functools import cache

import numpy as np

from hftrack_ros.events.codecs.masks import total_events
from hftrack_ros.events.jit import jit
from hftrack_ros.events.types import MILLISECOND

_PATTERNS = 4093  # a prime, so that they never keep step with a sensor's rows
_LEVELS = 128


class Shedder:
    """A message's length in time is known only once it is decoded, so each is judged by the one before it.

    That is rough, so it starts only at twice the budget. The event buffer sheds the rest exactly.
    """

    def __init__(self, budget: float) -> None:
        self._budget = budget  # million events a second
        self._last_time: int | None = None
        self._last_count, self._last_allowed = 0, math.inf
        self._pattern = 0

    def thin(self, words: np.ndarray, yields: np.ndarray, single: int) -> tuple[np.ndarray, int]:
        """The words, and how many events were taken out of them. `single` is the kind of word for one."""
        if self._last_count <= 2 * self._last_allowed:
            return words, 0
        count = total_events(words, yields)
        if count <= 2 * self._last_allowed:
            return words, 0
        level = max(1, int(_LEVELS * self._last_allowed / min(count, self._last_count)))
        kept = np.empty_like(words)
        kept = kept[: _thin(words, yields, single, _patterns(level), self._pattern, kept)]
        kept.flags.writeable = False  # like a message's words, or numba would compile each loop again
        self._pattern = (self._pattern + len(words) + 1) % _PATTERNS
        return kept, count - total_events(kept, yields)

    def note(self, times: np.ndarray, shed: int) -> None:
        """Take note of the event times that the message turned out to have."""
        last, self._last_time = self._last_time, int(times[-1]) if len(times) else None
        self._last_count, self._last_allowed = len(times) + shed, math.inf
        if last is not None and self._last_time is not None and self._last_time >= last:
            self._last_allowed = self._budget * max(self._last_time - last, MILLISECOND) / 1000
        else:
            self._pattern = 0  # each loop of a bag goes alike


def compile_shedding(words: np.ndarray, yields: np.ndarray) -> None:
    """Compile the loop now, and not in the first flood."""
    _thin(words, yields, 0, _patterns(1), 0, np.empty_like(words))


@cache
def _patterns(level: int) -> np.ndarray:
    """Words whose kind is all ones, and whose value has this share of its bits set at random."""
    bits = np.random.default_rng(0).random((_PATTERNS, 12)) * _LEVELS < level
    return (0xF000 | bits @ (1 << np.arange(12))).astype(np.uint16)


@jit
def _thin(
    words: np.ndarray, yields: np.ndarray, single: int, patterns: np.ndarray, at: int, kept: np.ndarray
) -> int:
    n = 0
    for i in range(len(words)):
        word, pattern = words[i], patterns[np.uint64(at)]
        at = at + 1 if at + 1 < len(patterns) else 0
        is_single = word >> 12 == single
        kept[np.uint64(n)] = word if is_single | (yields[word] == 0) else word & pattern
        n += 1 - (is_single & (pattern & 1 == 0))
    return n
