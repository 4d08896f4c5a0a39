"""Image files that were exported from an aedat4, with that file's events."""

import os
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.footage import ImageFiles, to_bgr
from hftrack_ros.events.types import Events, Frame, as_events

_SAME_PICTURE = 8.0  # mean difference in grey levels; export as JPEG costs about 1


class ExportedImages(ImageFiles):
    """`first` is the frame of the aedat4 that the first image is thought to be.

    Downloads pair some videos with the wrong file or the wrong numbers, so the images are compared.
    A frame's events are those since the frame before or, with `ahead`, those until the next.
    """

    has_events = True

    def __init__(self, files: list[Path], recording: Path, first: int, ahead: bool = False) -> None:
        super().__init__(files)
        self._recording, self._first, self._ahead = recording, first, ahead

    def stamp(self, index: int) -> int:
        return int(self._windows[index, 1]) * 1000 if self._readable else super().stamp(index)

    @cached_property
    def _readable(self) -> bool:
        """A frames-only model runs even where the aedat4 is wrong, or cannot be read."""
        try:
            return len(self._windows) > 0
        except (HftrackError, ModuleNotFoundError):
            return False

    def events(self, index: int) -> Events:
        start, end = map(int, self._windows[index])
        if end <= start:
            return Events.empty()
        try:
            found = as_events(_opened(self._recording, os.getpid()).getEventsTimeRange(start, end))
        except (RuntimeError, ValueError, IndexError) as error:
            raise HftrackError(f"{self._recording}: its events are damaged at frame {index + 1}") from error
        return Events(found.t, found.x, found.y, found.p, start * 1000, end * 1000)

    @cached_property
    def _windows(self) -> np.ndarray:
        """Each image's start and end in microseconds."""
        from hftrack_ros.recordings.aedat4 import Aedat4  # dv-processing is an extra

        items = Aedat4(self._recording).read(events=False)
        frames = [(each.stamp // 1000, _thumbnail(each.image)) for each in items if isinstance(each, Frame)]
        count = len(self._names)
        if len(frames) < max(count, 2):
            raise HftrackError(f"{self._recording}: has {len(frames)} frames for {count} images")
        stamps, thumbnails = (np.array(column) for column in zip(*frames, strict=True))
        first = self._place(thumbnails) + self._ahead
        edges = np.pad(stamps, 1, "reflect", reflect_type="odd")[first : first + count + 1]
        return np.column_stack([edges[:-1], edges[1:]])

    def _place(self, thumbnails: np.ndarray) -> int:
        """The frame of the aedat4 that the first image is."""
        count = len(self._names)
        places = len(thumbnails) - count + 1
        probes = {0, count // 2, count - 1}
        differences = np.mean(
            [
                np.abs(thumbnails[at : at + places] - _thumbnail(self.frame(at))).mean(axis=(1, 2))
                for at in probes
            ],
            axis=0,
        )
        best = int(differences.argmin())
        if differences[best] > _SAME_PICTURE:
            raise HftrackError(f"{self._recording}: does not hold the frames in {self._folder}")
        as_thought = self._first < places and differences[self._first] <= 1.1 * differences[best] + 0.05
        return self._first if as_thought else best


def _thumbnail(image: np.ndarray) -> np.ndarray:
    return cv2.resize(to_bgr(image), (43, 32), interpolation=cv2.INTER_AREA).mean(axis=2, dtype=np.float32)


@lru_cache(maxsize=16)
def _opened(path: Path, process: int) -> Any:
    """A forked loader must not share its parent's file position, so each process opens its own."""
    from hftrack_ros.recordings.aedat4 import open_aedat4

    return open_aedat4(path)
