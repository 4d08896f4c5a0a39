"""A user's own footage: a folder with labels and one recording of any kind."""

from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.footage import Footage
from hftrack_ros.datasets.labels import MOST_PIXELS, Truth, read_boxes, read_names
from hftrack_ros.datasets.recorded import Recorded, RecordedImages
from hftrack_ros.datasets.sequence import Sequence
from hftrack_ros.pipeline.parameters import ParameterFile
from hftrack_ros.recordings.bag_files import is_bag, storage_files
from hftrack_ros.recordings.pictures import find_images, list_images
from hftrack_ros.recordings.reader import open_recording

_VIDEOS = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".webm")
_RARER_VIDEOS = (".flv", ".h264", ".h265", ".hevc", ".m2ts", ".mjpeg", ".mpeg", ".mts", ".ogv", ".ts", ".wmv")
_EVENT_FILES = (".dat", ".h5", ".hdf5", ".npy", ".npz", ".raw")


class Own(Sequence):
    """Three more files are optional: `attributes.txt` with one name a line, `topics.txt` with a bag's image
    topic and then its event topic, and the tracker node's parameter file for the rig as `params.yaml`.
    """

    def _read_truth(self) -> Truth:
        truth = Truth.of(read_boxes(self.label_file), self._lines("attributes.txt"))
        if (far := (abs(truth.boxes) > MOST_PIXELS).any(axis=1)).any():
            raise HftrackError(f"{self.label_file}: box {far.argmax() + 1} is too large to be in pixels")
        return truth

    def _lines(self, name: str) -> tuple[str, ...]:
        return tuple(read_names(file)) if (file := self._beside(name)).is_file() else ()

    def _open_footage(self) -> Footage:
        params = next(filter(Path.is_file, map(self._beside, ("params.yaml", "params.yml"))), None)
        options, found = ParameterFile(params).options, next(filter(None, self._candidates()), None)
        if not found:
            raise HftrackError(f"{self.folder}: has labels, but no video, bag, event file or images")
        if len(found) > 1:
            names = ", ".join(path.name for path in found)
            raise HftrackError(f"{self.label_file}: could belong to any of {names}; keep only one of them")
        if found[0].is_dir() and found[0] not in self._bags() and (images := list_images(found[0])):
            return RecordedImages(images, options)
        footage = Recorded(found[0], options, *self._lines("topics.txt")[:2])
        if not footage.has_frames:
            footage.label_stamps = self._label_stamps()
        return footage

    def _label_stamps(self) -> list[int]:
        raise HftrackError(
            f"{self.label_file}: the recording has no frames, so the labels need a stamp column"
        )

    @property
    def _timed(self) -> bool:
        """Whether the labels go by time, as those of events alone must."""
        return False

    def _fits(self, images: int) -> bool:
        """Whether the labels could be those of this many images."""
        return images == len(self.truth)

    def _entries(self) -> list[Path]:
        return sorted(entry for entry in self.folder.iterdir() if not entry.name.startswith("."))

    def _bags(self) -> list[Path]:
        """The ROS 2 bags. This folder is one if it has a bag's files, and none of them holds results."""
        inner = [entry for entry in self._entries() if entry.is_dir() and _ros2_files(entry)]
        loose = _ros2_files(self.folder)
        inputs = (
            loose if self._beside("metadata.yaml").is_file() else list(filterfalse(_holds_results, loose))
        )
        return inner + ([self.folder] if loose and inputs == loose else inputs)

    def _candidates(self) -> Iterator[list[Path]]:
        """What could be the footage, likeliest kind first.

        Images that fit the labels come before a video, which is then most likely an overlay of them. So do
        events, if the labels go by time.
        """
        entries = self._entries()
        folders = [self.folder, *filter(Path.is_dir, entries)]

        def files(*suffixes: str) -> list[Path]:
            return [entry for entry in entries if entry.suffix.lower() in suffixes and entry.is_file()]

        yield [*self._bags(), *files(".bag", ".aedat4")]
        yield [video for video in files(*_VIDEOS) if video.stem.lower() == "video"]
        counts = {folder: count for folder in folders if (count := len(find_images(folder)))}
        yield [folder for folder, count in counts.items() if self._fits(count)]
        texts = [entry for entry in entries if entry.name.lower() in ("events.txt", "events.csv")]
        events, series = files(*_EVENT_FILES) or texts, [each for each in counts if counts[each] > 1]
        yield events if self._timed and not series else []
        yield files(*_VIDEOS)
        yield series
        yield list(filter(is_bag, folders[1:]))  # the parts of a ROS 1 bag
        yield events
        yield files(*_RARER_VIDEOS, ".tif", ".tiff")
        yield list(counts)


def _ros2_files(folder: Path) -> list[Path]:
    return [file for file in storage_files(folder) if file.suffix.lower() != ".bag"]


def _holds_results(bag: Path) -> bool:
    """Whether a bag's file has only our own messages, as from `hftrack track --out`."""
    try:
        return all(topic.msgtype.startswith("hftrack_ros/") for topic in open_recording(bag).topics)
    except HftrackError:
        return False  # opening it as footage will say what is wrong
