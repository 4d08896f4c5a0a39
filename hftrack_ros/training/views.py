"""Cuts one training clip from a labelled video, with the tracker's own crop and voxel code."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from hftrack_ros.core.config import EVENT_BINS
from hftrack_ros.core.crops import Region, around, crop, square
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.events.simulator import Sensor, Simulator
from hftrack_ros.events.types import SECOND
from hftrack_ros.events.voxels import voxel_grid
from hftrack_ros.models.config import ModelConfig
from hftrack_ros.training.config import RecordedData, Validation

GREY = 0.05  # OSTrack's share of grey clips
BRIGHTNESS = 0.8, 1.2
RECENT_FRAMES = 15  # a second template is at most this many labelled frames old
RECENT_JITTER = 0.25, 0.08  # centre and scale: the tracker, not the user, draws its box


class LabelledCrop(NamedTuple):
    """One crop, with its events and where the target is in it."""

    image: np.ndarray  # (3, size, size) uint8 RGB
    voxels: np.ndarray  # (3, s, s), or empty for a frames-only model
    box: np.ndarray  # centre x, y, w, h over the crop's side
    present: bool


def jitter(box: np.ndarray, centre: float, scale: float, random: np.random.Generator) -> np.ndarray:
    """OSTrack's: a log-normal change of w and h, then a uniform shift in units of the new size."""
    size = box[2:] * np.exp(scale * random.standard_normal(2))
    middle = box[:2] + box[2:] / 2 + centre * math.sqrt(size.prod()) * random.uniform(-0.5, 0.5, 2)
    return np.concatenate([middle - size / 2, size])


def pick_frames(
    usable: np.ndarray, count: int, data: RecordedData, random: np.random.Generator
) -> np.ndarray:
    """Of the usable frames: a template, one just before the clip, and `count` search frames in time order."""
    template = int(random.integers(max(len(usable) - count, 1)))
    reach = min(
        int(np.searchsorted(usable, usable[template] + data.max_gap, "right")), len(usable) - count + 1
    )
    first = int(random.integers(template + 1, max(reach, template + 2)))
    stride = min(data.max_stride, max((len(usable) - 1 - first) // max(count - 1, 1), 1))
    searches = first + np.cumsum([0, *random.integers(1, stride + 1, count - 1)])
    recent = random.integers(max(template, first - RECENT_FRAMES), first)
    return usable[np.array([template, recent, *searches]).clip(max=len(usable) - 1)]


def simulated_voxels(
    before: np.ndarray, image: np.ndarray, region: Region, size: int, random: np.random.Generator
) -> np.ndarray:
    """The voxels that a random sensor would give between two frames.

    Only the region is simulated, and of a large one only four pixels a voxel.
    """
    side = min(region.side, 2 * size)
    sensor = Sensor(threshold=random.uniform(0.12, 0.4), noise_hz=10 ** random.uniform(-1.5, 0.5))
    simulator = Simulator(sensor, int(random.integers(2**32)))
    simulator.restart(crop(before, region, side), 0)
    return voxel_grid(simulator.step(crop(image, region, side), SECOND // 30), (0, 0, side), size)


class Cutter:
    """The random choices of one clip, and its crops."""

    def __init__(
        self, video: Sequence, data: RecordedData, model: ModelConfig, random: np.random.Generator
    ) -> None:
        self.video, self.data, self.model, self.random = video, data, model, random
        self.frame = cache(video.frame)  # simulated events need the frame before, too
        self.augments = not isinstance(data, Validation)
        self.grey, self.mirrored = random.random(2) < (GREY, 0.5)

    def template(self, index: int, recent: bool = False, silent: bool = False) -> LabelledCrop:
        box = self.video.truth.boxes[index]
        if recent:
            box = jitter(box, *RECENT_JITTER, self.random)
        region = around(box.tolist(), self.model.template_factor)
        view = self._view(index, self.frame(index), region, box, self.model.template_size)
        return view._replace(voxels=np.zeros_like(view.voxels)) if silent else view

    def search(self, index: int) -> LabelledCrop:
        data, random, truth = self.data, self.random, self.video.truth
        box = truth.boxes[index]
        reach = data.centre_jitter * min(self.model.search_factor / 4, 1)  # a smaller crop moves less
        looked_for = jitter(box, reach, data.scale_jitter, random)
        region = around(looked_for.tolist(), self.model.search_factor)
        away, hidden = random.random() < data.absent, np.flatnonzero(truth.absent)
        if away and len(hidden) and random.random() < 0.5:
            index = int(random.choice(hidden[abs(hidden - index).argsort(kind="stable")[:RECENT_FRAMES]]))
            view = self._view(index, self.frame(index), region, box, self.model.search_size)
            return view._replace(present=False)
        image = self.frame(index)
        if away:
            x, y = random.uniform(0, image.shape[1::-1])
            region = square(x, y, region.side)
        return self._view(index, image, region, box, self.model.search_size)

    def _view(
        self, index: int, frame: np.ndarray, region: Region, box: np.ndarray, size: int
    ) -> LabelledCrop:
        image, voxels = (
            crop(frame, region, size),
            self._voxels(index, frame, region, size // self.model.event_shrink),
        )
        place = np.concatenate([box[:2] + box[2:] / 2 - region[:2], box[2:]]) / region.side
        if self.augments:
            if self.grey:
                image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
            image = cv2.convertScaleAbs(image, alpha=self.random.uniform(*BRIGHTNESS))
            if {"clip": self.mirrored, "crop": self.random.random() < 0.5, "never": False}[self.data.flip]:
                image, voxels, place[0] = cv2.flip(image, 1), voxels[..., ::-1], 1 - place[0]
        planes = np.stack(cv2.split(image)[::-1])
        return LabelledCrop(
            planes, voxels, place.astype(np.float32), bool((abs(place[:2] - 0.5) < 0.5).all())
        )

    def _voxels(self, index: int, frame: np.ndarray, region: Region, size: int) -> np.ndarray:
        if not self.model.uses_events:
            return np.empty(0, np.float32)
        if (events := self.video.events(index)) is not None:
            return voxel_grid(events, region, size)
        if index == 0 or self.video.has_events:
            return np.zeros((EVENT_BINS, size, size), np.float32)
        return simulated_voxels(self.frame(index - 1), frame, region, size, self.random)
