"""Drops a share of a burst of evt3 or libcaer_cmp events before they are decoded, while that is cheap."""

import math
from functools import cache

import numpy as np

from hftrack_ros.events.codecs.masks import Dialect, total_events
from hftrack_ros.events.jit import jit
from hftrack_ros.events.types import MILLISECOND

_PATTERNS = 4093  # a prime, so that they never keep step with a sensor's rows
_LEVELS = 128


class Shedder:
    """A message's length in time is known only once it is decoded, so each is judged by the one before it.

    That is rough, so it starts only at twice the budget. The event buffer sheds the rest exactly.
    """

    def __init__(self, dialect: Dialect, budget: float) -> None:
        self._dialect, self._budget = dialect, budget  # million events a second
        self._last_time: int | None = None
        self._last_count, self._last_allowed = 0, math.inf
        self._pattern = 0

    def thin(self, words: np.ndarray) -> tuple[np.ndarray, int]:
        """The words, and how many events were taken out of them."""
        if self._last_count <= 2 * self._last_allowed:
            return words, 0
        dialect, yields = self._dialect, self._dialect.yields
        count = total_events(words, yields)
        if count <= 2 * self._last_allowed:
            return words, 0
        level = max(1, int(_LEVELS * self._last_allowed / min(count, self._last_count)))
        kept = np.empty_like(words)
        kept = kept[: _thin(words, dialect.spared, dialect.single, _patterns(level), self._pattern, kept)]
        kept.flags.writeable = False  # like a message's words, or numba would compile each loop again
        self._pattern = (self._pattern + len(words) + 1) % _PATTERNS
        return kept, count - total_events(kept, yields)

    def note(self, times: np.ndarray, shed: int) -> None:
        """Take note of the event times that the message turned out to have."""
        count, last = len(times), self._last_time
        self._last_time = now = times.item(-1) if count else None
        self._last_count, self._last_allowed = count + shed, math.inf
        if last is not None and now is not None and now >= last:
            self._last_allowed = self._budget * max(now - last, MILLISECOND) / 1000
        else:
            self._pattern = 0  # Each loop of a bag drops the same events.


def compile_shedding(words: np.ndarray, dialect: Dialect) -> None:
    """Compile the loops now, and not in the first burst."""
    total_events(words, dialect.yields)
    _thin(words, dialect.spared, dialect.single, _patterns(1), 0, np.empty_like(words))


@cache
def _patterns(level: int) -> np.ndarray:
    """Words whose kind is all ones, and whose value has this share of its bits set at random."""
    bits = np.random.default_rng(0).random((_PATTERNS, 12)) * _LEVELS < level
    return (0xF000 | bits @ (1 << np.arange(12))).astype(np.uint16)


@jit
def _thin(
    words: np.ndarray, spared: np.ndarray, single: int, patterns: np.ndarray, at: int, kept: np.ndarray
) -> int:
    """Clear bits of the masks, and leave out single events, as the patterns from `at` on say."""
    n = first = np.uint64(0)
    while first < len(words):
        run = patterns[at:][: len(words) - np.int64(first)]
        for i in range(np.uint64(len(run))):
            word, pattern = words[first + i], run[i]
            kept[n] = word & (pattern | spared[word >> 12])
            n += np.uint64((word >> 12 != single) | (pattern & 1 != 0))
        first, at = first + np.uint64(len(run)), 0
    return int(np.int64(n))
