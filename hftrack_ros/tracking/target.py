"""What the tracker says about one target in one frame."""

from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.crops import Region
from hftrack_ros.core.masks import Mask
from hftrack_ros.tracking.cues import Cues
from hftrack_ros.tracking.motion import Motion


class State(str, Enum):
    """How far a box can be trusted. Each member equals its own text."""

    TRACKING = "tracking"
    UNCERTAIN = "uncertain"
    LOST = "lost"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class Target:
    """One target in one frame. A lost target's box is the best guess."""

    id: int
    box: Box
    score: float
    state: State
    # The square that was searched and its n x n scores; None in a target's first frame.
    region: Region | None = field(default=None, compare=False, repr=False)
    score_map: np.ndarray | None = field(default=None, compare=False, repr=False)
    # The filter of the box's centre in the image, at the frame's stamp.
    motion: Motion | None = field(default=None, compare=False, repr=False)
    # The probability that the box is on the target that was first given.
    confidence: float = field(default=1.0, compare=False)
    # What the confidence was worked out from; None where the target was not seen.
    cues: Cues | None = field(default=None, compare=False, repr=False)
    # Whether the box was left in place because nothing could be seen: no light, and no motion.
    held: bool = field(default=False, compare=False, repr=False)
    # The guide's newest mask, moved with the box. None without the guide, and while the target is not seen.
    mask: Mask | None = field(default=None, compare=False, repr=False)
    # Whether the box has come to another place without being seen to move there.
    leapt: bool = field(default=False, compare=False, repr=False)

    @property
    def velocity(self) -> tuple[float, float]:
        """Of the box's centre in the image, in pixels a second. It is zero at first and while lost."""
        return (self.motion.vx, self.motion.vy) if self.motion and self.state != State.LOST else (0.0, 0.0)
