"""A textured square over a wall, with simulated events from 500 pictures a second."""

import cv2
import numpy as np

from hftrack_ros.events.cleaning import in_time_order
from hftrack_ros.events.simulator import Sensor, Simulator
from hftrack_ros.events.types import MILLISECOND, SECOND, Frame, Packet

START, SIZE, SIDE = 1_700_000_000 * SECOND, (160, 120), 32
_random = np.random.default_rng(0)
_WALL = cv2.resize(_random.integers(60, 110, (9, 12), np.uint8), SIZE)
_THING = cv2.resize(
    _random.integers(120, 256, (4, 4), np.uint8), (SIDE, SIDE), interpolation=cv2.INTER_NEAREST
)


def swinging(stamp):
    """The box of a target that turns back eight times a second, which frames at 25 Hz cannot follow."""
    angle = 2 * np.pi * 4 * (stamp - START) / SECOND
    return 60 + 14 * np.sin(angle), 50 - 8 * np.cos(angle), SIDE, SIDE


def picture(box):
    """OpenCV's own BORDER_TRANSPARENT would draw other edges in other releases."""
    shift = np.array([[1, 0, box[0]], [0, 1, box[1]]], float)
    x, y = (np.arange(length) - start + 1 / 64 for length, start in zip(SIZE, box[:2], strict=True))
    covered = np.outer((y >= 0) & (y < SIDE), (x >= 0) & (x < SIDE))
    return np.where(covered, cv2.warpAffine(_THING, shift, SIZE, borderMode=cv2.BORDER_REPLICATE), _WALL)


def record(milliseconds, path=swinging, sensor=None):
    """Packets of 2 ms, and a frame every 40 ms from START on."""
    simulator, items = Simulator(sensor or Sensor()), []
    for step in range(-2, milliseconds + 1, 2):
        image = picture(path(stamp := START + step * MILLISECOND))
        items.append(Packet(in_time_order(simulator.step(image, stamp)), SIZE, stamp))
        if step % 40 == 0:
            items.append(Frame(image, stamp))
    return items[1:]


def feed(pipeline, items):
    """Push and step on one thread, as a worker that keeps up would see it."""
    steps = []
    for item in items:
        pipeline.push(item)
        steps += iter(pipeline.step, None)
    return steps
