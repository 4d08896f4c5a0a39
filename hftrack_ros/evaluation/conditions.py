"""The repeatable suite of bad conditions. Each is seeded by the video's name alone."""

import itertools
import os
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.labels import Truth
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.events.types import SECOND

CLEAN_FRAMES = 5  # a degradation starts after this many
FIRST_GAP = 25  # frames
LONG_ABSENCE = 20  # seconds


def seed_of(sequence: Sequence) -> int:
    return zlib.crc32(os.fsencode(sequence.name))


class Others(NamedTuple):
    """Different videos, to cut in."""

    unlike: Sequence
    like: Sequence


class Condition:
    """Clean footage, and the base of the others. One object serves one pass over one video."""

    shows_frames = True

    def __init__(self, sequence: Sequence, others: Others) -> None:
        self.truth: Truth = sequence.truth
        self.sources = np.arange(len(sequence))  # the frame of the sequence that each frame is made of
        self.start = sequence.start
        self.random = np.random.default_rng(seed_of(sequence))

    def apply(self, index: int, image: np.ndarray) -> np.ndarray:
        """The frame that the tracker gets. The one given is left alone."""
        return image

    def hides(self, index: int) -> bool:
        """Whether this frame shows another scene than the recorded one, so that it needs other events."""
        return False


class Degraded(Condition):
    """Bad frames of an unchanged scene: the event camera still sees it."""

    def apply(self, index: int, image: np.ndarray) -> np.ndarray:
        return image if index < self.start + CLEAN_FRAMES else self.degrade(image)

    def degrade(self, image: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Dark(Degraded):
    """3% of the light, under read noise of 4 grey levels."""

    _noise = np.empty(0, np.uint8)
    _SLACK = 2**16

    def degrade(self, image: np.ndarray) -> np.ndarray:
        if len(self._noise) != image.size + self._SLACK:  # drawn once; each frame takes a new stretch of it
            drawn = self.random.standard_normal(image.size + self._SLACK, np.float32)
            self._noise = (128.5 + 4 * drawn).astype(np.uint8)
        noise = self._noise[self.random.integers(self._SLACK) :][: image.size].reshape(image.shape)
        return cv2.addWeighted(image, 0.03, noise, 1, -128)


class Bright(Degraded):
    """Six times the light: everything above grey level 42 turns white."""

    def degrade(self, image: np.ndarray) -> np.ndarray:
        return cv2.convertScaleAbs(image, alpha=6)


class Blur(Degraded):
    """A streak as long as the target first was, across or down."""

    def __init__(self, sequence: Sequence, others: Others) -> None:
        super().__init__(sequence, others)
        length = max(15, int(np.sqrt(self.truth.rows[self.start, 2:].prod()))) | 1
        self._kernel = (length, 1) if self.random.random() < 0.5 else (1, length)

    def degrade(self, image: np.ndarray) -> np.ndarray:
        return cv2.blur(image, self._kernel)


class Blackout(Degraded):
    """No light at all."""

    def degrade(self, image: np.ndarray) -> np.ndarray:
        return np.zeros(image.shape, np.uint8)


class EventsAlone(Condition):
    """No frames at all, from the start."""

    shows_frames = False


class Gaps(Condition):
    """The target is out of sight for 10 to 30 frames, after 25 frames and then every 100."""

    def __init__(self, sequence: Sequence, others: Others) -> None:
        super().__init__(sequence, others)
        self._gap_at: dict[int, range] = {}
        for first in range(self.start + FIRST_GAP, len(self.truth), 100):
            gap = range(first, first + int(self.random.integers(10, 31)))
            around = self.truth.present[first - 1 : gap.stop + 15]
            if len(around) == len(gap) + 16 and around.all():
                self._gap_at.update(dict.fromkeys(gap, gap))
        hidden = self.truth.hidden.copy()
        hidden[list(self._gap_at)] = True
        self.truth = replace(self.truth, hidden=hidden)

    def hides(self, index: int) -> bool:
        return index in self._gap_at

    def apply(self, index: int, image: np.ndarray) -> np.ndarray:
        return self.hide(index, image, self._gap_at[index]) if self.hides(index) else image

    def hide(self, index: int, image: np.ndarray, gap: range) -> np.ndarray:
        raise NotImplementedError

    def path(self, image: np.ndarray, gap: range) -> tuple[slice, slice]:
        """The rows and columns that the target touches during a gap, with a margin."""
        corner, size = self.truth.rows[gap, :2], self.truth.rows[gap, 2:]
        left, top = (corner - 0.2 * size).min(axis=0).clip(0, image.shape[1::-1]).astype(int)
        right, bottom = (corner + 1.2 * size + 1).max(axis=0).clip(0, image.shape[1::-1]).astype(int)
        return slice(top, bottom), slice(left, right)

    def elsewhere(self, image: np.ndarray, gap: range) -> np.ndarray:
        """The largest part of the frame beside the target's path, mirrored out to a whole frame."""
        rows, columns = self.path(image, gap)
        parts = image[: rows.start], image[rows.stop :], image[:, : columns.start], image[:, columns.stop :]
        part = max(parts, key=np.size)
        if not part.size:
            return np.full_like(image, 128)
        below, beside = image.shape[0] - part.shape[0], image.shape[1] - part.shape[1]
        return cv2.copyMakeBorder(part, 0, below, 0, beside, cv2.BORDER_REFLECT)


def _endless(sequence: Sequence, other: Sequence, condition: str) -> Iterator[np.ndarray]:
    if other.video == sequence.video:
        raise HftrackError(f"the {condition} condition needs two videos or more; lookaway works with one")
    return (each.image for _ in itertools.count() for each in other.footage.stream(events=False))


class CutAway(Gaps):
    """Another video is cut in."""

    def __init__(self, sequence: Sequence, others: Others) -> None:
        super().__init__(sequence, others)
        self._frames = _endless(sequence, others.unlike, "cutaway")

    def hide(self, index: int, image: np.ndarray, gap: range) -> np.ndarray:
        return cv2.resize(next(self._frames), image.shape[1::-1])


class LookAway(Gaps):
    """The camera looks at another part of the same scene, with its look-alikes."""

    def hide(self, index: int, image: np.ndarray, gap: range) -> np.ndarray:
        return self.elsewhere(image, gap)


class Occlusion(Gaps):
    """A still wall, textured with another part of the scene, covers the target's path."""

    def hide(self, index: int, image: np.ndarray, gap: range) -> np.ndarray:
        path = self.path(image, gap)
        if index == gap.start:
            self._wall = self.elsewhere(image, gap)[path]
        covered = image.copy()
        covered[path] = self._wall
        return covered


class LongAbsence(Condition):
    """After 25 frames, 20 s of a like video. Then two seconds of the target, which has moved on by one.

    A sequence that is too short for that ends with the absence.
    """

    def __init__(self, sequence: Sequence, others: Others) -> None:
        super().__init__(sequence, others)
        self._frames = _endless(sequence, others.like, "long")
        second, present = max(round(SECOND / sequence.period), 1), self.truth.present
        leaves = min(self.start + FIRST_GAP, len(present))
        returns = (
            at for at in range(leaves + second, len(present)) if present[at : at + second].sum() == second
        )
        back = next(returns, len(present))
        self._gap = range(leaves, leaves + round(LONG_ABSENCE * SECOND / sequence.period))
        away = np.full(len(self._gap), leaves - 1)
        self.sources = np.concatenate([self.sources[:leaves], away, self.sources[back : back + 2 * second]])
        self.truth = self.truth[self.sources]
        self.truth.hidden[self._gap] = True
        if self.truth.unlabelled is not None:
            self.truth.unlabelled[self._gap] = False

    def hides(self, index: int) -> bool:
        return index in self._gap

    def apply(self, index: int, image: np.ndarray) -> np.ndarray:
        if not self.hides(index):
            return image
        shown = cv2.resize(next(self._frames), image.shape[1::-1])
        if index == self._gap[-1]:
            self._frames = iter(())  # closes the other video
        return shown


CONDITIONS: dict[str, type[Condition]] = {
    "clean": Condition,
    "dark": Dark,
    "bright": Bright,
    "blur": Blur,
    "blackout": Blackout,
    "events": EventsAlone,
    "cutaway": CutAway,
    "lookaway": LookAway,
    "occlusion": Occlusion,
    "long": LongAbsence,
}
GROUPS = {
    "degraded": ("dark", "bright", "blur", "blackout"),
    "absences": ("cutaway", "lookaway", "occlusion"),
    "all": tuple(name for name, each in CONDITIONS.items() if each.shows_frames),
}


def expand_conditions(names: list[str]) -> list[str]:
    """Distinct conditions from their names or their groups' names, which commas may join."""
    asked = [part.strip() for name in names for part in name.split(",")]
    for name in asked:
        if name not in CONDITIONS and name not in GROUPS:
            raise HftrackError(f"unknown condition {name!r}; choose from {', '.join(CONDITIONS | GROUPS)}")
    return list(dict.fromkeys(member for name in asked for member in GROUPS.get(name, (name,))))
