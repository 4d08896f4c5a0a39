"""Scenes of coloured squares, and an engine that finds them, so that a test can script what the logic sees.

Like the shipped networks it gives nearly all its score to one thing: the largest near the crop's centre.
"""

import threading

import cv2
import numpy as np

from hftrack_ros import Tracker
from hftrack_ros.engines.base import Found
from hftrack_ros.engines.guide.base import Segments
from hftrack_ros.models.config import MODELS

RED, TWIN, BLUE = (40, 40, 200), (40, 41, 200), (200, 60, 40)
WIDTH, HEIGHT, SIDE = 640, 360, 30


def ground(seed=0, width=WIDTH, height=HEIGHT):
    coarse = np.random.default_rng(seed).integers(70, 170, (height // 12, width // 12), np.uint8)
    return cv2.cvtColor(
        cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC), cv2.COLOR_GRAY2BGR
    )


GROUND = ground()


def draw(things, background=GROUND):
    """`things` is {colour: centre}, from the back to the front."""
    image = background.copy()
    for colour, (x, y) in things.items():
        left, top = round(x - SIDE / 2), round(y - SIDE / 2)
        image[max(top, 0) : top + SIDE, max(left, 0) : left + SIDE] = colour
    return image


def box_at(x, y):
    return x - SIDE / 2, y - SIDE / 2, SIDE, SIDE


class BlobEngine:
    config = MODELS["wdt-small"]

    def __init__(self):
        self.scores = dict.fromkeys((RED, TWIN, BLUE), 0.85)
        self.runner_up = 0.07  # the share of its score that any other thing gets
        self.passes = self.encoded = 0

    def encode_template(self, crop, size, voxels):
        self.encoded += 1

    def search(self, templates, crops, voxels, queries):
        self.passes += len(crops)
        n = self.config.grid
        scores, boxes = np.zeros((len(crops), n * n), "f"), np.full((len(crops), n * n, 4), 0.3, "f")
        for row, crop in enumerate(crops):
            seen = []
            for colour, score in self.scores.items():
                x, y, w, h = np.array(cv2.boundingRect(cv2.inRange(crop, colour, colour))) / len(crop)
                if min(w, h) > 0.5 * max(w, h) > 0:
                    centre = x + w / 2, y + h / 2
                    seen.append((np.hypot(*np.subtract(centre, 0.5)) - min(w, h), score, (*centre, w, h)))
            for rank, (_, score, box) in enumerate(sorted(seen)):
                scores[row, rank], boxes[row, rank] = score * (self.runner_up if rank else 1), box
        return Found(scores.reshape(-1, n, n), boxes.reshape(-1, n, n, 4), np.array(queries))


class World:
    """A tracker on the red square, with a clock."""

    def __init__(self, things, rate=30, settings=None, background=GROUND, guide=None, guide_name="fast"):
        self.engine, self.period, self.stamp = BlobEngine(), round(1e9 / rate), 0
        self.tracker = Tracker(self.engine, settings, guide_engine=guide, guide_name=guide_name)
        self.tracker.init(draw(things, background), box_at(*things[RED]), stamp=0)

    def step(self, things, background=GROUND, frames=1, **more):
        self.stamp += frames * self.period
        return self.tracker.update_all(draw(things, background), stamp=self.stamp, **more)

    def run(self, seconds, things):
        """`things` may be a function of the time. Gives the first target of each frame."""
        at = things if callable(things) else lambda _: things
        count = round(seconds * 1e9 / self.period)
        return [self.step(at((self.stamp + self.period) / 1e9))[0] for _ in range(count)]


def states(targets):
    return "".join(target.state.value[0] for target in targets)


def is_on(target, centre):
    return np.hypot(*np.subtract(target.box.centre, centre)) < SIDE / 4


class BlobGuide:
    """Segments the very colour that it was prompted on, so it knows a twin from the target."""

    size = 128

    def __init__(self):
        self.looks = 0
        self.free = threading.Event()  # clear it to keep an answer waiting
        self.free.set()

    def encode(self, crop):
        assert self.free.wait(20)
        return crop

    def prompt(self, crop, points, kinds):
        x, y = np.mean(points, 0).astype(int)
        return self._segment(crop, crop[y, x], 1)

    def memorise(self, crop, logits, prompted=False):
        return np.median(crop[cv2.resize(logits, crop.shape[:2]) > 0], 0)

    def recall(self, crop, anchors, recent, pointers):
        self.looks += 1
        return self._segment(crop, anchors[-1], 3)

    def _segment(self, crop, colour, count):
        found = cv2.dilate((crop == colour).all(2).view(np.uint8), None, iterations=2) > 0
        logits = np.where(found, 10, -10).astype("f")
        presence = 8.0 if found.mean() > 0.02 else -5.0
        return Segments(
            np.stack([logits] * count), np.full(count, 0.9, "f"), np.zeros((count, 256), "f"), presence
        )
