"""Draw what the tracker saw and said over a frame."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from hftrack_ros.events.types import Events
from hftrack_ros.outputs.masks import outline
from hftrack_ros.pipeline.picking import Detection
from hftrack_ros.tracking.target import State, Target

Colour = tuple[int, int, int]  # BGR

STATE_COLOURS: dict[State, Colour] = {
    State.TRACKING: (80, 230, 60),
    State.UNCERTAIN: (0, 200, 255),
    State.LOST: (70, 70, 255),
}
_EVENT_COLOURS = np.array([(255, 130, 30), (60, 60, 255)], np.uint16)  # OFF blue, ON red
OUTLINE: Colour = (255, 0, 255)
_TRAIL: Colour = (255, 255, 0)
DETECTION: Colour = (255, 200, 120)
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_EVENTS_PER_PIXEL = 0.08  # more than this would hide the frame
_MAX_EVENTS = 60_000  # bounds the time on a large frame
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_overlay(
    image: np.ndarray,
    targets: Iterable[Target],
    events: Events | None = None,
    status: str = "",
    score_maps: bool = True,
    between: Iterable[Sequence[float]] = (),
    detections: Iterable[Detection] = (),
    corner: Sequence[float] = (),
) -> np.ndarray:
    """A BGR copy of a grey or BGR frame, of the same size, with everything drawn on it.

    Boxes are coloured by state and labelled with id, state and confidence, and masks are outlined in white.
    Each target's score map stands along the top edge, and `status` (see `status_line`) along the bottom.
    Events are in image pixels. The boxes `between` this frame and the one before leave a trail of their
    centres. `detections` get thin blue boxes, and the first `corner` of a box gets lines through it.
    """
    canvas, unit = _canvas(image)
    if events is not None and len(events):
        _draw_events(canvas, events)
    targets = list(targets)
    for slot, target in enumerate(targets if score_maps else ()):
        _draw_score_map(canvas, target, slot, unit)
    for x, y, w, h in between:
        cv2.circle(canvas, _pixel(x + w / 2, y + h / 2), round(1.5 * unit), _TRAIL, cv2.FILLED)
    for each in detections:
        _draw_box(canvas, each.box, each.name, DETECTION, 1, 0.8 * unit)
    for target in targets:
        _draw_target(canvas, target, unit)
    if len(corner):
        cv2.drawMarker(canvas, _pixel(*corner), OUTLINE, cv2.MARKER_CROSS, 2 * max(canvas.shape))
    if status:
        _draw_label(canvas, status, (0, len(canvas)), unit, (30, 30, 30), _WHITE)
    return canvas


def draw_outlines(image: np.ndarray, boxes: Iterable[Sequence[float]]) -> np.ndarray:
    """A BGR copy with a thin line on the outermost pixels of each box."""
    canvas, _ = _canvas(image)
    for x, y, w, h in boxes:
        cv2.rectangle(canvas, _pixel(x, y), _pixel(x + w - 1, y + h - 1), OUTLINE)
    return canvas


def _canvas(image: np.ndarray) -> tuple[np.ndarray, float]:
    """A BGR copy, and the scale of lines and text on it."""
    grey = image.ndim == 2 or image.shape[2] == 1
    canvas = cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if grey else image.copy()
    return canvas, max(0.75, max(canvas.shape[:2]) / 720)


def _pixel(x: float, y: float) -> tuple[int, int]:
    column, row = np.nan_to_num([x, y], nan=-(2**15)).clip(-(2**15), 2**15)
    return round(column), round(row)


def status_line(rate: float | None = None, latency: float | None = None, note: str = "") -> str:
    """Frames a second, a latency given in seconds and a note. Whatever is unknown is left out."""
    parts = (
        f"{rate:.1f} Hz" if rate is not None else "",
        f"latency {latency * 1000:.1f} ms" if latency is not None else "",
        note,
    )
    return " | ".join(filter(None, parts))


def _draw_events(canvas: np.ndarray, events: Events) -> None:
    """Tint each event's pixel. Of too many, the newest are kept: they should lie on this frame's edges."""
    height, width = canvas.shape[:2]
    limit = min(int(_EVENTS_PER_PIXEL * height * width) + 1, _MAX_EVENTS)
    x, y, p = events.x, events.y, events.p
    if len(events) > limit:
        sample = np.sort(events.t[:: len(events) // 1024 + 1])
        newest = np.flatnonzero(events.t >= sample[len(sample) * (len(events) - limit) // len(events)])
        newest = newest[:: len(newest) // (2 * limit) + 1]  # many events may share one time
        x, y, p = x[newest], y[newest], p[newest]
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    at = y[inside].astype(np.intp) * width + x[inside]
    pixels = canvas.reshape(-1, 3)
    tinted = (pixels.take(at, axis=0) + 3 * _EVENT_COLOURS.take(p[inside], axis=0, mode="clip")) >> 2
    pixels.view("V3")[at] = tinted.astype(np.uint8).view("V3")  # one item a pixel scatters faster


def _draw_score_map(canvas: np.ndarray, target: Target, slot: int, unit: float) -> None:
    side, gap = round(72 * unit), round(4 * unit)
    right = canvas.shape[1] - gap - slot * (side + gap)
    if target.score_map is None or right < side or canvas.shape[0] < 2 * side:
        return
    levels = (np.nan_to_num(target.score_map).clip(0, 1) * 255).astype(np.uint8)
    inset = cv2.applyColorMap(cv2.resize(levels, (side, side)), cv2.COLORMAP_INFERNO)
    colour = STATE_COLOURS[target.state]
    cv2.rectangle(inset, (0, 0), (side - 1, side - 1), colour)
    _draw_label(inset, str(target.id), (0, 0), 0.8 * unit, colour)
    canvas[gap : gap + side, right - side : right] = inset


def _draw_target(canvas: np.ndarray, target: Target, unit: float) -> None:
    lost = target.state == State.LOST
    if target.mask is not None and not lost:
        lines = outline(target.mask, (canvas.shape[1], len(canvas)))
        cv2.polylines(canvas, lines, True, _BLACK, round(unit) + 1, cv2.LINE_AA)  # shows on a pale scene
        cv2.polylines(canvas, lines, True, _WHITE, round(unit), cv2.LINE_AA)
    text = f"{target.id} {target.state}" + f" {target.confidence:.2f}" * math.isfinite(target.confidence)
    _draw_box(canvas, target.box, text, STATE_COLOURS[target.state], 1 if lost else round(2 * unit), unit)


def _draw_box(
    canvas: np.ndarray, box: Sequence[float], text: str, colour: Colour, thickness: int, unit: float
) -> None:
    x, y, w, h = box
    if not np.isfinite(box).all():
        return
    (left, top), (right, bottom) = _pixel(x, y), _pixel(x + w - 1, y + h - 1)
    cv2.rectangle(canvas, (left, top), (right, bottom), colour, thickness)
    if text:
        _draw_label(canvas, text, (left - thickness // 2, top - thickness), unit, colour)


def _draw_label(
    canvas: np.ndarray, text: str, corner: tuple[int, int], unit: float, fill: Colour, ink: Colour = _BLACK
) -> None:
    """Text on a plate with its lower left at `corner`, moved as far as needed to stay in the picture."""
    scale, weight, pad = 0.45 * unit, max(1, int(unit)), round(3 * unit)
    (width, height), descent = cv2.getTextSize(text, _FONT, scale, weight)
    width, height = width + 2 * pad, height + descent + pad
    left = max(0, min(corner[0], canvas.shape[1] - width))
    bottom = max(height, min(corner[1], canvas.shape[0]))
    cv2.rectangle(canvas, (left, bottom - height), (left + width - 1, bottom - 1), fill, cv2.FILLED)
    cv2.putText(canvas, text, (left + pad, bottom - descent - 1), _FONT, scale, ink, weight, cv2.LINE_AA)
