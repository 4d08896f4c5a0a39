"""What the tracker asks of the guide's network."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

MOST_MEMORIES = 6  # recent ones that the network knows an age for
MOST_POINTERS = 15
BACKGROUND, FOREGROUND, TOP_LEFT, BOTTOM_RIGHT = range(4)  # what a prompt's point is


class Segments(NamedTuple):
    """The network's readings of a crop, in float32."""

    logits: np.ndarray  # (k, size / 4, size / 4), positive on the object
    qualities: np.ndarray  # (k,): each mask's expected overlap with the object
    pointers: np.ndarray  # (k, 256): each mask's summary of the object
    presence: float  # a logit: whether the object is in the crop at all


class GuideEngine(Protocol):
    """Holds no state of any target, and any thread may call it. Features and memories are in its own form."""

    size: int  # the side of a crop

    def encode(self, crop: np.ndarray) -> object:
        """The features of a BGR uint8 crop."""
        ...

    def prompt(self, features: object, points: np.ndarray, kinds: Sequence[int]) -> Segments:
        """Segments what (n, 2) points in the crop's pixels mark. One point gives three readings, more one."""
        ...

    def memorise(self, features: object, logits: np.ndarray, prompted: bool = False) -> object:
        """A memory of a crop and its mask, as logits of any square size. A prompted mask is made binary."""
        ...

    def recall(
        self,
        features: object,
        anchors: Sequence[object],
        recent: Sequence[object],
        pointers: Sequence[np.ndarray],
    ) -> Segments:
        """Three readings of the remembered object.

        `anchors` are memories that do not age, at least one. `recent` ones and `pointers` come newest first.
        A pointer's age is its place in that order, so an anchor's goes last.
        """
        ...
