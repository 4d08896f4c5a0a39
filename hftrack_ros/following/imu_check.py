"""Whether an IMU turns with the camera, as far as the images can tell."""

from collections import deque

import numpy as np

from hftrack_ros.events.types import MILLISECOND, SECOND

_SPAN = 60 * MILLISECOND  # over which a change of rate is taken, so that a frame's error in time costs little
_WINDOW = SECOND
_NOISE = 0.8  # pixels a frame, by which the images' motion may seem to change
_ERRORS = 3.0  # standard errors, for a slope to be clear; neighbouring changes overlap, so it is high
_LEAST_SLOPE = 0.5
_EXPLAINED = 0.7  # the share of the images' changes that an IMU must explain, to be trusted again
_MISSED = 0.1  # an IMU that shows less than this share of a change has missed it


class ImuCheck:
    """Compares changes of rate: a camera that travels sees a steady flow which is no rotation.

    An IMU disagrees if the images fail to show its changes, as with wrong axes or units, or if it misses
    theirs, as on the vehicle under a gimbal. A verdict stands until there is clear evidence against it.
    """

    def __init__(self) -> None:
        self.agrees = True
        self._rates: deque[tuple[int, np.ndarray]] = deque(maxlen=64)
        self._changes: deque[tuple[int, np.ndarray]] = deque(maxlen=500)

    def add(self, start: int, end: int, seen: np.ndarray, known: np.ndarray, focal: float) -> None:
        """Takes the angular velocity between two frames by the images, and by the IMU."""
        rates, changes, both = self._rates, self._changes, np.array((seen[:2], known[:2]))
        if rates and rates[-1][0] != start:
            rates.clear()
        rates.append((end, both))
        while len(rates) > 2 and end - rates[1][0] >= _SPAN:
            rates.popleft()
        changes.append((end, (both - rates[0][1]) * (focal * (end - start) / SECOND)))
        while not 0 <= end - changes[0][0] < _WINDOW:
            changes.popleft()
        if abs(changes[-1][1]).max() > _NOISE:
            by_axis = np.array([each for _, each in changes]).transpose(2, 1, 0)
            verdicts = [_agree(*each) for each in by_axis]
            self.agrees = False not in verdicts and (self.agrees or True in verdicts)


def _agree(seen: np.ndarray, known: np.ndarray) -> bool | None:
    """Whether the IMU's changes of rate about one axis are those in the images. None if that is not clear."""
    largest = float(abs(known).max())
    if largest < _NOISE / 2:
        missed = np.count_nonzero(abs(seen) > max(_NOISE, largest / _MISSED))
        return False if missed > 2 else None  # one bad frame makes two changes
    seen = seen.clip(-2 * largest, 2 * largest)  # more is the scene's own motion, such as waves
    shown, claimed = float(seen @ seen), float(known @ known)
    slope = float(seen @ known) / claimed
    spread = max(shown - slope**2 * claimed, _NOISE**2) / max(len(seen) - 1, 1)
    error = _ERRORS * (spread / claimed) ** 0.5
    if slope + error < _LEAST_SLOPE:
        return False
    clear = _LEAST_SLOPE + error < slope < 1 / _LEAST_SLOPE - error
    return True if clear and slope**2 * claimed > _EXPLAINED * shown else None
