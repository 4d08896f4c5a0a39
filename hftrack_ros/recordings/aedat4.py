"""iniVation's aedat4 files and live cameras, through dv-processing."""

import heapq
import html
import math
import os
import re
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import dv_processing as dv

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import PathLike
from hftrack_ros.events.types import Events, Frame, Packet
from hftrack_ros.recordings.base import Items, Reading, Recording, choose_camera
from hftrack_ros.recordings.intensity import IntensityRange

_DV_ERRORS = (RuntimeError, ValueError, IndexError, MemoryError)


def to_frame(frame: Any, frame_id: str = "camera", intensity: IntensityRange | None = None) -> Frame:
    """A dv.Frame, stamped at the middle of its exposure."""
    exposure = frame.exposure // timedelta(microseconds=1)
    image = frame.image
    image = cv2.cvtColor(image, cv2.COLOR_BGRA2BGR) if image.shape[2:] == (4,) else image.copy()
    image = (intensity or IntensityRange()).to_8_bits(image)
    return Frame(image, frame.timestamp * 1000 + exposure * 500, frame_id)


def to_packet(store: Any, size: tuple[int, int], frame_id: str = "camera") -> Packet:
    """A dv.EventStore that is not empty, stamped with its last event."""
    array = store.numpy()
    events = Events(array["timestamp"] * 1000, array["x"], array["y"], array["polarity"])
    stamp = int(events.t[-1])
    return Packet(events, size, stamp, frame_id, arrival=stamp)


def open_aedat4(source: PathLike, mend: bool = False, camera: str = "") -> Any:
    """One camera as a dv.io.MonoCameraRecording; with `mend`, what is left of a file that is cut short."""
    path = Path(os.path.expanduser(source))
    cameras = list_cameras(path)
    chosen = [choose_camera(path, cameras, camera)] if len(cameras) > 1 else []
    try:
        with TemporaryDirectory() as folder:
            stand_in = Path(folder, "recording.aedat4")  # dv-processing insists on this suffix, in lower case
            if mend:
                _copy_whole_packets(path, stand_in)
            else:
                stand_in.symlink_to(path.resolve())
            return dv.io.MonoCameraRecording(str(stand_in), *chosen)
    except (*_DV_ERRORS, struct.error) as error:
        raise HftrackError(f"{path}: not an aedat4 file that can be read: {_first_line(error)}") from error


def list_cameras(path: Path) -> list[str]:
    """The sources of the file's streams of events and frames, from the XML in its header."""
    with suppress(OSError), path.open("rb") as file:
        header = file.read(min(int.from_bytes(file.read(18)[14:], "little"), 2**22)).decode(errors="replace")
        streams = re.split(r'<node name="\d+"', header)
        sources = (
            re.search(r'key="source"[^>]*>([^<]+)<', each)
            for each in streams
            if re.search(">(EVTS|FRME)<", each)
        )
        return list(dict.fromkeys(html.unescape(source[1]) for source in sources if source))
    return []


def _copy_whole_packets(path: Path, copy: Path) -> None:
    """Also mark the copy as having no table of contents, which makes dv-processing build one."""
    with path.open("rb") as source, copy.open("wb") as target:
        if (start := source.read(18))[:14] != b"#!AER-DAT4.0\r\n":
            raise ValueError("it is not version 4.0")
        header = bytearray(source.read(struct.unpack_from("<i", start, 14)[0]))  # a FlatBuffer
        (table,) = struct.unpack_from("<I", header)
        (place,) = struct.unpack_from("<H", header, table - struct.unpack_from("<i", header, table)[0] + 6)
        (contents,) = struct.unpack_from("<q", header, table + place) if place else (-1,)
        if place:
            struct.pack_into("<q", header, table + place, -1)
        target.write(start + header)
        while source.tell() != contents and len(head := source.read(8)) == 8:
            size = struct.unpack("<ii", head)[1]
            if size < 0 or len(packet := source.read(size)) < size:
                break
            target.write(head + packet)


class Aedat4(Recording):
    """The frames and events of one camera, which share its clock."""

    kind = "aedat4"

    def __init__(self, path: Path, camera: str = "", bits: int = 0) -> None:
        super().__init__(path)
        cameras, self._bits, self._cut_short = list_cameras(path), bits, False
        self.camera = choose_camera(path, cameras, camera) if cameras else ""
        try:
            file = open_aedat4(path, camera=self.camera)
        except HftrackError:
            file, self._cut_short = open_aedat4(path, True, self.camera), True
        self.has_frames, self.has_events = file.isFrameStreamAvailable(), file.isEventStreamAvailable()

    def _items(self, reading: Reading) -> Items:
        file, intensity = open_aedat4(self.path, self._cut_short, self.camera), IntensityRange(self._bits)
        reading.damage += [f"{self.path}: is damaged: it is cut short"] * self._cut_short
        since = -math.inf if reading.since is None else reading.since // 1000

        def stream(get_next: Any) -> Iterator[Any]:
            try:
                while (item := get_next()) is not None:
                    yield item
            except _DV_ERRORS as error:
                reading.damage.append(f"{self.path}: is damaged: {_first_line(error)}")

        def frames() -> Iterator[Frame]:
            for frame in stream(file.getNextFrame):
                if frame.timestamp < since:
                    reading.skipped += 1
                else:
                    yield to_frame(frame, intensity=intensity)

        streams: list[Iterator[Frame | Packet]] = []
        if reading.events:
            size, stores = tuple(file.getEventResolution()), stream(file.getNextEventBatch)
            streams.append(
                to_packet(each, size) for each in stores if len(each) and each.getHighestTime() >= since
            )
        if reading.frames:
            streams.append(frames())
        yield from heapq.merge(*streams, key=lambda item: item.stamp)


def _first_line(error: Exception) -> str:
    """dv-processing follows its message with a stack trace."""
    return str(error).strip().partition("\n")[0]
