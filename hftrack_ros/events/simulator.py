"""Simulated events from video frames.

Each pixel keeps a reference log intensity, and fires whenever the light has moved one contrast threshold
away from it. Between two frames the log intensity moves linearly, which gives each event its time.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.brightness import LOG_BRIGHTNESS
from hftrack_ros.events.jit import jit
from hftrack_ros.events.types import Events

_TICK = 1000  # ns; event cameras count microseconds


@dataclass(frozen=True)
class Sensor:
    """The simulated camera."""

    threshold: float = 0.2  # the step in log intensity that fires an event
    mismatch: float = 0.15  # the threshold's relative spread over pixels and polarities
    noise_hz: float = 0.3  # background events a second in each pixel
    hot_share: float = 2e-5  # the share of pixels that fire whatever they see
    hot_hz: float = 200.0

    def __post_init__(self) -> None:
        limits = {
            "threshold": (0.05, 2),
            "mismatch": (0, 0.5),
            "noise_hz": (0, 100),
            "hot_share": (0, 0.01),
            "hot_hz": (0, 10_000),
        }
        for name, (low, high) in limits.items():
            if not low <= getattr(self, name) <= high:
                raise HftrackError(f"simulator: {name} is {getattr(self, name)}, outside {low} to {high}")


class Simulator:
    """Feed it frames in order. One seed gives one sensor and one stream of events.

    With `substeps` above 1, optical flow makes frames in between, so that a fast edge sweeps over the
    pixels on its way and does not merely fade out here and in there.
    """

    def __init__(self, sensor: Sensor | None = None, seed: int = 0, substeps: int = 1) -> None:
        self._sensor = sensor or Sensor()
        self._random = np.random.default_rng(seed)
        self._substeps = substeps
        self._grey = np.empty((0, 0), np.uint8)
        self._stamp = 0

    def step(self, image: np.ndarray, stamp: int) -> Events:
        """The events from the last frame up to this uint8 grey or BGR one, stamped in nanoseconds.

        The first frame gives none. They are not in time order; `in_time_order` sorts them.
        """
        if image.shape[:2] != self._grey.shape or stamp <= self._stamp:
            self.restart(image, stamp)
            return replace(Events.empty(), start=stamp, end=stamp)
        start, span = self._stamp, stamp - self._stamp
        frames = [*_between(self._grey, grey := _to_grey(image), self._substeps), grey]
        ends = [start + span * step // len(frames) // _TICK * _TICK for step in range(1, len(frames))]
        parts = list(map(self._advance, frames, [*ends, stamp]))
        return replace(parts[0] if len(parts) == 1 else Events.join(parts), start=start, end=stamp)

    def restart(self, image: np.ndarray, stamp: int) -> None:
        """Take this frame as every pixel's reference. `step` does so if size changes or time goes back."""
        grey = _to_grey(image)
        if grey.shape != self._grey.shape:
            spread = self._random.standard_normal((2, grey.size), np.float32).clip(-3, 3)
            self._off, self._on = self._sensor.threshold * np.exp(self._sensor.mismatch * spread)
            self._hot = self._random.integers(grey.size, size=round(self._sensor.hot_share * grey.size))
            self._steps = np.empty(grey.size, np.int16)
        self._grey, self._stamp = grey, stamp
        self._level = cv2.LUT(grey, LOG_BRIGHTNESS).ravel()
        self._reference = self._level.copy()

    def _advance(self, grey: np.ndarray, stamp: int) -> Events:
        level, width = cv2.LUT(grey, LOG_BRIGHTNESS).ravel(), grey.shape[1]
        ticks = max(1, (stamp - self._stamp) // _TICK)
        count = _count(level, self._reference, self._on, self._off, self._steps)
        noisy, polarity = self._noise(ticks * _TICK / 1e9)
        out = Events.empty(count + len(noisy))
        pixels = (self._level, level, self._reference, self._on, self._off, self._steps)
        _fire(*pixels, width, self._stamp, ticks, out.t, out.x, out.y, out.p)
        out.t[count:] = self._stamp + self._random.integers(ticks, size=len(noisy)) * _TICK
        out.y[count:], out.x[count:] = np.divmod(noisy, width)
        out.p[count:] = polarity
        self._grey, self._level, self._stamp = grey, level, stamp
        return out

    def _noise(self, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """The pixels and polarities of background events and hot pixels."""
        random, size = self._random, self._grey.size
        seconds = min(seconds, 1.0)  # a long gap between stamps must not fill the memory
        background = random.integers(size, size=random.poisson(self._sensor.noise_hz * size * seconds))
        hot = np.repeat(self._hot, random.poisson(self._sensor.hot_hz * seconds, len(self._hot)))
        polarity = np.concatenate([random.integers(2, size=len(background)), hot % 2])
        return np.concatenate([background, hot]), polarity


def _to_grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if image.ndim == 3 else image.copy()


def _between(before: np.ndarray, after: np.ndarray, steps: int) -> Iterator[np.ndarray]:
    """The `steps - 1` frames between two, each blended from both along the optical flow."""
    if steps < 2 or min(before.shape) < 32:  # the flow needs room for its patches
        return
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(before, after, None)  # type: ignore[call-overload]
    grid = np.indices(before.shape, np.float32)[::-1].transpose(1, 2, 0).copy()
    for step in range(1, steps):
        share = step / steps
        early, late = (
            cv2.remap(frame, grid + shift * flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
            for frame, shift in ((before, -share), (after, 1 - share))
        )
        yield cv2.addWeighted(early, 1 - share, late, share, 0)


@jit
def _count(
    level: np.ndarray, reference: np.ndarray, on: np.ndarray, off: np.ndarray, steps: np.ndarray
) -> int:
    """Write each pixel's signed number of threshold crossings, and return the number of events."""
    total = 0
    for i in range(len(level)):
        change, up, down = level[i] - reference[i], on[i], off[i]
        crossed = np.int32(change / (up if change > 0 else down))
        steps[i] = crossed
        total += int(abs(crossed))
    return total


@jit
def _fire(
    before: np.ndarray,
    after: np.ndarray,
    reference: np.ndarray,
    on: np.ndarray,
    off: np.ndarray,
    steps: np.ndarray,
    width: int,
    start: int,
    ticks: int,
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
) -> None:
    """Write the counted events, and move each reference to the last level crossed."""
    n = 0
    columns = np.empty(width + 1, np.uint32)
    for row in range(len(steps) // width):
        # Listing the row's active pixels without a branch spares a misprediction on every other pixel.
        first, active = row * width, 0
        for column in range(width):
            columns[active] = column
            active += steps[np.uint64(first + column)] != 0
        for k in range(active):
            i = np.uint64(first + columns[k])
            rising, up, down = steps[i] > 0, on[i], off[i]
            step = up if rising else -down
            pace = ticks / max(abs(after[i] - before[i]), 1e-6)
            level = reference[i]
            for _ in range(abs(steps[i])):
                level += step
                tick = min(int(abs(level - before[i]) * pace), ticks - 1)
                at = np.uint64(n)
                t[at], x[at], y[at], p[at] = start + tick * _TICK, columns[k], row, rising
                n += 1
            reference[i] = level
