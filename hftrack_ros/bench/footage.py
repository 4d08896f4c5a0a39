"""Generated input for timing: patches that circle over a background, and random events."""

import math
from typing import TYPE_CHECKING

import cv2
import numpy as np

from hftrack_ros.bench.harness import Lap, timed
from hftrack_ros.engines.export.scenes import leaves
from hftrack_ros.events.types import SECOND, Events

if TYPE_CHECKING:
    from hftrack_ros.evaluation.peers import Peer
    from hftrack_ros.tracking.tracker import Tracker

SIZES = {"346x260": (346, 260), "720p": (1280, 720), "1080p": (1920, 1080)}
PERIOD = SECOND // 30
LOOP = 10  # frames


class Footage:
    """A loop of frames. A target is a ninth of the image's height across; `empty` has none.

    Unless `rigid`, targets shimmer, so that the network cannot skip a frame.
    """

    def __init__(self, size: tuple[int, int] = SIZES["720p"], targets: int = 1, rigid: bool = False) -> None:
        random, (width, height) = np.random.default_rng(0), size
        self.size, side = size, height // 9
        self.empty = cv2.resize(leaves(random) // 3 + 70, size)
        patches = [
            cv2.resize(random.integers(0, 256, (4, 4, 3), np.uint8), (side, side)) for _ in range(targets)
        ]
        self.frames, self.boxes = [self.empty.copy() for _ in range(LOOP)], []
        for index, frame in enumerate(self.frames):
            angle = 2 * math.pi * index / LOOP
            for k, patch in enumerate(patches):
                x = round(width * ((k + 1) % 4 + 1) / 5 + side * (math.cos(angle) / 4 - 0.5))
                y = round(height * (k // 4 + 1) / 3 + side * (math.sin(angle) / 4 - 0.5))
                shimmer = cv2.resize(random.integers(0, 256, (8, 8), np.uint8), (side, side))[..., None]
                frame[y : y + side, x : x + side] = patch if rigid else 0.7 * patch + 0.3 * shimmer
                if not index:
                    self.boxes.append((x, y, side, side))

    @property
    def centre(self) -> tuple[float, float]:
        """A point that is on the first target in every frame."""
        x, y, side, _ = self.boxes[0]
        return x + side / 4, y + side / 2

    def events(self, rate: float, index: int = 0) -> Events:
        """One frame's window at this many events a second, spread evenly over the image."""
        random, count = np.random.default_rng(index), round(rate * PERIOD / SECOND)
        x, y, p = (random.integers(0, end, count) for end in (*self.size, 2))
        start = SECOND + index * PERIOD
        return Events(start + np.arange(count) * PERIOD // count, x, y, p, start, start + PERIOD)

    def lap(self, tracker: "Tracker | Peer", frames: int = LOOP, rate: float = 1e6) -> Lap:
        """The mean of some updates after a fresh start, so that work done only now and then counts too."""
        events = self.events(rate)

        def lap() -> float:
            tracker.init(self.frames[0], self.boxes[0], events)
            return (
                sum(timed(tracker.update, self.frames[(i + 1) % LOOP], events) for i in range(frames))
                / frames
            )

        return lap
