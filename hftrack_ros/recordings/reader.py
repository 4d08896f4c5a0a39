"""Opens every kind of recording. Each reader is imported only when it is needed."""

import math
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from natsort import natsorted

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import PathLike
from hftrack_ros.core.urls import hide_url
from hftrack_ros.events.types import MAX_MEGAPIXELS
from hftrack_ros.recordings.bag_files import is_bag
from hftrack_ros.recordings.bare_video import BareVideo, is_bare
from hftrack_ros.recordings.base import Recording
from hftrack_ros.recordings.folder_layout import FolderLayout
from hftrack_ros.recordings.live import Live, is_live
from hftrack_ros.recordings.pictures import ImageFolder, TiffStack
from hftrack_ros.recordings.time_units import TimeUnits
from hftrack_ros.recordings.video import Video

if TYPE_CHECKING:
    from hftrack_ros.recordings.event_files.base import EventFile

# By their first bytes: formats that are not read, and what to do about each.
_FOREIGN = {
    rb"#!AER-DAT[123]": "is AEDAT 1, 2 or 3, and only aedat4 is read: "
    "convert it with the converter in iniVation's DV",
    rb"Event Stream": "is an Event Stream file: convert it with `faery input file X.es output file X.raw`",
    rb"MATLAB ": "is a MATLAB file: load it with scipy.io or h5py, and save t, x, y and p with numpy.savez",
    rb"\x1f\x8b|BZh\d|\xfd7zXZ|Rar!|7z\xbc\xaf|(?s:.{257})ustar": "is an archive: unpack it first",
    rb"\xff\xfe.\0|\xfe\xff\0": "is UTF-16 text: save it as UTF-8",
    rb"version https://git-lfs": "is only a pointer to a file in Git LFS: fetch that with `git lfs pull`",
    rb"\Z": "is empty",
}


def open_recording(
    source: PathLike,
    image_topic: str = "",
    events_topic: str = "",
    bits: int = 0,
    max_megapixels: float = MAX_MEGAPIXELS,
    event_budget: float = math.inf,
    camera: str = "",
    time_unit: str = "",
) -> Recording:
    """A file, a folder, a webcam or a stream URL. Files are told apart by content, not by suffix.

    The topics apply to bags. `camera` is part of a camera's name, or of its topics'; where there are cameras
    but no topics, either topic serves for it too. `bits` and `max_megapixels` go to `ImageDecoder`, and the
    budget to `EventDecoder`. `time_unit` is for `TimeUnits.parse`.
    """
    units = TimeUnits.parse(time_unit)
    if isinstance(source, str) and is_live(source):
        return Live(source, max_megapixels)
    path = Path(os.path.expanduser(source))
    if path.name == "metadata.yaml" and path.exists():
        path = path.parent
    if not path.is_dir() and not path.is_file():
        raise HftrackError(f"{hide_url(str(path))}: no such file or folder")
    if is_bag(path):
        from hftrack_ros.recordings.bag import Bag

        bag = Bag(path, image_topic, events_topic, camera, bits, max_megapixels, event_budget)
        layout = FolderLayout(path)
        if bag.has_frames or bag.has_events or not (layout.images or layout.events):
            return bag  # Otherwise the bag holds results, and was written into a folder of footage.
    camera = camera or events_topic or image_topic
    recording = (_open_folder if path.is_dir() else _open_file)(path, camera, bits, max_megapixels, units)
    if camera and not recording.camera:
        raise HftrackError(
            f"{path}: is not a bag or a stereo file, so it has no topics or cameras to choose from"
        )
    return recording


def _open_file(path: Path, camera: str, bits: int, max_megapixels: float, units: TimeUnits) -> Recording:
    head = _head(path)
    if head.startswith(b"#!AER-DAT"):
        from hftrack_ros.recordings.aedat4 import Aedat4

        return Aedat4(path, camera, bits)
    if head.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
        return TiffStack(path, bits, max_megapixels)
    if events := _open_events(path, camera, bits, max_megapixels, units):
        return events
    return (BareVideo if is_bare(path, head) else Video)(path, max_megapixels, bits)


def _open_events(
    path: Path, camera: str, bits: int, max_megapixels: float, units: TimeUnits
) -> "EventFile | None":
    head = _head(path)
    if head.startswith(b"\x89HDF"):
        from hftrack_ros.recordings.event_files.hdf5 import Hdf5File

        return Hdf5File(path, camera, bits, max_megapixels, units)
    if head.startswith((b"\x93NUMPY", b"PK\3\4")):
        from hftrack_ros.recordings.event_files.arrays import NumpyFile

        return NumpyFile(path, units.events)
    numbers = re.search(rb"(?:^|[\r\n])\W*\d[-+\d.eE]*[ \t,;\"]+\d|([,;\t]-?[\d.]+){4}", head)
    if numbers and not re.search(rb"[\0-\x08]", head):
        from hftrack_ros.recordings.event_files.text import TextFile

        return TextFile(path, units.events)
    if head.startswith(b"% "):
        from hftrack_ros.recordings.event_files.prophesee import open_prophesee

        return open_prophesee(path)
    return None


def _open_folder(path: Path, camera: str, bits: int, max_megapixels: float, units: TimeUnits) -> Recording:
    """Images, an event file, or both. The images may be in a subfolder, which stands for the whole."""
    layout = FolderLayout(path)
    file, frames = (
        layout.events,
        layout.images and ImageFolder(layout.images, bits, max_megapixels, units.frames),
    )
    if frames and file and not frames.stamped:
        frames.tell(
            f"{file.name} is not used, because nothing gives the images' times; list them in a times.txt"
        )
    elif file:
        if not (events := _open_events(file, camera, bits, max_megapixels, units)):
            raise HftrackError(f"{file}: is not an event file in a known format; the manual lists those")
        events.path, events.folder_layout = layout.root, layout
        if frames:
            events.add_frames(frames)
        return events
    if not frames:
        held = ", ".join(natsorted(each.name for each in path.iterdir())[:5]) or "nothing"
        raise HftrackError(f"{path}: the folder holds no images, events or bag's files, but {held}")
    frames.path, frames.folder_layout = path, layout
    return frames


def _head(path: Path) -> bytes:
    """A file's first bytes, unless they show a kind that is not read."""
    with path.open("rb") as file:
        head = file.read(4096)
    for pattern, advice in _FOREIGN.items():
        if re.match(pattern, head):
            raise HftrackError(f"{path}: {advice}")
    return head
