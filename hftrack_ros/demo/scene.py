"""A drone films a rally car. The light fails for a while, and later the car passes under a roof."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from hftrack_ros.demo.solids import Camera, Solid, bus, car, hall, house, windmill
from hftrack_ros.demo.terrain import paint_ground, road
from hftrack_ros.events.cleaning import in_time_order
from hftrack_ros.events.simulator import Sensor, Simulator
from hftrack_ros.events.types import Events

RATE = 30
DARK = (4.0, 7.5)  # seconds
LOOK_ALIKE = (2.2, 3.4)  # the seconds in which it is near
ROOF = (9.8, 12.0)

_EPOCH = 1_700_000_000 * 10**9
_SPEED = 88.0  # ground units a second
_TARGET = car((20, 70, 250), striped=True)
# Each other vehicle, its x at the start and its speed.
_TRAFFIC = [
    (car((200, 120, 40)), 860, -70),
    (bus((40, 200, 240)), 1330, -70),
    (car((235, 235, 235)), 1660, -70),
    (car((90, 160, 60)), 2010, -70),
    (car((150, 80, 140)), 2620, -70),
    (car((170, 170, 160)), 400, 84),
]
_LOOK_ALIKE = _TARGET, 980, -70


def _on_road(solid: Solid, x: float, side: float) -> Solid:
    """Placed at a distance to the left of the road's middle. A vehicle on the left drives west."""
    heading = float(np.arctan(road(x + 0.5) - road(x - 0.5)))
    at = x - side * np.sin(heading), float(road(x)) + side * np.cos(heading)
    return solid.placed(*at, heading + np.pi * (0 < side < 30))


_ROOF = _on_road(hall(124, 84, 30), 1490, 0)
_HOUSES = [
    _on_road(house(52 + x % 23, 38, 22, (62 + x % 30, 88, 150 + x % 40)), x, side)
    for x, side in ((470, 86), (585, 92), (700, -104), (1010, 90), (1240, -108), (1760, 88), (1890, -106))
]


@dataclass(frozen=True)
class Scene:
    """The scene from `start` for `seconds`, at 30 frames a second. A narrow, short one serves tests."""

    width: int = 640
    seconds: float = 15.0
    start: float = 0.0
    seed: int = 0
    look_alike: bool = False  # a car just like the target comes the other way
    gimbal: Callable[[float], tuple[float, float]] | None = None  # the camera's pitch and yaw at a time

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.width * 9 // 16

    @cached_property
    def camera_matrix(self) -> np.ndarray:
        width, height = self.size
        return np.array([[1.1 * width, 0, (width - 1) / 2], [0, 1.1 * width, (height - 1) / 2], [0, 0, 1]])

    @cached_property
    def times(self) -> np.ndarray:
        """Each frame's seconds into the scene."""
        return self.start + np.arange(round(self.seconds * RATE)) / RATE

    @cached_property
    def stamps(self) -> list[int]:
        """Each frame's stamp in nanoseconds."""
        return [_EPOCH + 1000 * round(time * 1e6) for time in self.times]

    @cached_property
    def boxes(self) -> np.ndarray:
        """The car's box in each frame, or NaN while more than two thirds of it is under the roof."""
        return np.reshape([self.box_at(time) for time in self.times], (-1, 4))

    def box_at(self, time: float) -> np.ndarray:
        camera = self._camera(time)
        outline = camera.outline(self._target(time))
        if cv2.intersectConvexConvex(outline, camera.outline(_ROOF))[0] >= cv2.contourArea(outline) * 2 / 3:
            return np.full(4, np.nan)
        return np.array([*(outline.min(axis=0) + 0.5), *np.ptp(outline, axis=0)], float).round(2)

    def play(self) -> Iterator[tuple[int, np.ndarray, Events]]:
        """Each frame's stamp, its BGR image, and the simulated events since the frame before."""
        simulator = Simulator(Sensor(threshold=0.25), self.seed)
        random = np.random.default_rng(self.seed)
        grain = random.integers(7, size=(2 * self.size[1], self.width, 3), dtype=np.uint8)
        for time, stamp in zip(self.times, self.stamps, strict=True):
            image = self._render(time)
            events = in_time_order(simulator.step(image, stamp))  # an event camera answers to ratios of light
            darkness = float(np.interp(time, [DARK[0] - 0.5, *DARK, DARK[1] + 0.5], [0, 1, 1, 0]))
            if darkness:
                noise = grain[random.integers(self.size[1]) :][: self.size[1]]
                image = cv2.addWeighted(image, 0.004**darkness, noise, darkness, 0)
            yield stamp, image, events

    def _render(self, time: float) -> np.ndarray:
        camera = self._camera(time)
        image = camera.view(paint_ground(self.seed), self.size)
        traffic = [*_TRAFFIC, _LOOK_ALIKE] if self.look_alike else _TRAFFIC
        others = [_on_road(solid, x + speed * time, -18 * np.sign(speed)) for solid, x, speed in traffic]
        mills = [windmill(1.6 * time + x).placed(x, float(road(x)) + 105, 0) for x in (850, 1330, 1980)]
        far_first = sorted(
            [self._target(time), *others, *mills, *_HOUSES], key=lambda each: -each.faces[..., 1].mean()
        )
        camera.draw(image, [*far_first, _ROOF])
        return image

    def _target(self, time: float) -> Solid:
        return _on_road(_TARGET, 540 + _SPEED * time, -18)

    def _camera(self, time: float) -> Camera:
        """The drone surges ahead, hovers in the dark while the car drives past, and catches up."""
        x = 540 + _SPEED * time + 95 * np.sin(0.7 * (time - 1.3))
        aim = np.array([x, 0.45 * road(x) + 0.55 * 560 + 2 * np.sin(2.3 * time), 0])
        bearing, distance = 0.3 * np.sin(0.35 * time - 0.8), 560 + 70 * np.sin(0.5 * time - 0.6)
        position = aim + distance * np.array([0.62 * np.sin(bearing), -0.62 * np.cos(bearing), 0.78])
        turn = self.gimbal(time) if self.gimbal else (0.0, 0.0)
        return Camera(self.camera_matrix, position, aim, 0.025 * np.sin(1.1 * time), turn)
