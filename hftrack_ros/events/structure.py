"""Whether events come from edges or from noise."""

import math

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.events.jit import jit
from hftrack_ros.events.pictures import Grid, draw_events
from hftrack_ros.events.types import Events

EDGES = 5.0  # the structure that noise does not reach
_CELLS = 40  # along the side of a square box, at the coarsest
_FAR = 5  # cells
_ON = 1.001  # a little over an OFF event's weight, so that a pixel with one of each still counts
_LARGEST_SWARM = 64 * 64  # pixels
_FEWEST, _DENSER = 8, 3.0  # pixels that make a swarm, and how many times as many as beside it
_UNSIGNED = 0.5  # what activity counts beside signs: uneven noise has some structure in it too


def shows_something(events: Events, box: Box, least: float = EDGES) -> bool:
    """Whether a box holds edges, or a swarm of events too small or too sparse to show any."""
    return structure(events, box) >= least or _is_swarm(events, box)


def _is_swarm(events: Events, box: Box) -> bool:
    """Whether far more pixels fire in a box than in most like boxes around it."""
    width, height = math.ceil(box.w), math.ceil(box.h)
    if width * height > _LARGEST_SWARM * events.pitch**2:
        return False
    fired = np.zeros((3 * height, 3 * width), np.float32)
    draw_events(events, Grid(math.floor(box.x) - width, math.floor(box.y) - height), fired, 1.0, 1.0)
    pixels = np.count_nonzero(fired.reshape(3, height, 3, width), axis=(1, 3)).ravel()
    # The swarm may reach into two of the others, and in a corner only three are on the sensor.
    return bool(pixels[4] >= _FEWEST + _DENSER * np.sort(np.delete(pixels, 4))[-3])


def structure(events: Events, box: Box) -> float:
    """By how many standard deviations neighbours in the box agree in sign more than cells further apart.

    Noise gives about 0, however dense or uneven. A pixel counts once, so hot ones add nothing, and
    flicker adds as much to the far pairs as to the near ones. The search ends once EDGES is reached.
    """
    signs = np.zeros((max(1, math.ceil(box.h)), max(1, math.ceil(box.w))), np.float32)
    draw_events(events, Grid(math.floor(box.x), math.floor(box.y)), signs, off=-1.0, on=_ON)
    signs = np.sign(signs)
    coarse, best = math.sqrt(signs.size) / _CELLS, 0.0
    # Sparse edges show in large cells, and fine texture in small ones.
    for cell in dict.fromkeys(max(math.ceil(events.pitch), round(coarse / parts)) for parts in (1, 3, 9)):
        rows, columns = signs.shape[0] // cell, signs.shape[1] // cell
        if best < EDGES and rows and columns:
            whole = signs[: rows * cell, : columns * cell]
            best = max(best, _standing_out(whole, cell))
            if best < EDGES:  # a rotor or a flashing light fires both signs in one place
                best = max(best, _UNSIGNED * _standing_out(abs(whole), cell))
    return best


def _standing_out(pixels: np.ndarray, cell: int) -> float:
    size = pixels.shape[1] // cell, pixels.shape[0] // cell
    cells = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA) * cell**2
    return _agreement(cv2.copyMakeBorder(cells - cells.mean(), _FAR, _FAR, _FAR, _FAR, cv2.BORDER_CONSTANT))


@jit
def _agreement(cells: np.ndarray) -> float:
    total, spread = 0.0, 1.0
    for row in range(_FAR, cells.shape[0] - _FAR):
        here, below, lower, lowest = cells[row], cells[row + 1], cells[row + 2], cells[row + _FAR]
        for i in range(_FAR, len(here) - _FAR):
            near = here[i + 1] + below[i - 1] + below[i] + below[i + 1]
            # In other directions than the near ones, or a thin line would agree with both.
            far = lower[i - _FAR] + lower[i + _FAR] + lowest[i - 2] + lowest[i + 2]
            term = here[i] * (near - far)
            total += term
            spread += term * term
    return total / math.sqrt(spread)
