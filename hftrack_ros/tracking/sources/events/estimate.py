"""What is known of one target at any moment."""

from dataclasses import dataclass

from hftrack_ros.core.boxes import Box
from hftrack_ros.tracking.motion import Motion
from hftrack_ros.tracking.target import State


@dataclass(frozen=True)
class Estimate:
    """One target between frames. The state is that of its last frame, or `uncertain` if that is too old."""

    id: int
    box: Box
    state: State
    confidence: float  # as in its last frame
    motion: Motion  # the filter of the box's centre, at the time that the estimate holds for
    measured: bool  # the latest events have corrected it; if not, it is a prediction

    @property
    def velocity(self) -> tuple[float, float]:
        """Of the box's centre, in pixels a second."""
        return self.motion.vx, self.motion.vy

    @property
    def deviation(self) -> float:
        """The standard deviation of the centre along each axis, in pixels."""
        return self.motion.position_variance**0.5
