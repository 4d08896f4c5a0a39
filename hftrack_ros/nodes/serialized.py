"""The tracker's frequent messages as CDR bytes: rclpy takes longer to build one than we take to estimate.

Each layout follows its message file, field by field.
"""

import struct
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from hftrack_ros.events.types import SECOND
from hftrack_ros.events.wire import WireWriter
from hftrack_ros.following.guidance import Guidance, Sighting
from hftrack_ros.tracking.sources.events.estimate import Estimate
from hftrack_ros.tracking.target import Target

_HEADER = "iIs"  # in `struct` codes, with `s` for a string
_TARGET = "I" + "d" * 5 + "s" + "d" * 5 + "??"
_ESTIMATE = "Is" + "d" * 34 + "????"
_ZERO = 0.0, 0.0, 0.0


def targets_message(
    stamp: int, frame_id: str, targets: Sequence[Target], bearings: Sequence[np.ndarray | None], stale: bool
) -> bytes:
    """A TargetArray."""
    texts = [_text(frame_id)]
    values = [*divmod(stamp, SECOND), texts[0], len(targets)]
    for each, ray in zip(targets, bearings, strict=True):
        texts.append(state := _text(each.state.value))
        values += each.id, *each.box, each.score, state, *each.velocity, *_vector(ray), ray is not None, stale
    return _pack(_HEADER + "I" + _TARGET * len(targets), texts, values)


def estimates_message(frame_id: str, estimates: Sequence[Estimate], guidance: Guidance) -> bytes:
    """An EstimateArray of the guidance's targets, with the boxes of their estimates."""
    texts = [_text(frame_id), _text(guidance.source.value)]
    rate, count = _vector(guidance.camera_rate), len(guidance.targets)
    rate_age, by_id = (guidance.stamp - guidance.camera_stamp) / SECOND, {each.id: each for each in estimates}
    values = [*divmod(guidance.stamp, SECOND), *texts, *rate, rate_age, count]
    for sighting in guidance.targets:
        each = by_id[sighting.id]
        texts.append(state := _text(sighting.state.value))
        values += sighting.id, state, *each.box, *(_ZERO[:2] if sighting.stale else each.velocity)
        place, both, speed = each.motion[5:]
        values += place, 0, both, 0, 0, place, 0, both, both, 0, speed, 0, 0, both, 0, speed
        values += _sighting_values(sighting)
    return _pack(_HEADER + "sddddI" + _ESTIMATE * count, texts, values)


def pose_message(stamp: int, frame_id: str, position: np.ndarray) -> bytes:
    """A geometry_msgs/PoseStamped whose orientation is the identity."""
    name = _text(frame_id)
    return _pack(_HEADER + "d" * 7, [name], [*divmod(stamp, SECOND), name, *position.tolist(), *_ZERO, 1.0])


def mask_message(stamp: int, frame_id: str, labels: np.ndarray) -> bytes:
    """A mono16 sensor_msgs/Image."""
    height, width = labels.shape
    writer = WireWriter(stamp, frame_id).number("I", height).number("I", width).text("mono16")
    return (
        writer.number("B", 0).number("I", 2 * width).finish(labels.nbytes, labels.astype("<u2", copy=False))
    )


def _sighting_values(sighting: Sighting) -> Iterable[float]:
    _, _, age, bearing, measured, rate, metres, stale, confidence = sighting
    valid = bearing is not None, rate is not None, metres is not None
    return (
        confidence,
        age,
        *_vector(bearing),
        *_vector(measured),
        *_vector(rate),
        metres or 0.0,
        *valid,
        stale,
    )


def _vector(values: np.ndarray | None) -> Sequence[float]:
    return _ZERO if values is None else values.tolist()


@lru_cache(maxsize=64)
def _text(value: str) -> bytes:
    encoded = value.encode() + b"\0"
    return struct.pack("<I", len(encoded)) + encoded


def _pack(fields: str, texts: list[bytes], values: Sequence[object]) -> bytes:
    return b"\0\1\0\0" + _layout(fields, tuple(map(len, texts))).pack(*values)


@lru_cache(maxsize=256)
def _layout(fields: str, text_sizes: tuple[int, ...]) -> struct.Struct:
    """Every field starts at a multiple of its size, and a string at a multiple of four."""
    codes, at, sizes = ["<"], 0, iter(text_sizes)
    for code in fields:
        size = next(sizes) if code == "s" else struct.calcsize("<" + code)
        padding = -at % (4 if code == "s" else size)
        codes.append(f"{padding}x{size if code == 's' else ''}{code}")
        at += padding + size
    return struct.Struct("".join(codes))
