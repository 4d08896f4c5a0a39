"""Generated scenes for the motion detector, as frames or as simulated events.

A scene is a function from seconds to a grey picture and the boxes of the things that move in it.
"""

import math

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.events.simulator import Sensor, Simulator
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.selection.moving import MotionDetector

SIZE = WIDTH, HEIGHT = 400, 300


def texture(seed, width, height, grain=9, low=50, high=190):
    coarse = np.random.default_rng(seed).integers(
        low, high, (height // grain + 2, width // grain + 2), np.uint8
    )
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def thing(kind, seed=0):
    """Its picture and its opacity."""
    side = 8 if kind == "speck" else 36
    opacity = np.ones((side, side), np.float32)
    if kind in ("disc", "speck"):
        opacity = cv2.circle(0 * opacity, (side // 2, side // 2), side // 2 - 1, 1, -1)
    return texture(seed + 99, side, side, 6, 0, 255) if kind == "textured" else np.full(
        (side, side), 15, np.uint8
    ), opacity


def passing(kind, velocity=(70, 0), pan=(0, 0), zoom=0.0, plain=False, start=(90, 110), seed=0):
    """A thing, or with `kind` None nothing, that moves at `velocity` over a ground that moves at `pan`."""
    ground = np.full((900, 1200), 170, np.uint8) if plain else texture(seed, 1200, 900)

    def scene(t):
        view = cv2.getRotationMatrix2D((600, 450), 0, 1 + zoom * t)
        view[:, 2] += pan[0] * t - 400, pan[1] * t - 300
        image = cv2.warpAffine(ground, view, SIZE, borderMode=cv2.BORDER_REFLECT)
        if kind is None:
            return image, []
        x, y = np.add(start, np.add(velocity, pan) * t)
        place = np.array([[1, 0, x], [0, 1, y]])
        picture, opacity = thing(kind, seed)
        over = cv2.warpAffine(picture, place, SIZE, borderMode=cv2.BORDER_REPLICATE)
        cover = cv2.warpAffine(opacity, place, SIZE)
        return cv2.blendLinear(over, image, cover, 1 - cover), [Box(x, y, *opacity.shape)]

    return scene


def leaves(sway=4.0, count=60, seed=0):
    """Leaves that each swing `sway` pixels either way, at 0.5 to 2 Hz."""
    random, ground = np.random.default_rng(seed), texture(seed, *SIZE, 40, 140, 190)
    places, rates = random.uniform((20, 20), (380, 200), (count, 2)), random.uniform(0.5, 2, count)
    phases, angles = random.uniform(0, 7, count), random.normal(0, 0.5, count)

    def scene(t):
        image, swings = ground.copy(), sway * np.sin(2 * math.pi * rates * t + phases)
        for place, swing, angle, phase in zip(places, swings, angles, phases, strict=True):
            centre = np.rint(16 * (place + swing * np.array([math.cos(angle), math.sin(angle)]))).astype(int)
            cv2.ellipse(image, centre.tolist(), (130, 70), 50 * phase, 0, 360, 50, -1, cv2.LINE_AA, 4)
        return image, []

    return scene


def bush(sway=5.0, seed=0):
    """A crown that the wind bends as a whole."""
    ground = texture(seed, *SIZE, 5)
    x, y = np.meshgrid(np.arange(WIDTH, dtype=np.float32), np.arange(HEIGHT, dtype=np.float32))
    bend = np.exp(-((((x - 150) / 60) ** 2 + ((y - 120) / 50) ** 2) ** 2))
    return lambda t: (cv2.remap(ground, x + bend * sway * math.sin(5 * t + seed), y, cv2.INTER_LINEAR), [])


def flicker(rate, lamp, seed=0):
    """The light of a lamp, or of the whole scene, swings by a third."""
    ground = texture(seed, *SIZE)
    x, y = np.meshgrid(np.arange(WIDTH), np.arange(HEIGHT))
    lit = np.exp(-((x - 250) ** 2 + (y - 100) ** 2) / 50**2) if lamp else 1
    return lambda t: ((ground * (1 + lit * math.sin(2 * math.pi * rate * t) / 3)).astype(np.uint8), [])


def frames(scene, seconds, noise=2.0, rate=30):
    """Yields an image, no events, a stamp and the true boxes."""
    random = np.random.default_rng(0)
    for index in range(round(seconds * rate)):
        image, boxes = scene(index / rate)
        grain = noise * random.standard_normal(image.shape, np.float32)
        yield cv2.add(image, grain, dtype=cv2.CV_8U), None, index * SECOND // rate, boxes


def events(scene, seconds, noise=0.5):
    """The same with no image, and simulated events in windows of 10 ms. `noise` is in Hz for each pixel."""
    simulator = Simulator(Sensor(noise_hz=noise, hot_share=0))
    for index in range(round(seconds * 100)):
        image, boxes = scene(index / 100)
        window: Events = simulator.step(image, index * SECOND // 100)
        yield None, window, index * SECOND // 100, boxes


def finds(footage):
    """Yields the seconds, the found box and the true boxes of each find."""
    detector = MotionDetector()
    for image, window, stamp, boxes in footage:
        for box in detector.update(image, window, stamp, SIZE, []):
            yield stamp / SECOND, box, boxes
