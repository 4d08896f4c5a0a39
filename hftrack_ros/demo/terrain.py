"""The ground, seen from above: hills, lakes, fields, woods and a road. One unit is one pixel of it."""

from functools import lru_cache

import cv2
import numpy as np

WIDTH, DEPTH = 2600, 1300
SUN = np.array([-0.5, -0.35, 0.79])  # towards the sun; x east, y north, z up


def road(x: np.ndarray | float) -> np.ndarray:
    """The y of the road's middle."""
    return 560 + 85 * np.sin(np.divide(x, 190)) + 28 * np.sin(np.divide(x, 83) + 1)


@lru_cache(maxsize=1)
def paint_ground(seed: int) -> np.ndarray:
    """A BGR picture whose row is y and whose column is x."""
    random = np.random.default_rng(seed)
    from_road = np.abs(
        np.arange(DEPTH, dtype=np.float32)[:, None] - road(np.arange(WIDTH)).astype(np.float32)
    )
    # The road and its houses stand on dry land.
    height = _noise(random, 330, 6) + 0.9 * np.exp(-((from_road / 110) ** 2)) - 0.2
    height = np.maximum(height, 0.3 * height + 1.5 - from_road / 85)
    levels = (128 + 40 * height).clip(0, 255).astype(np.uint8)
    ground = _colours(levels)
    _sow_fields(ground, height > 0.15, random)
    relief = np.maximum(height, -0.25)  # water is flat
    slope = cv2.Sobel(relief, cv2.CV_32F, 1, 0) + cv2.Sobel(relief, cv2.CV_32F, 0, 1)
    _pave(ground)
    light = 1 + (0.9 * slope * (from_road > 45)).clip(-0.25, 0.25) + 0.035 * _noise(random, 7, 2)
    ground = cv2.multiply(ground, cv2.merge([light] * 3), dtype=cv2.CV_8U)
    _plant_trees(ground, (height > 0) & (from_road > 62) & (_noise(random, 150, 3) > 0.45), random)
    return cv2.GaussianBlur(ground, (0, 0), 0.7)


def _noise(random: np.random.Generator, cell: int, octaves: int) -> np.ndarray:
    """Smooth noise of about unit spread, with ever finer detail."""
    total = np.zeros((2, 2), np.float32)
    for octave in range(octaves):
        layer = random.standard_normal(
            (DEPTH * 2**octave // cell + 2, WIDTH * 2**octave // cell + 2), np.float32
        )
        total = cv2.resize(total, layer.shape[::-1], interpolation=cv2.INTER_CUBIC) + layer * 0.47**octave
    return cv2.resize(total, (WIDTH, DEPTH), interpolation=cv2.INTER_CUBIC)


def _colours(levels: np.ndarray) -> np.ndarray:
    """Deep water, shallows, sand, meadow and dry hilltops."""
    stops = [60, 108, 117, 119, 124, 129, 180, 250]
    shades = [
        (112, 72, 32), (150, 122, 58), (176, 172, 118), (150, 190, 204),
        (132, 178, 190), (72, 136, 98), (74, 146, 118), (104, 156, 158),
    ]  # fmt: skip
    table = np.dstack([np.interp(np.arange(256), stops, channel) for channel in zip(*shades, strict=True)])
    return cv2.LUT(cv2.merge([levels] * 3), table.astype(np.uint8))


def _sow_fields(ground: np.ndarray, dry: np.ndarray, random: np.random.Generator) -> None:
    crops = np.array([(92, 182, 208), (78, 112, 142), (64, 158, 116), (70, 196, 200), (168, 122, 138)])
    for left in range(0, WIDTH - 190, 190):
        for top in range(0, DEPTH - 140, 140):
            plot = np.s_[top + 8 : top + 132, left + 8 : left + 182]
            if random.random() < 0.7 and dry[plot].all():
                furrows = 1 + 0.07 * np.sin(np.indices(dry[plot].shape)[random.integers(2)] * 0.55)
                cv2.rectangle(ground, (left + 5, top + 5), (left + 184, top + 134), (52, 104, 72), cv2.FILLED)
                ground[plot] = furrows[..., None] * random.choice(crops)


def _pave(ground: np.ndarray) -> None:
    x = np.arange(0.0, WIDTH + 4, 4)
    line = np.rint(16 * np.column_stack([x, road(x)])).astype(np.int32)  # with four bits of fraction
    for width, colour in (86, (128, 158, 170)), (76, (206, 208, 208)), (71, (98, 94, 92)):
        cv2.polylines(ground, [line], False, colour, width, cv2.LINE_AA, 4)
    dashes = [line[first : first + 6] for first in range(0, len(line), 12)]
    cv2.polylines(ground, dashes, False, (200, 214, 218), 2, cv2.LINE_AA, 4)


def _plant_trees(ground: np.ndarray, wooded: np.ndarray, random: np.random.Generator) -> None:
    spots = random.integers((WIDTH, DEPTH), size=(9000, 2))
    spots = spots[wooded[spots[:, 1], spots[:, 0]]]
    trees = [(int(x), int(y), int(random.integers(9, 17))) for x, y in spots[np.argsort(-spots[:, 1])]]
    shade = ground.copy()
    for x, y, radius in trees:
        cv2.circle(
            shade, (x + radius * 3 // 4, y + radius // 2), radius, (20, 30, 20), cv2.FILLED, cv2.LINE_AA
        )
    cv2.addWeighted(ground, 0.55, shade, 0.45, 0, dst=ground)
    for x, y, radius in trees:
        leaves = np.array([38, 84, 46]) * random.uniform(0.85, 1.2) + (0, 0, random.exponential(12))
        for tier in range(4):  # smaller and lighter towards the sun
            centre = x - tier * radius // 8, y + tier * radius // 7
            colour = (leaves * (1 + 0.17 * tier)).tolist()
            cv2.circle(ground, centre, radius * (9 - 2 * tier) // 9, colour, cv2.FILLED, cv2.LINE_AA)
