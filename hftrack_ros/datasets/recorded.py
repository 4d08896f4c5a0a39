"""Anything that `hftrack track` reads, as footage."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.footage import Footage, ImageFiles, Sample, to_bgr
from hftrack_ros.datasets.frame_copy import FrameCopy
from hftrack_ros.events.types import Events, Frame
from hftrack_ros.pipeline.options import Options
from hftrack_ros.recordings.base import Recording
from hftrack_ros.recordings.reader import open_recording


class Recorded(Footage):
    """Recordings only stream, so the first access by index copies one to a scratch file.

    One with no frames gives black ones, one for each window of events. Windows end at `label_stamps` too.
    """

    def __init__(self, path: Path, options: Options, image_topic: str = "", events_topic: str = "") -> None:
        self._path, self._options, self._topics = path, options, (image_topic, events_topic)
        self._copy: FrameCopy | None = None
        recording = self._open()
        self.has_frames, self.has_events = recording.has_frames, recording.has_events
        self.label_stamps: list[int] = []

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_copy": None}

    def _open(self) -> Recording:
        return open_recording(
            self._path, *self._topics, self._options.image_bits, self._options.max_megapixels
        )

    def stream(self, events: bool) -> Iterator[Sample]:
        if not self.has_frames:
            return self._windows()
        return self._aligned() if events and self.has_events else _frames(self._open())

    def _aligned(self) -> Iterator[Sample]:
        aligned, reason = False, ""
        for each in self._observations(events_only=False):
            assert each.image is not None
            aligned, reason = aligned or bool(each.events), each.frames_alone or reason
            still = None if each.frames_alone else Events.empty()  # No events is not the same as no sensor.
            yield Sample(each.stamp, to_bgr(each.image), each.events or still)
        if not aligned and reason:
            raise HftrackError(
                f"{self._path}: no frame has events: {reason} (set the options in params.yaml)"
            )

    def _observations(self, events_only: bool) -> Iterator[Any]:
        from hftrack_ros.pipeline.observations import align

        return align(
            self._open().read(strict=True), self._options.model_copy(update={"events_only": events_only})
        )

    @cached_property
    def _ends(self) -> list[int]:
        """Where the node would end each window, with the nearest end moved to each label's time."""
        ends = np.array([each.stamp for each in self._observations(events_only=True)], np.int64)
        if not len(ends):
            raise HftrackError(f"{self._path}: has no frames or events")
        if (np.diff(ends) < 0).any():
            raise HftrackError(f"{self._path}: its events go back in time, so labels cannot be placed in it")
        reach = round(self._options.window_time * 1e9)
        labels = [stamp for stamp in self.label_stamps if ends[0] - reach < stamp < ends[-1] + reach]
        return np.union1d(np.delete(ends, nearest(ends, labels)), np.array(labels, np.int64)).tolist()

    def _windows(self) -> Iterator[Sample]:
        cut, held, start = self._observations(events_only=True), [Events.empty()], None
        reached, black = -np.inf, np.empty(0)
        for end in self._ends:
            while reached < end and (each := next(cut, None)):
                reached, shape = each.stamp, (*each.size[::-1], 3)
                black = black if black.shape == shape else np.zeros(shape, np.uint8)
                held.append(each.events or Events.empty())
            events = Events.join(held)
            yield Sample(end, black, replace(events[events.t < end], start=start, end=end))
            held, start = [events[events.t >= end]], end

    def prepare(self) -> int:
        return self._copied().prepare()

    def _copied(self) -> FrameCopy:
        self._copy = self._copy or FrameCopy(enumerate(self.stream(events=True)))
        return self._copy

    def frame(self, index: int) -> np.ndarray:
        return self._copied().frame(index)

    def events(self, index: int) -> Events | None:
        return self._copied().events(index)


class RecordedImages(Recorded):
    """A folder of images. It streams as a recording does, with their stamps, and needs no copy."""

    def __init__(self, files: list[Path], options: Options) -> None:
        super().__init__(files[0].parent, options)
        self._files, self.count = ImageFiles(files, options.image_bits), len(files)

    def prepare(self) -> int:
        return self._files.prepare()

    def frame(self, index: int) -> np.ndarray:
        return self._files.frame(index)

    def events(self, index: int) -> Events | None:
        return super().events(index) if self.has_events else None


def nearest(stamps: np.ndarray, wanted: Iterable[int]) -> np.ndarray:
    """For each wanted time, the index of the nearest of the ordered stamps."""
    times = np.array(list(wanted), np.int64)
    after = np.searchsorted(stamps, times).clip(max=len(stamps) - 1)
    before = (after - 1).clip(min=0)
    return np.where(abs(stamps[before] - times) <= abs(stamps[after] - times), before, after)


def _frames(recording: Recording) -> Iterator[Sample]:
    items = recording.read(events=False, strict=True)
    return (Sample(item.stamp, to_bgr(item.image), None) for item in items if isinstance(item, Frame))


def copy_frames(recording: Recording, frames: range) -> FrameCopy:
    """These frames of a recording, by their numbers in it."""
    copy = FrameCopy(islice(enumerate(_frames(recording)), frames.start, frames.stop))
    if copy.prepare() < len(frames):
        raise HftrackError(f"{recording.path}: ends before frame {frames[-1]}; frames count from 0")
    return copy
