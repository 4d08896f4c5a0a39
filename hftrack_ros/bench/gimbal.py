"""A simulated pan-tilt camera that looks into a video."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.camera import Lens
from hftrack_ros.datasets.catalog import open_dataset
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.engines.export.scenes import leaves
from hftrack_ros.events.types import SECOND
from hftrack_ros.following.attitude import BODY_FROM_OPTICAL, rotation

VIEW, FOCAL, RATE = (480, 270), 900.0, 30
TICKS = 6  # IMU samples to a frame
TICK = 1 / (RATE * TICKS)
VIDEOS = ("dtb_Gull2", "dtb_Surfing06", "dtb_MountainBike6", "uavdt_S1301")
IMU_KINDS = {  # what each makes of the rates of the camera's body
    "in the optical frame": BODY_FROM_OPTICAL.T,
    "forward-right-down": np.diag([1.0, -1, -1]),
    "on the vehicle": np.zeros((3, 3)),
    "in degrees": np.degrees(np.eye(3)),
}


class Clip(NamedTuple):
    name: str
    frames: Callable[[], Iterator[np.ndarray]]
    boxes: np.ndarray


class Link(NamedTuple):
    """What lies between the camera and the tracker."""

    imu: bool = True
    delay: float = 0.0  # seconds by which images arrive late
    stamped_late: bool = False  # they carry the time of their arrival
    imu_kind: str = ""  # one of `IMU_KINDS`, or empty for the default axes
    transform: bool = False  # the IMU's mounting is known

    def reading(self, gimbal: "Gimbal") -> tuple[tuple[float, ...] | None, tuple[float, ...]]:
        """The IMU's orientation and rates. The other kinds are bare gyros."""
        orientation, rates = gimbal.imu()
        return (None, tuple(IMU_KINDS[self.imu_kind] @ rates)) if self.imu_kind else (orientation, rates)

    def stamp(self, exposure: int) -> int:
        return exposure + round(self.stamped_late * self.delay * SECOND)

    def __str__(self) -> str:
        late = f", {'stamped' if self.stamped_late else 'arriving'} {1000 * self.delay:.0f} ms late"
        imu = f"IMU {self.imu_kind}".strip() + " with its transform" * self.transform
        return (imu if self.imu else "no IMU") + late * bool(self.delay)


def clips(folder: Path | None) -> list[Clip]:
    """Those of `VIDEOS` if the folder has them, or else all its videos; with no folder, a generated one."""
    if folder is None:
        return [steady_clip()]
    every = [each for each in open_dataset(folder) if each.start == 0]
    chosen = [each for each in every if each.name in VIDEOS] or every
    return [Clip(each.name, partial(_frames, each), each.boxes) for each in chosen]


def _frames(video: Sequence) -> Iterator[np.ndarray]:
    return (image for image, _ in video.stream(events=False))


def steady_clip(frames: int = 120, speed: int = 4) -> Clip:
    """A patch that crosses a still scene at this many pixels a frame."""
    random = np.random.default_rng(0)
    scene = cv2.resize(leaves(random) // 2 + 60, (1280, 720))
    patch = cv2.resize(random.integers(0, 256, (4, 4, 3), np.uint8), (44, 44))
    lefts = [620 + speed * (index - frames // 2) for index in range(frames)]

    def play() -> Iterator[np.ndarray]:
        for left in lefts:
            frame = scene.copy()
            frame[320:364, left : left + 44] = patch
            yield frame

    return Clip("generated", play, np.array([(left, 320, 44, 44) for left in lefts], float))


def _pinhole(size: tuple[int, ...]) -> Lens:
    return Lens.with_field_of_view(2 * math.degrees(math.atan(size[0] / 2 / FOCAL)), (size[0], size[1]))


class Gimbal:
    """The video is a flat picture in front of it, and it starts aimed at the first box.

    It takes up a commanded rate with the time constant `response`. Its base sways at 1 Hz, by `sway` rad/s.
    """

    lens = _pinhole(VIEW)

    def __init__(self, clip: Clip, response: float = 0.05, sway: float = 0.0) -> None:
        self.clip, self._response, self._sway = clip, response, sway
        self._frames, self._index, self._time = clip.frames(), 0, 0.0
        self._frame = next(self._frames)
        self._world = _pinhole(self._frame.shape[1::-1])
        x, y, z = self._ray(0)
        self._angles = np.array([math.atan2(y, math.hypot(x, z)), -math.atan2(x, z)])
        self._rates, self.command = np.zeros(2), (0.0, 0.0)  # pitch and yaw

    def show(self, index: int) -> None:
        """Move the video on to this frame."""
        for _ in range(index - self._index):
            self._frame, self._index = next(self._frames), self._index + 1

    def advance(self, seconds: float) -> None:
        self._time += seconds
        wanted = np.add(self.command, self._sway * math.cos(math.tau * self._time))
        change = (wanted - self._rates) * -math.expm1(-seconds / self._response)
        self._angles = self._angles + wanted * seconds - change * self._response
        self._rates = self._rates + change

    def imu(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The body's orientation as x, y, z, w, and its rates."""
        (sp, sy), (cp, cy) = np.sin(self._angles / 2).tolist(), np.cos(self._angles / 2).tolist()
        pitch, (tilt, pan) = self._angles[0], self._rates.tolist()
        return (-sp * sy, sp * cy, cp * sy, cp * cy), (-pan * math.sin(pitch), tilt, pan * math.cos(pitch))

    def view(self) -> np.ndarray:
        """Past the video's edge it sees grey."""
        return cv2.warpPerspective(self._frame, self._homography(), VIEW, borderValue=(128,) * 3)

    def box(self) -> Box:
        """The labelled box in the view."""
        x, y, w, h = self.clip.boxes[self._index]
        edges = np.array([[[x, y + h / 2], [x + w, y + h / 2], [x + w / 2, y], [x + w / 2, y + h]]]) - 0.5
        seen = cv2.perspectiveTransform(edges, self._homography())[0] + 0.5
        (left, _), (right, _), (_, top), (_, bottom) = seen.tolist()
        return Box(left, top, right - left, bottom - top)

    def error(self) -> float:
        """Pixels from the view's centre to the labelled box's; NaN where the target is absent."""
        x, y, z = self._turn() @ self._ray(self._index)
        return FOCAL * math.hypot(x, y) / max(z, 1e-3)

    def true_rate(self) -> np.ndarray:
        """The angular velocity of the line of sight to the labelled box, in the optical frame."""
        before = max(self._index - 1, 0)
        return self._turn() @ np.cross(self._ray(before), self._ray(before + 1)) * RATE

    def _ray(self, index: int) -> np.ndarray:
        ray = self._world.bearing_of(Box(*self.clip.boxes[index]))
        assert ray is not None
        return ray

    def _turn(self) -> np.ndarray:
        """From the video's optical frame to the camera's."""
        pitch, yaw = self._angles
        body = rotation(np.array([0, 0, yaw])) @ rotation(np.array([0, pitch, 0]))
        return BODY_FROM_OPTICAL.T @ body.T @ BODY_FROM_OPTICAL

    def _homography(self) -> np.ndarray:
        return self.lens.matrix @ self._turn() @ np.linalg.inv(self._world.matrix)
