"""Draws events into the cells of a picture."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from hftrack_ros.events.jit import jit
from hftrack_ros.events.types import SECOND, Events

_STEP = 48.0  # grey levels for each event in a picture to look at
_FADING = 0.03 * SECOND
_BLOCK = 1024


class Grid(NamedTuple):
    """Where a picture's cells lie, in pixels. A grid with a stamp moves, and is here at that stamp."""

    left: float = 0.0
    top: float = 0.0
    cell_width: float = 1.0
    cell_height: float = 1.0
    stamp: int | None = None
    vx: float = 0.0  # pixels a second
    vy: float = 0.0


def draw_events(events: Events, grid: Grid, picture: np.ndarray, off: float = -1.0, on: float = 1.0) -> None:
    """Adds `off` or `on` to each event's cell of a float32 picture. Events outside it are left out.

    A picture of two planes takes OFF events in the first and ON events in the second. A moving grid
    compensates its own motion, and shares each event among the four nearest cells.
    """
    planes = picture if picture.ndim == 3 else picture[None]
    place = float(grid.left), float(grid.top), 1 / grid.cell_width, 1 / grid.cell_height
    motion = grid.stamp is not None, int(grid.stamp or 0), grid.vx / SECOND, grid.vy / SECOND
    _scatter(events.t, events.x, events.y, events.p, place, motion, (float(off), float(on)), planes)


def count_events(events: Events, grid: Grid, shape: tuple[int, int]) -> np.ndarray:
    """The number of OFF events and of ON events in each cell, as two planes of rows and columns."""
    counts = np.zeros((2, *shape), np.float32)
    draw_events(events, grid, counts, 1.0, 1.0)
    return counts


def select_events(events: Events, cell: Grid) -> Events:
    """The events in the first cell of a moving grid."""
    place = float(cell.left), float(cell.top), float(cell.cell_width), float(cell.cell_height)
    motion = int(cell.stamp or 0), cell.vx / SECOND, cell.vy / SECOND
    return events[_inside(events.t, events.x, events.y, place, motion)]


def event_picture(
    events: Events | None, size: tuple[int, int], before: np.ndarray | None = None
) -> np.ndarray:
    """A grey image to look at and click on: lighter where the light rose, and darker where it fell.

    A short window shows little, so the picture of the window before fades under it.
    """
    events = Events.empty() if events is None else events
    if before is None or before.shape != size[::-1] or events.start is None or events.end is None:
        picture = np.full(size[::-1], 128, np.float32)
    else:
        left = math.exp((events.start - events.end) / _FADING)
        picture = cv2.addWeighted(before, left, before, 0, 128 * (1 - left), dtype=cv2.CV_32F)
    draw_events(events, Grid(), picture, -_STEP, _STEP)
    return to_grey_levels(picture)


def to_grey_levels(picture: np.ndarray, gain: float = 1.0, offset: float = 0.0) -> np.ndarray:
    """A float picture, scaled and clipped to uint8."""
    return cv2.addWeighted(picture, gain, picture, 0, offset, dtype=cv2.CV_8U)


@jit
def _scatter(
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    place: tuple[float, float, float, float],
    motion: tuple[bool, int, float, float],
    steps: tuple[float, float],
    planes: np.ndarray,
) -> None:
    (left, top, across, down), (moving, stamp, vx, vy) = place, motion
    last_plane, rows, columns = len(planes) - 1, planes.shape[1], planes.shape[2]
    if moving:
        for i in range(len(t)):
            u = (x[i] + 0.5 + vx * (stamp - t[i]) - left) * across - 0.5
            v = (y[i] + 0.5 + vy * (stamp - t[i]) - top) * down - 0.5
            if 0 <= u < columns - 1 and 0 <= v < rows - 1:
                column, row, sign = int(u), int(v), int(p[i] > 0)
                right, below, plane, step = u - column, v - row, sign * last_plane, steps[sign]
                planes[plane, row, column] += step * (1 - right) * (1 - below)
                planes[plane, row, column + 1] += step * right * (1 - below)
                planes[plane, row + 1, column] += step * (1 - right) * below
                planes[plane, row + 1, column + 1] += step * right * below
        return
    first_x, first_y = math.ceil(left - 0.5), math.ceil(top - 0.5)
    width = np.uint32(math.ceil(left + columns / across - 0.5) - first_x)
    height = np.uint32(math.ceil(top + rows / down - 0.5) - first_y)
    inside, weights = np.empty(_BLOCK, np.uint32), np.array(steps, np.float32)
    for first in range(0, len(t), _BLOCK):
        # Whether an event is in the picture cannot be predicted, so a block is sifted without branches.
        found = np.uint32(0)
        for i in range(np.uint32(first), np.uint32(min(first + _BLOCK, len(t)))):
            inside[found] = i
            found += np.uint32((np.uint32(x[i] - first_x) < width) & (np.uint32(y[i] - first_y) < height))
        for i in inside[:found]:
            at_row = np.uint32(min(int((y[i] + 0.5 - top) * down), rows - 1))
            at_column = np.uint32(min(int((x[i] + 0.5 - left) * across), columns - 1))
            rose = np.uint32(p[i] > 0)
            planes[np.uint32(rose * last_plane), at_row, at_column] += weights[rose]


@jit
def _inside(
    t: np.ndarray, x: np.ndarray, y: np.ndarray, place: tuple[float, ...], motion: tuple[int, float, float]
) -> np.ndarray:
    (left, top, width, height), (stamp, vx, vy) = place, motion
    found, count = np.empty(len(t) + 1, np.int64), 0
    for i in range(len(t)):
        across, down = x[i] + 0.5 + vx * (stamp - t[i]) - left, y[i] + 0.5 + vy * (stamp - t[i]) - top
        found[count] = i
        count += (across >= 0) & (across < width) & (down >= 0) & (down < height)
    return found[:count]
