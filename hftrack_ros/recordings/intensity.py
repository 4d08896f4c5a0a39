"""16-bit frames as 8-bit ones."""

from collections import deque
from statistics import median_low

import cv2
import numpy as np

_SAMPLES = 4096  # pixels of a frame that are looked at, at least
_OUTLIERS = 0.005  # the share of those that is ignored at each end
_RECENT = 5  # frames, of which most must agree before the range moves
_MEMORY = 150  # frames for which a level stays in the range after it was last seen
_RATE = 0.1  # the share of the remaining distance that the range moves in a frame
_MARGIN = 0.05  # of a stretched range, on each side


class IntensityRange:
    """Scales one camera's frames, in order.

    A 16-bit image does not say which levels its camera uses: the lowest 10 bits, the highest 12 or, in a
    radiometric thermal camera, a thousand levels on a large offset. Unless `bits` says so, the range follows
    the frames. It ignores stray pixels and stray frames, and holds still while the scene only darkens.
    """

    def __init__(self, bits: int = 0) -> None:
        self._bits, self._top_aligned = bits, False
        self._range: np.ndarray | None = None  # the levels of black and of white
        self._recent: deque[tuple[int, int, bool]] = deque(maxlen=_RECENT)
        self._seen: deque[tuple[int, int]] = deque(maxlen=_MEMORY)

    def to_8_bits(self, pixels: np.ndarray) -> np.ndarray:
        """The next frame, grey or colour, as uint8. One that has 8 bits already is returned as it is."""
        if pixels.itemsize == 1:
            return pixels
        pixels = np.ascontiguousarray(pixels, np.uint16)
        black, white = (0, 2**self._bits) if self._bits else map(round, self._follow(pixels))
        if black:
            pixels = cv2.subtract(pixels, (black,) * 4)  # type: ignore[call-overload]
        # Round down, so that whole bits are only shifted out.
        return cv2.convertScaleAbs(pixels, alpha=256 / (white - black), beta=-0.499)

    def _follow(self, pixels: np.ndarray) -> np.ndarray:
        step = int((pixels.shape[0] * pixels.shape[1] / _SAMPLES) ** 0.5) | 1  # odd, for a Bayer mosaic
        sample = np.sort(pixels[::step, ::step], axis=None)
        ignored = int(len(sample) * _OUTLIERS + 0.5)
        sample = sample[ignored : len(sample) - ignored]
        low, high = int(sample[0]), int(sample[-1])
        if low == high and low in (0, 2**16 - 1):  # A blank frame does not show the range.
            return np.array([0, 2**16]) if self._range is None else self._range
        # Cameras that fill the top of the word, as a DAVIS does, leave its lowest bits zero.
        telling = low < high >= 2**10
        top_aligned = not np.bitwise_or.reduce(sample) & 0xF if telling else self._top_aligned
        self._recent.extend([(low, high, top_aligned)] * (1 if self._recent else _RECENT))
        low, high, self._top_aligned = map(median_low, zip(*self._recent, strict=True))
        if self._range is not None and not self._range[0] <= (low + high) / 2 <= self._range[1]:
            self._range = None  # The range jumps, as after a thermal camera's recalibration.
            self._seen.clear()
        self._seen.append((low, high))
        lows, highs = zip(*self._seen, strict=True)
        wanted = self._range_for(min(lows), max(highs))
        self._range = wanted if self._range is None else self._range + _RATE * (wanted - self._range)
        return self._range

    def _range_for(self, low: int, high: int) -> np.ndarray:
        """All of 10, 12, 14 or 16 bits if the levels look like a camera of that depth; else the levels."""
        bits = 16 if self._top_aligned else max(10, high.bit_length() + high.bit_length() % 2)
        dark = (bits == 10 or self._top_aligned) and low <= max(high / 2, 2**bits / 8)
        if dark or high - low >= 2**bits / 3:
            return np.array([0, 2**bits])
        width = max((high - low) * (1 + 2 * _MARGIN), 256)  # any narrower would only magnify noise
        black = max((low + high - width) / 2, 0)
        return np.array([black, black + width])
