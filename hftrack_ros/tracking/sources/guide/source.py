"""The guide's memory of one target, and one look for it."""

import math
from typing import NamedTuple

import numpy as np

from hftrack_ros.core.boxes import Box, blend, overlap
from hftrack_ros.core.crops import guide_crop, square
from hftrack_ros.core.masks import Mask
from hftrack_ros.engines.guide.base import BOTTOM_RIGHT, MOST_POINTERS, TOP_LEFT, GuideEngine
from hftrack_ros.tracking.config import GuideConfig
from hftrack_ros.tracking.measurement import Measurement

_CERTAIN = 10.0  # a logit


class Look(NamedTuple):
    """What the guide is asked."""

    image: np.ndarray
    stamp: int
    box: Box  # where the track has the target, or where it is worth looking
    keeps_last: bool = False  # the track has accepted the last answer, so it may be remembered


def is_plausible(answer: Measurement, config: GuideConfig) -> bool:
    """Whether an answer is worth remembering."""
    return answer.quality >= config.kept_quality and answer.presence >= config.kept_presence


class GuideSource:
    """Only `look` touches the network or the memory, so it may run on another thread."""

    def __init__(self, engine: GuideEngine, first: Look, mask: Mask | None, config: GuideConfig) -> None:
        self._engine, self._config = engine, config
        self.prompt: tuple[Look, Mask | None] | None = first, mask  # until it has been looked at
        self.anchors: list[object] = []  # memories that stay: the first, and the newest correction
        self._recent: list[object] = []
        self._pointers: list[np.ndarray] = []
        self._last: tuple[object, np.ndarray, np.ndarray] | None = None  # features, logits and pointer
        self._side, self._shape = self._side_for(first.box), first.box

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
        presence, self._last = 0.5 + 0.5 * math.tanh(min(seen.presence, _CERTAIN) / 2), None
        readings = [
            (self._reading(look, Mask(logits, area), quality, presence), pointer)
            for logits, quality, pointer in zip(
                seen.logits, seen.qualities.tolist(), seen.pointers, strict=True
            )
            if seen.presence > 0
        ]
        if not readings:
            return Measurement(look.stamp, look.box, 0.0, presence)
        found, pointer = max(readings, key=lambda each: each[0].quality)
        if found.mask and found.presence >= config.kept_presence:
            self._shape = blend(self._shape, found.box, config.shape_rate)
            if is_plausible(found, config):
                self._last = features, found.mask.logits, pointer
        return found

    def _reading(self, look: Look, mask: Mask, quality: float, presence: float) -> Measurement:
        """A mask whose shape has changed at a stroke has leaked or shows only a part, so it counts less."""
        if (bounds := mask.bounds()) is None:
            return Measurement(look.stamp, look.box, 0.0, presence)
        first, drawn = self._drawn
        box = drawn.moved(first, bounds)  # with the margins that the user drew
        alike = max(overlap(box, Box.at(*box.centre, each.w, each.h)) for each in (self._shape, look.box))
        return Measurement(look.stamp, box, quality * min(alike / self._config.steady, 1.0), presence, mask)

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
        self._pointers, self._drawn, self.prompt = [seen.pointers[0]], (bounds, box), None
        return Measurement(look.stamp, box, 1.0, 1.0, mask)

    def _side_for(self, box: Box) -> float:
        return max(self._config.crop_factor * box.size, 1.6 * max(box.w, box.h), self._config.least_side)

    def _encode(self, look: Look) -> tuple[Box, object]:
        """The square around the box, kept mostly inside the image, and its features."""
        (height, width), size, side = look.image.shape[:2], self._engine.size, self._side
        inner = Box.at(width / 2, height / 2, max(width - side / 2, 0), max(height - side / 2, 0))
        region = square(*inner.nearest(*look.box.centre), side)
        return Box(*region, region.side), self._engine.encode(guide_crop(look.image, region, size))
