"""Small moving scenes, with their simulated events."""

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.events.simulator import Sensor, Simulator
from hftrack_ros.events.types import SECOND, Events

SIZE = 200, 120


def texture(seed, cells, size):
    values = np.random.default_rng(seed).integers(30, 230, cells[::-1], dtype=np.uint8)
    return cv2.resize(values, size, interpolation=cv2.INTER_NEAREST)


def path(*keys):
    """The box at any time, from rows of seconds, the centre's x and y, and the side."""
    times, *columns = np.array(keys, float).T

    def box(time):
        x, y, side = (float(np.interp(time, times, column)) for column in columns)
        return Box(x - side / 2, y - side / 2, side, side)

    return box


def paste(image, sprite, box):
    scale = box.w / len(sprite)
    placing = np.array([[scale, 0, box.x + scale / 2 - 0.5], [0, scale, box.y + scale / 2 - 0.5]])
    cover = cv2.warpAffine(np.ones(sprite.shape, np.float32), placing, SIZE)
    layer = cv2.warpAffine(sprite.astype(np.float32), placing, SIZE)
    return (image * (1 - cover) + layer).astype(np.uint8)


def scene(*paths, pan=0.0, wall=None):
    """The picture at any time: like squares on their paths, before a ground that pans by `pan` px/s."""
    sprite, ground = texture(1, (4, 4), (32, 32)), cv2.blur(texture(2, (20, 12), SIZE), (9, 9)) // 2 + 60

    def picture(time):
        shift = np.array([[1.0, 0, pan * time], [0, 1, 0]])
        image = cv2.warpAffine(ground, shift, SIZE, borderMode=cv2.BORDER_WRAP)
        for each in paths:
            image = paste(image, sprite, each(time))
        if wall:
            image[:, wall] = 90
        return image

    return picture


def record(picture, seconds, noise_hz=0.5, rate=200):
    """The scene's events, in order of time."""
    simulator = Simulator(Sensor(noise_hz=noise_hz, hot_share=2e-4))
    steps = range(round(seconds * rate) + 1)
    events = Events.join([simulator.step(picture(step / rate), step * SECOND // rate) for step in steps])
    return events[events.t.argsort(kind="stable")]


def between(events, start, end):
    first, last = events.t.searchsorted([start, end])
    return events[first:last]


def noise(random, start, end, hz, size=SIZE):
    count = random.poisson(hz * size[0] * size[1] * (end - start) / SECOND)
    return Events(*(random.integers(*span, size=count) for span in ((start, end), size[:1], size[1:], (2,))))


def with_lamp(events, size, share, hertz):
    """In each cycle of the lamp, this share of the pixels fires OFF, and then as many ON."""
    random, half, parts = np.random.default_rng(0), SECOND / hertz / 2, [events]
    for number, middle in enumerate(np.arange(events.t[0] + half / 2, events.t[-1] - half / 2, half)):
        y, x = np.divmod(np.flatnonzero(random.random(size[0] * size[1]) < share), size[0])
        times = middle + half * random.normal(0, 0.14, len(x)).clip(-0.48, 0.48)
        parts.append(Events(times, x, y, np.full(len(x), number % 2)))
    both = Events.join(parts)
    return both[both.t.argsort(kind="stable")]
