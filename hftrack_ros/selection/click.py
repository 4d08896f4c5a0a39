"""The object under a click, as the guide's network reads it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hftrack_ros.core.boxes import Box, iou, overlap
from hftrack_ros.core.crops import Region, guide_crop
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.masks import Mask
from hftrack_ros.engines.guide.base import BOTTOM_RIGHT, FOREGROUND, TOP_LEFT, GuideEngine
from hftrack_ros.events.pictures import event_picture
from hftrack_ros.events.types import Events

Point = tuple[float, float]

NO_GUIDE = "choosing a target by one point needs the guide, which `hftrack download` gets"
NOTHING_THERE = "the guide finds no object at {0:g},{1:g}"
SAME_READING = 0.6  # the IoU from which two boxes are one reading

_ZOOMS = 6
_WIDEST = 1.4  # a crop's side, in the image's longer sides; a large object needs room around it
_CLOSEST = 0.1, 36, 200  # the same for the closest crop, and its limits in pixels
# More points beside the click, in sides of the crop. One point alone mostly gives a part, such as a sleeve.
_PROMPTS = (), ((0, -1 / 32), (0, 1 / 32)), ((0, -1 / 16), (0, 1 / 16)), ((-1 / 32, 0), (1 / 32, 0))
_SIZE_POWER = 0.1  # prefers the whole to its parts
_OFF_CENTRE = 4.0  # people click near the middle of what they mean
_SAME_EXTENT = 0.8  # the IoU from which a sharper mask of a closer zoom stands in for a reading
_MOST_READINGS = 5
_LEAST_SIDE = 2.0  # pixels
# Two clicks are corners if their box's fit, less this weight times their clarities, is over this.
_CLARITY_WEIGHT, _LEAST_FIT = 3.0, 0.43


class ClickedObject(NamedTuple):
    mask: Mask
    box: Box  # within the image
    quality: float  # the overlap with the object that the network expects


class ClickReadings(NamedTuple):
    masks: list[Mask]  # the likeliest first
    clarity: float  # how well the answers agree on the first: about 0.17 on an object, and 0.07 beside one


def readings(engine: GuideEngine, image: np.ndarray, point: Sequence[float]) -> list[Mask]:
    """The objects that a click at x, y may mean, such as a person and their shirt, the likeliest first.

    There may be none, as in a plain sky or outside the image.
    """
    return read_click(engine, image, point).masks


def read_click(engine: GuideEngine, image: np.ndarray, point: Sequence[float]) -> ClickReadings:
    """Asks the network in several ways at several zooms. A reading that comes up often wins."""
    (x, y), (height, width) = point, image.shape[:2]
    if not (0 <= x <= width and 0 <= y <= height):
        return ClickReadings([], 0.0)
    longer, (share, least, most) = max(width, height), _CLOSEST
    size, answers = (width, height), []
    for side in np.geomspace(_WIDEST * longer, min(max(share * longer, least), most), _ZOOMS):
        for answer in _Zoom(engine, image, (x, y), side).click((x, y)):
            found = ((mask, _whole_object(mask, (x, y), size), quality) for mask, quality in answer)
            answers.append([ClickedObject(mask, box, quality) for mask, box, quality in found if box])
    return _ranked(list(filter(None, answers)), (x, y))


def are_corners(engine: GuideEngine, image: np.ndarray, box: Box, clarities: Iterable[float]) -> bool:
    """Whether two clicks with these clarities are a box around one object, and not each on its own."""
    zoom = _Zoom(engine, image, box.centre, max(2 * box.w, 2 * box.h, _CLOSEST[1]))
    ((_, quality),) = zoom.prompt([box[:2], (box.x + box.w, box.y + box.h)], [TOP_LEFT, BOTTOM_RIGHT])
    at_centre = (mask.bounds() for answer in zoom.click(box.centre) for mask, _ in answer)
    fit = quality + max((overlap(each, box) for each in at_centre if each), default=0.0)
    return fit - _CLARITY_WEIGHT * sum(clarities) > _LEAST_FIT


def choose(
    engine: GuideEngine | None,
    image: np.ndarray | None,
    point: Sequence[float],
    events: Events | None = None,
    size: tuple[int, int] | None = None,
) -> Mask:
    """The likeliest object at a point, or an HftrackError that says why there is none.

    With no image it looks at the events, of a sensor that has this `size` if that is known.
    """
    picture = picture_of(image, events, size)
    found = readings(check_point(engine, point, picture), picture, point)
    if not found:
        raise HftrackError(NOTHING_THERE.format(*point))
    return found[0]


def check_point(engine: GuideEngine | None, point: Sequence[float], picture: np.ndarray) -> GuideEngine:
    """The engine, if there is one and the point is in the picture."""
    (x, y), (height, width) = point, picture.shape[:2]
    if engine is None:
        raise HftrackError(f"a box with no width and height is a point, and {NO_GUIDE}")
    if not (0 <= x <= width and 0 <= y <= height):
        raise HftrackError(f"the point {x:g},{y:g} is outside the {width}x{height} image")
    return engine


def picture_of(image: np.ndarray | None, events: Events | None, size: tuple[int, int] | None) -> np.ndarray:
    """The image, or else a picture of the events."""
    if image is not None:
        return image
    if size is None:
        size = (int(events.x.max()) + 1, int(events.y.max()) + 1) if events else (1, 1)
    return event_picture(events, size)


class _Zoom:
    """One crop around a point, which can be prompted many times at little cost."""

    def __init__(self, engine: GuideEngine, image: np.ndarray, centre: Point, side: float) -> None:
        self._engine, self._region = engine, _region(centre, max(round(side), 1), image.shape[1::-1])
        self._features = engine.encode(guide_crop(image, self._region, engine.size))

    def prompt(self, points: ArrayLike, kinds: list[int]) -> list[tuple[Mask, float]]:
        """The masks for points in the image's pixels, each with its quality."""
        left, top, side = self._region
        inside = np.subtract(points, (left, top)) * self._engine.size / side
        found = self._engine.prompt(self._features, inside.astype(np.float32), kinds)
        masks = (Mask(logits, Box(left, top, side, side)) for logits in found.logits)
        return list(zip(masks, found.qualities.tolist(), strict=True))

    def click(self, point: Point) -> Iterator[list[tuple[Mask, float]]]:
        """The answer to each way of prompting a click."""
        for beside in _PROMPTS:
            points = point + self._region.side * np.array([(0, 0), *beside])
            yield self.prompt(points, [FOREGROUND] * len(points))


def _region(point: Point, side: int, size: tuple[int, ...]) -> Region:
    """A square around the point, moved to hold as much of the image as it can."""
    left, top = (
        min(max(round(at - side / 2), 0), length - side) if side < length else (length - side) // 2
        for at, length in zip(point, size, strict=True)
    )
    return Region(left, top, side)


def _whole_object(mask: Mask, point: Point, size: tuple[int, int]) -> Box | None:
    """The mask's box, unless it misses the point, is cut off by its crop, or spans the image."""
    if (box := mask.bounds()) is None:
        return None
    low, high = np.maximum(box[:2], 0), np.minimum(np.add(box[:2], box[2:]), size)
    if (high - low < _LEAST_SIDE).any() or (low > point).any() or (high < point).any():
        return None
    near, margin = np.array(mask.area[:2]), mask.area.w / len(mask.logits)
    far = near + mask.area.w
    cut = (near > 0) & (low < near + margin) | (far < size) & (high > far - margin)
    borders = np.count_nonzero(low < margin) + np.count_nonzero(high + margin > size)
    return None if cut.any() or borders > 2 else Box(*low.tolist(), *(high - low).tolist())


def _ranked(answers: list[list[ClickedObject]], point: Point) -> ClickReadings:
    """The distinct readings. Each answer votes for those that are like one of its own."""
    every = [each for answer in answers for each in answer]
    if not every:
        return ClickReadings([], 0.0)
    boxes, qualities = np.array([each.box for each in every]), np.array([each.quality for each in every])
    overlaps = iou(boxes[:, None], boxes)
    support = overlaps**2 * qualities
    votes = np.maximum.reduceat(support, np.cumsum([0, *map(len, answers[:-1])]), axis=1).sum(axis=1)
    clarities = votes * qualities / (_ZOOMS * len(_PROMPTS))
    off_centre = (((point - boxes[:, :2]) / boxes[:, 2:] - 0.5) ** 2).sum(axis=1)
    sizes = np.sqrt(boxes[:, 2] * boxes[:, 3])
    order = np.argsort(-clarities * sizes**_SIZE_POWER * np.exp(-_OFF_CENTRE * off_centre))
    kept: list[ClickedObject] = []
    for at in order:
        alike = (every[each] for each in np.flatnonzero(overlaps[at] > _SAME_EXTENT))
        sharpest = min(alike, key=lambda each: (each.mask.area.w, -each.quality))
        if all(overlap(sharpest.box, each.box) < SAME_READING for each in kept):
            kept.append(sharpest)
    return ClickReadings([each.mask for each in kept[:_MOST_READINGS]], float(clarities[order[0]]))
