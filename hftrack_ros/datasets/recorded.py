"""A video, a bag or an aedat4 file as footage."""

import os
import pickle
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np

from hftrack_ros.datasets.footage import Footage, to_bgr
from hftrack_ros.errors import HftrackError
from hftrack_ros.events.types import Events, Frame
from hftrack_ros.recordings.base import Recording
from hftrack_ros.recordings.pictures import Video

VIDEO_SUFFIXES = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".webm")


class Recorded(Footage):
    """Recordings only stream. For access by index, each process first copies one to a nameless scratch file,
    with the frames as JPEG of quality 98.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.has_events = self._open().has_events
        self._copies: dict[int, list[tuple[tuple[int, int], ...]]] = {}

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_copies": {}}

    def _open(self) -> Recording:
        if self._path.suffix.lower() in VIDEO_SUFFIXES:
            return Video(self._path, max_megapixels=16)
        from hftrack_ros.recordings.reader import open_recording  # videos must work without rosbags

        return open_recording(self._path)

    def stream(self, events: bool) -> Iterator[tuple[np.ndarray, Events | None]]:
        items = self._open().read(events=events)
        if not (events and self.has_events):
            yield from ((to_bgr(item.image), None) for item in items if isinstance(item, Frame))
            return
        from hftrack_ros.tracking.pipeline import Pipeline

        aligned, reason = False, ""
        for step in Pipeline(None).run(items):
            aligned, reason = aligned or bool(step.events), step.frames_alone or reason
            yield to_bgr(step.frame.image), step.events or Events.empty()
        if not aligned and reason:
            raise HftrackError(f"{self._path}: no frame got any events: {reason}")

    def prepare(self) -> int:
        return len(self._copy())

    def frame(self, index: int) -> np.ndarray:
        return cv2.imdecode(_load(*self._copy()[index][0]), cv2.IMREAD_COLOR)

    def events(self, index: int) -> Events | None:
        return _load(*self._copy()[index][1])

    def _copy(self) -> list[tuple[tuple[int, int], ...]]:
        """Where each frame and its events lie in this process's scratch file."""
        if (process := os.getpid()) not in self._copies:
            self._copies[process] = [
                (_store(cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 98))[1]), _store(events))
                for image, events in self.stream(events=True)
            ]
        return self._copies[process]


@cache
def _scratch(process: int) -> IO[bytes]:
    return tempfile.TemporaryFile()


def _store(item: object) -> tuple[int, int]:
    file = _scratch(os.getpid())
    offset, size = file.tell(), file.write(pickle.dumps(item))
    file.flush()
    return offset, size


def _load(offset: int, size: int) -> Any:
    return pickle.loads(os.pread(_scratch(os.getpid()).fileno(), size, offset))
