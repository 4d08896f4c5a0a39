"""Whether the input can be believed: a frozen camera, noise in the dark, and events that are out of place."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.events.pictures import Grid, draw_events
from hftrack_ros.events.structure import EDGES, structure
from hftrack_ros.events.types import SECOND, Events

_LEAST_CELL = 4  # pixels, half of a JPEG block: the errors of compression cancel over it


class Fault(str, Enum):
    """What is wrong with the input. Each member equals its own words."""

    FROZEN = (
        "the frame camera is frozen: it repeats one picture while the events or the IMU show motion; "
        "check its driver, cable and exposure trigger, and that the IMU turns with it"
    )
    NOISE = (
        "the frames are dark and the events are only noise; "
        "check the light, and the event camera's lens, focus and biases"
    )
    DISAGREE = (
        "the events disagree with the frames and are not used; check that both show the same view "
        "(mirroring, registration: hftrack calibrate) and share one clock"
    )

    __str__ = str.__str__


@dataclass(frozen=True)
class HealthConfig:
    """Frames are compared as small pictures of square cells. Brightness is in grey levels."""

    cells: int = 3000  # in a small picture, at most
    darkest: int = 20  # a cell this close to black or white says nothing
    change: float = 10.0  # of a cell, which is more than compressing a picture again does
    repeats: int = 3  # of one picture, before it can count as frozen
    event_step: float = 0.15  # the least change of log brightness that one event stands for
    noise_rate: float = 1.0  # events a second in each pixel, from which noise can mislead the network
    interval: float = 0.3  # seconds for which noise must last, and between checks of events that agree
    above_noise: float = 6.0  # times the median change, for a cell's change to be real
    changed_cells: int = 6  # that it takes to compare two frames with their events
    chance: float = 0.17  # the correlation above which events earn credit, and below which they lose it
    margin: float = 0.4  # the debt at which events are distrusted, and the credit at which that ends


class Health(NamedTuple):
    """What to believe of one frame and its events."""

    frozen: bool  # the frame shows the past
    events_trusted: bool
    faults: list[Fault]
    repeats: int = 0  # frames in a row that showed the same thing, as in a still scene; 0 if they are blank


class _Picture(NamedTuple):
    """The mean brightness of each cell, in a part of a frame."""

    place: Box
    cell: int
    levels: np.ndarray

    @staticmethod
    def of(image: np.ndarray, place: Box, config: HealthConfig) -> "_Picture":
        x, y, w, h = map(int, place)
        cell = min(max(_LEAST_CELL, round(math.sqrt(w * h / config.cells))), w, h)
        part = image[y : y + h // cell * cell, x : x + w // cell * cell]
        grey = cv2.cvtColor(part, cv2.COLOR_BGR2GRAY) if part.shape[2:] == (3,) else part
        levels = cv2.resize(grey, (w // cell, h // cell), interpolation=cv2.INTER_AREA)
        return _Picture(Box(x, y, w, h), cell, levels.astype(np.float32))

    def exposed(self, config: HealthConfig) -> np.ndarray:
        return (self.levels > config.darkest) & (self.levels < 255 - config.darkest)

    def net_events(self, events: Events) -> np.ndarray:
        """ON less OFF events for each sensor pixel of each cell."""
        counts = np.zeros_like(self.levels)
        draw_events(events, Grid(self.place.x, self.place.y, self.cell, self.cell), counts)
        return counts * (events.pitch / self.cell) ** 2


class InputHealth:
    """Call `check` with every frame. A picture that repeats is frozen only once it fails to show a motion."""

    def __init__(self, config: HealthConfig | None = None) -> None:
        self.config = config or HealthConfig()
        self._stamp: int | None = None
        self._shape: tuple[int, ...] = ()
        self._still: list[_Picture] = []  # as the frame was when it last changed; the whole of it comes last
        self._repeats, self._frozen, self._unshown = 0, False, np.eye(3)
        self._noisy = self._rested = 0.0  # seconds
        self._before: _Picture | None = None  # the last frame, if this one is to be compared with it
        self._credit, self._trusted = 0.0, True

    def check(
        self,
        image: np.ndarray | None,
        events: Events | None,
        stamp: int,
        boxes: Iterable[Box],
        camera_motion: np.ndarray | None = None,
    ) -> Health:
        """`events` and `camera_motion` (3x3, as an IMU gives it) are since the last frame and its `boxes`."""
        if image is None:
            return Health(False, True, [])
        config, whole = self.config, Box(0, 0, image.shape[1], image.shape[0])
        seconds = 0.0 if self._stamp is None else max(stamp - self._stamp, 0) / SECOND
        self._stamp, events = stamp, events or None
        places = [*(each for box in boxes if (each := _around(box, whole))), whole]
        self._count_repeats(image, places)
        if self._repeats and camera_motion is not None:
            self._unshown = camera_motion @ self._unshown
        telling = self._repeats > 0 and any(np.ptp(each.levels) > 2 * config.change for each in self._still)
        if telling and self._repeats >= config.repeats and not self._frozen:
            self._frozen = self._hides_turn() or (events is not None and self._hides_edges(events))
        if events is None:
            self._before, self._noisy = None, 0.0
        else:
            sample = cv2.resize(image, (32, 24), interpolation=cv2.INTER_NEAREST)
            blind = sample.mean() < config.darkest or np.ptp(sample) < config.change
            dense = len(events) * events.pitch**2 >= config.noise_rate * whole.w * whole.h * seconds
            self._noisy = self._noisy + seconds if blind and dense and not _has_edges(events, places) else 0.0
            self._rested += seconds
            if blind or self._repeats >= config.repeats:
                self._before = None
            elif self._before or self._rested >= config.interval or not self._credit:
                self._compare(_Picture.of(image, whole, config), events, places)
        found = self._frozen, self._noisy >= config.interval, not self._trusted
        faults = [fault for fault, present in zip(Fault, found, strict=True) if present]
        return Health(self._frozen, self._trusted and not self._noisy, faults, self._repeats * telling)

    def _count_repeats(self, image: np.ndarray, places: list[Box]) -> None:
        """The whole frame is read only while nothing changes around the targets."""
        config, still = self.config, self._still
        if image.shape == self._shape and all(
            abs(_Picture.of(image, each.place, config).levels - each.levels).max() <= config.change
            for each in still
        ):
            if not self._repeats:
                still.append(_Picture.of(image, places[-1], config))
            self._repeats += 1
        else:
            self._still = [_Picture.of(image, each, config) for each in places[:-1] or places]
            self._shape, self._repeats, self._frozen, self._unshown = image.shape, 0, False, np.eye(3)

    def _hides_turn(self) -> bool:
        """Whether the camera's motion since the picture last changed would have changed much of it."""
        config, (_, cell, levels) = self.config, self._still[-1]
        levels, scale = levels.copy(), np.array([cell, cell, 1.0])
        for each in self._still[:-1]:  # a target that is followed stays in place while the camera turns
            x, y, w, h = (math.ceil(side / cell) for side in each.place)
            levels[y : y + h, x : x + w] = np.nan
        motion = self._unshown * scale / scale[:, None]
        moved = cv2.warpPerspective(levels, motion, levels.shape[::-1], borderMode=cv2.BORDER_REFLECT)
        return bool(np.count_nonzero(abs(moved - levels) > 2 * config.change) >= math.sqrt(levels.size))

    def _hides_edges(self, events: Events) -> bool:
        """Whether edges move where the frame is exposed well enough to have shown them."""
        config = self.config
        for each in self._still:
            exposed = cv2.erode(each.exposed(config).astype(np.uint8), np.ones((3, 3))) > 0
            change = abs(each.net_events(events)) * config.event_step * each.levels
            if np.count_nonzero(change[exposed] > config.change) >= config.changed_cells:
                return _has_edges(events, [each.place for each in self._still])
        return False

    def _compare(self, after: _Picture, events: Events, places: list[Box]) -> None:
        """Adds to the events' credit or debt. While that is open, the next frame is compared too."""
        config, before, self._before = self.config, self._before, after
        if before is None or before.place != after.place:
            return
        found, least, most = _agreement(before, after, events, config), -2 * config.margin, 4 * config.margin
        # Events that show nothing are not out of place: frames also change with their exposure.
        if found is not None and (found > 0 or _has_edges(events, places)):
            self._credit = min(max(self._credit + found, least), most)
            self._trusted = self._credit > (-config.margin if self._trusted else config.margin)
        if self._credit and (found is None or self._credit in (least, most)):
            self._before, self._rested = None, 0.0


def warm_up() -> None:
    """Loads or compiles the event loops."""
    _has_edges(Events.empty(), [Box(0, 0, 1, 1)])
    _Picture(Box(0, 0, 1, 1), 1, np.zeros((1, 1))).net_events(Events.empty())


def _agreement(before: _Picture, after: _Picture, events: Events, config: HealthConfig) -> float | None:
    """By how much the events match the change between two frames better than chance; None if it is small."""
    exposed = before.exposed(config) & after.exposed(config)
    if np.count_nonzero(exposed) < config.changed_cells**2:
        return None
    change = np.log(after.levels[exposed] / before.levels[exposed])
    change -= change.mean()  # the exposure time may have changed
    levels = abs(change) * after.levels[exposed]
    real = levels > max(config.change / 2, config.above_noise * float(np.median(levels[::7])))
    if np.count_nonzero(real) < config.changed_cells:
        return None
    fired = after.net_events(events)[exposed] * config.event_step
    shown, claimed = float(change.std()), float(fired.std()) + 1e-9
    correlation = abs(float(np.mean(change * fired))) / (shown * claimed)
    return (correlation - config.chance) * min(shown / claimed, 1.0)  # a blurred frame is a poor witness


def _around(box: Box, whole: Box) -> Box | None:
    """Where in the frame a target may be by now; None if that is outside it."""
    across, down = max(box.w / 2, _LEAST_CELL), max(box.h / 2, _LEAST_CELL)
    left, top = max(box.x - across, 0), max(box.y - down, 0)
    w, h = min(box.x + box.w + across, whole.w) - left, min(box.y + box.h + down, whole.h) - top
    return Box(left, top, w, h) if min(w, h) >= _LEAST_CELL else None


def _has_edges(events: Events, places: list[Box]) -> bool:
    return any(structure(events, place) >= EDGES for place in places)
