"""The guide's memory of one target, and one look for it."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.core.crops import square
from hftrack_ros.core.masks import Mask
from hftrack_ros.engines.guide.base import BOTTOM_RIGHT, MOST_POINTERS, TOP_LEFT, GuideEngine
from hftrack_ros.tracking.config import GuideConfig
from hftrack_ros.tracking.measurement import Measurement

_GREY = (104, 116, 124)  # what the network takes for no colour
_CERTAIN = 10.0  # a logit


class Look(NamedTuple):
    """What the guide is asked."""

    image: np.ndarray
    stamp: int
    box: Box  # where the track has the target, or where it is worth looking
    keeps_last: bool = False  # the track has accepted the last answer, so it may be remembered


class GuideSource:
    """Only `look` touches the network or the memory, so it may run on another thread."""

    def __init__(self, engine: GuideEngine, first: Look, mask: Mask | None, config: GuideConfig) -> None:
        self._engine, self._config = engine, config
        self.prompt: tuple[Look, Mask | None] | None = first, mask  # until it has been looked at
        self.anchors: list[object] = []  # memories that stay: the first, and the newest correction
        self._recent: list[object] = []
        self._pointers: list[np.ndarray] = []
        self._last: tuple[object, np.ndarray, np.ndarray] | None = None  # features, logits and pointer
        self._side = self._side_for(first.box)

    def look(self, look: Look) -> Measurement:
        """Where the target is. Without a mask the guide does not see it, and the box is the one asked."""
        config = self._config
        if self.prompt:
            return self._start(*self.prompt)
        if self._last and look.keeps_last:
            features, logits, pointer = self._last
            self._recent = [self._engine.memorise(features, logits), *self._recent][: config.memories]
            self._pointers = [pointer, *self._pointers[:-1][: MOST_POINTERS - 2], self._pointers[-1]]
        growth = self._side_for(look.box) / self._side
        self._side *= growth ** (0.6 if growth > 1 else 0.3)  # a target that is being hidden only seems small
        area, features = self._encode(look)
        seen = self._engine.recall(features, self.anchors, self._recent, self._pointers)
        presence, self._last = 0.5 + 0.5 * math.tanh(seen.presence / 2), None
        readings = []
        for index, quality in enumerate(seen.qualities.tolist() if seen.presence > 0 else []):
            if quality + config.track_weight >= seen.qualities.max():
                mask = Mask(seen.logits[index], area)
                if bounds := mask.bounds():
                    fit = overlap(self._as_drawn(bounds, look.stamp), look.box)
                    readings.append((quality + config.track_weight * fit, index, bounds, mask))
        if not readings:
            return Measurement(look.stamp, look.box, 0.0, presence)
        _, index, bounds, mask = max(readings)
        quality = float(seen.qualities[index])
        if quality >= config.good_quality and presence >= config.good_presence:
            self._last = features, mask.logits, seen.pointers[index]
        return Measurement(look.stamp, self._as_drawn(bounds, look.stamp), quality, presence, mask)

    def _start(self, look: Look, mask: Mask | None) -> Measurement:
        """Remembers the object in the user's box, or the box itself if no mask fits it."""
        box, size, (area, features) = look.box, self._engine.size, self._encode(look)
        x, y, w, h = box.moved(area, Box(0, 0, size, size))
        seen = self._engine.prompt(features, np.array([[x, y], [x + w, y + h]]), [TOP_LEFT, BOTTOM_RIGHT])
        mask = mask or Mask(seen.logits[0], area)
        if (bounds := mask.bounds()) is None or overlap(bounds, box) < self._config.agreement:
            mask, bounds = Mask(np.full((32, 32), _CERTAIN, np.float32), box), box
        inside = mask.moved(area, Box(0, 0, size, size)).pixels(0, 0, size, size)
        logits = np.where(inside, _CERTAIN, -_CERTAIN).astype(np.float32)
        self.anchors = [*self.anchors[:1], self._engine.memorise(features, logits, prompted=True)]
        self._pointers, self._drawn, self._since, self.prompt = (
            [seen.pointers[0]],
            (bounds, box),
            look.stamp,
            None,
        )
        return Measurement(look.stamp, box, 1.0, 1.0, mask)

    def _as_drawn(self, bounds: Box, stamp: int) -> Box:
        """A mask's bounds, with the margins that the user's box had around the first mask."""
        first, drawn = self._drawn
        return drawn.moved(first, bounds)

    def _side_for(self, box: Box) -> float:
        return max(self._config.crop_factor * box.size, 1.6 * max(box.w, box.h), self._config.least_side)

    def _encode(self, look: Look) -> tuple[Box, object]:
        """The square around the box, kept mostly inside the image, and its features."""
        (height, width), size, side = look.image.shape[:2], self._engine.size, self._side
        inner = Box.at(width / 2, height / 2, max(width - side / 2, 0), max(height - side / 2, 0))
        left, top, whole = square(*inner.nearest(*look.box.centre), side)
        part = look.image[max(top, 0) : top + whole, max(left, 0) : left + whole]
        scale, corner = size / whole, (max(-left, 0), max(-top, 0))
        step = scale
        while step < 0.5 and min(part.shape[:2]) > 1:
            part, step = cv2.pyrDown(part), 2 * step
        part = cv2.cvtColor(part, cv2.COLOR_GRAY2BGR) if part.shape[2:] != (3,) else part
        matrix = np.array(
            [[step, 0, (corner[0] + 0.5) * scale - 0.5], [0, step, (corner[1] + 0.5) * scale - 0.5]]
        )
        method = cv2.INTER_CUBIC if step > 1.3 else cv2.INTER_LINEAR
        pixels = cv2.warpAffine(part, matrix, (size, size), flags=method, borderValue=_GREY)
        return Box(left, top, whole, whole), self._engine.encode(pixels)
