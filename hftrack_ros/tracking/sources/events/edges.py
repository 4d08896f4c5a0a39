"""What a picture of events shows: the edges that fired them, and the outline of a thing that fires alone."""

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box

_TAIL = 0.04  # the share of the events that is left outside each side of an outline


def edge_planes(off: np.ndarray, on: np.ndarray, heading: tuple[float, float]) -> np.ndarray:
    """Channels that say where the edges are, how they run, and which of their sides is the brighter.

    An event's sign is that of the gradient along the motion, so it counts as far as the heading is known.
    """
    total = on + off
    floor = 0.1 * cv2.mean(total)[0] + 1e-6
    density = np.sqrt(total + floor)
    gain = (cv2.blur(total, (11, 11)) / (10 * floor) + 0.3) ** -0.3  # busy parts are dimmed
    signed = (on - off) / density * gain
    across, down = (cv2.Sobel(signed, -1, dx, 1 - dx, scale=0.25) for dx in (1, 0))
    weight = 1 / np.sqrt(across * across + down * down + 0.1 * floor)
    planes = [
        (density - cv2.mean(density)[0]) * gain,
        cv2.blur((across * across - down * down) * weight, (3, 3)),
        cv2.blur(2 * across * down * weight, (3, 3)),
        signed * (0.7 * heading[0]),
        signed * (0.7 * heading[1]),
    ]
    return cv2.merge(planes)


def outline(counts: np.ndarray, box: Box) -> Box | None:
    """The bounds of the events that hang together with those in a box. None if they reach past the picture."""
    inside = np.s_[round(box.y) : round(box.y + box.h), round(box.x) : round(box.x + box.w)]
    smooth = cv2.GaussianBlur(counts, (0, 0), 1.5)
    usual = float(np.vdot(smooth[inside], smooth[inside])) / (float(smooth[inside].sum()) + 1e-9)
    count, labels = cv2.connectedComponents((smooth > 0.2 * usual).view(np.uint8))
    chosen = np.zeros(count, bool)
    chosen[labels[inside]], chosen[0] = True, False
    mask = chosen[labels]
    if not mask.any() or mask[[0, -1]].any() or mask[:, [0, -1]].any():
        return None
    ends = []
    for axis in 0, 1:
        running = np.concatenate([[0], (counts * mask).sum(axis).cumsum()])
        ends.append(np.interp(running[-1] * np.array([_TAIL, 1 - _TAIL]), running, np.arange(len(running))))
    (left, right), (top, bottom) = np.array(ends).tolist()
    return Box(left, top, right - left, bottom - top)
