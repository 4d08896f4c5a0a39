"""What a picture of events shows: the edges that fired them, and the outline of a thing that fires alone."""

import math

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.events.pictures import Grid, count_events
from hftrack_ros.events.types import Events
from hftrack_ros.tracking.motion import Motion

_TAIL = 0.04  # the share of the events that is left outside each side of an outline


def edge_planes(
    events: Events, grid: Grid, cells: int, motion: Motion, sensor: Box
) -> tuple[np.ndarray, np.ndarray]:
    """Channels that say where the edges are, how they run and which side is the brighter; and the counts.

    An event's sign is that of the gradient along the motion, so it counts as far as the heading is known.
    """
    across_blur, down_blur = (max(0.8, 0.6 * events.pitch / cell) for cell in grid[2:4])
    counts = count_events(events, grid, (cells, cells))
    off, on = (cv2.GaussianBlur(each, (0, 0), across_blur, sigmaY=down_blur) for each in counts)
    total, speed = on + off, math.sqrt(motion.vx**2 + motion.vy**2 + motion.velocity_variance + 1e-6)
    x, y = (first + (np.arange(cells) + 0.5) * cell for first, cell in zip(grid[:2], grid[2:4], strict=True))
    beyond = ((y < 0) | (y > sensor.h))[:, None] | (x < 0) | (x > sensor.w)
    usual = float(total.sum()) / max(cells**2 - int(beyond.sum()), 1) + 1e-5
    filled = total + np.float32(usual) * cv2.GaussianBlur(np.float32(beyond), (0, 0), across_blur, sigmaY=down_blur) if beyond.any() else total
    from hftrack_ros.tracking.sources.events.appearance import K
    density = np.sqrt(filled + 0.1 * usual)
    gain = (cv2.blur(filled, (11, 11)) / usual + 0.3) ** -0.3  # busy parts are dimmed
    signed = (on - off) / density * gain
    across, down = (cv2.Sobel(signed, -1, dx, 1 - dx, scale=0.25) for dx in (1, 0))
    weight = K["ew"] / np.sqrt(across * across + down * down + 0.01 * usual)
    planes = [
        (density - (cv2.blur(density, (K["hp"],) * 2) if K["hp"] else cv2.mean(density)[0])) * gain,
        cv2.blur((across * across - down * down) * weight, (3, 3)),
        cv2.blur(2 * across * down * weight, (3, 3)),
        signed * (K["pw"] * motion.vx / speed),
        signed * (K["pw"] * motion.vy / speed),
    ]
    return cv2.merge(planes), total if beyond.mean() < 0.5 else filled


def spread(counts: np.ndarray) -> float:
    """The share of a picture over which its events are spread."""
    blocks = cv2.resize(counts, (8, 8), interpolation=cv2.INTER_AREA)
    return float(blocks.mean() ** 2 / ((blocks**2).mean() + 1e-12))


def outline(counts: np.ndarray, grid: Grid, box_cells: int) -> Box | None:
    """The bounds of the events that hang together with those in the middle. None if they reach past the picture."""
    from hftrack_ros.tracking.sources.events.appearance import K
    margin = (len(counts) - box_cells) // 2
    inside = np.s_[margin:-margin, margin:-margin]
    smooth = cv2.GaussianBlur(counts, (0, 0), K["os"])
    usual = float(np.vdot(smooth[inside], smooth[inside])) / (float(smooth[inside].sum()) + 1e-9)
    count, labels = cv2.connectedComponents((smooth > K["ot"] * usual).view(np.uint8))
    chosen = np.zeros(count, bool)
    chosen[labels[inside]], chosen[0] = True, False
    mask = chosen[labels]
    if not mask.any() or mask[[0, -1]].any() or mask[:, [0, -1]].any():
        return None
    ends = []
    for axis in 0, 1:
        running = np.concatenate([[0], (counts * mask).sum(axis).cumsum()])
        ends.append(np.interp(running[-1] * np.array([_TAIL, 1 - _TAIL]), running, np.arange(len(running))))
    (left, right), (top, bottom) = (np.array(ends).T * grid[2:4] + grid[:2]).T.tolist()
    return Box(left, top, right - left, bottom - top)
