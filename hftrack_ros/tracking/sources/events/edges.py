"""What a picture of events shows: the edges that fired them, and the outline of a thing that fires alone."""

import math

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.events.pictures import Grid, count_events
from hftrack_ros.events.types import Events
from hftrack_ros.tracking.motion import Motion

_QUIET = 0.04  # the share of the density of events in the box that is still quiet around it
_TAIL = 0.04  # the share of the events that is left outside each side of an outline


class EdgePicture:
    """The events on a square grid that moves with the target."""

    def __init__(self, events: Events, grid: Grid, cells: int, bounds: tuple[int, int]) -> None:
        self._grid, self._blur = grid, [max(0.8, 0.6 * events.pitch / cell) for cell in grid[2:4]]
        off, on = map(self._smoothed, count_events(events, grid, (cells, cells)))
        self._counts, self._signed = on + off, on - off
        middles = np.arange(cells) + 0.5
        x, y = grid.left + middles * grid.cell_width, grid.top + middles * grid.cell_height
        self._beyond = ((y < 0) | (y > bounds[1]))[:, None] | (x < 0) | (x > bounds[0])

    def planes(self, motion: Motion) -> np.ndarray:
        """Channels that say where the edges are, how they run, and which of their sides is the brighter.

        An event's sign is that of the gradient along the motion, so it counts as far as the heading is known.
        """
        counts, beyond = self._counts, self._beyond
        usual = float(counts.sum()) / max(beyond.size - int(beyond.sum()), 1) + 1e-5
        if beyond.any():  # the sensor's border must not look like an edge
            counts = counts + usual * self._smoothed(beyond.astype(np.float32))
        density = np.sqrt(counts + 0.1 * usual)
        gain = (cv2.blur(counts, (11, 11)) / usual + 0.3) ** -0.3  # busy parts are dimmed
        signed = self._signed / density * gain
        across, down = (cv2.Sobel(signed, -1, dx, 1 - dx, scale=0.25) for dx in (1, 0))
        slope = np.sqrt(across * across + down * down + 0.01 * usual)
        heading = 0.7 / math.sqrt(motion.vx**2 + motion.vy**2 + motion.velocity_variance + 1e-6)
        return cv2.merge(
            [
                (density - cv2.blur(density, (15, 15))) * gain,
                cv2.blur((across * across - down * down) / slope, (3, 3)),
                cv2.blur(2 * across * down / slope, (3, 3)),
                signed * float(motion.vx * heading),
                signed * float(motion.vy * heading),
            ]
        )

    def is_busy(self) -> bool:
        """Whether events are spread over much of the picture, as when the camera moves."""
        blocks = cv2.resize(self._counts, (8, 8), interpolation=cv2.INTER_AREA)
        return bool(blocks.mean() ** 2 > 0.4 * (blocks**2).mean())

    def middle(self, box_cells: int) -> np.ndarray:
        """Where in the middle box the edges are, in its widths and heights from its centre."""
        margin = (len(self._counts) - box_cells) // 2 - box_cells // 8
        dense = np.square(
            cv2.blur(self._counts, (5, 5))[margin:-margin, margin:-margin]
        )  # noise counts little
        places = (np.arange(len(dense)) - (len(dense) - 1) / 2) / box_cells
        return np.array([dense.sum(0) @ places, dense.sum(1) @ places]) / (dense.sum() + 1e-12)

    def outline(self, box_cells: int) -> Box | None:
        """The bounds of the events that hang together with those in the middle, if they end in the picture.

        They may end at the sensor's border only if the box in the middle is near it.
        """
        margin, smooth = (len(self._counts) - box_cells) // 2, cv2.GaussianBlur(self._counts, (0, 0), 2.2)
        inside, near = (np.s_[each:-each, each:-each] for each in (margin, margin - box_cells // 4))
        usual = np.vdot(smooth[inside], smooth[inside]) / (smooth[inside].sum() + 1e-9)
        fired = smooth > 0.2 * usual
        if self._beyond.all() or np.median(smooth[~self._beyond]) > _QUIET * usual:
            return None
        walls = not self._beyond[near].any()
        labels = cv2.connectedComponents((fired | (self._beyond & walls)).view(np.uint8))[1]
        mask = np.isin(labels, labels[inside]) & (labels > 0)
        if not mask.any() or mask[[0, -1]].any() or mask[:, [0, -1]].any():
            return None
        sums = (np.concatenate([[0], (self._counts * mask).sum(axis).cumsum()]) for axis in (0, 1))
        ends = [
            np.interp([_TAIL * each[-1], (1 - _TAIL) * each[-1]], each, range(len(each))) for each in sums
        ]
        (left, top), (right, bottom) = (np.transpose(ends) * self._grid[2:4] + self._grid[:2]).tolist()
        return Box(left, top, right - left, bottom - top)

    def _smoothed(self, plane: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(plane, (0, 0), self._blur[0], sigmaY=self._blur[1])
