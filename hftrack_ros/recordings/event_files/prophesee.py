"""Prophesee's .raw and .dat files: lines of text that start with %, then words."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.events.codecs import evt3
from hftrack_ros.events.codecs.evt2 import Evt2Decoder
from hftrack_ros.events.codecs.masks import MaskDecoder
from hftrack_ros.events.types import Events
from hftrack_ros.recordings.base import Reading
from hftrack_ros.recordings.event_files.base import MAX_SIDE, Block, Blocks, EventFile

# The words that follow may start with a % or a line feed, so a line needs its space, and has one ending.
_LINE = re.compile(rb"% [ \t]*([!-~]*)[ \t]*([^\x00-\x08\n]*?)[ \t\r]*\n")
_WORDS: dict[str, np.dtype] = {"2": np.dtype("<u4"), "21": np.dtype("<u8"), "3": np.dtype("<u2")}
_VGA, _HD = (640, 480), (1280, 720)
# Older headers give no size, but name the sensor or its plugin.
_SENSORS = {r"genx?320": (320, 320), r"imx6[34]7": (640, 512), r"imx6[34]6|gen4": _HD, r"gen3": _VGA}
# The oldest give only the board's number, which stands for a size and, unless one is named, a format.
_SYSTEMS = {
    str(number): facts
    for facts, numbers in {
        ("2.0", _VGA): (21, 23, 25, 28, 29, 33, 34, 35, 41, 151, 153, 161, 162),
        ("3.0", _VGA): (40,),
        ("2.0", _HD): (26, 31, 39),
        ("3.0", _HD): (30, 46, 48, 49, 50),
    }.items()
    for number in numbers
}
_BLOCK_BYTES = 2**18
_DAT_EVENT = np.dtype([("t", "<u4"), ("address", "<u4")])
_DAT_KINDS = (0, 12)  # Event2d and EventCD


def open_prophesee(path: Path) -> EventFile:
    """The reader that the header calls for."""
    with path.open("rb") as file:
        head = file.read(2**16)
    header: dict[str, str] = {}
    start = 0
    while "end" not in header and (line := _LINE.match(head, start)):
        header[line[1].decode().lower()], start = line[2].decode(errors="replace"), line.end()
    if "evt" in header or "format" in header or ("data" not in header and "version" not in header):
        return RawFile(path, header, start)
    return DatFile(path, header, start)


def _size(header: dict[str, str]) -> tuple[int, int] | None:
    stated = header | dict(re.findall(r"(\w+)=(\d+)", header.get("format", "")))
    if stated.get("width", "").isdigit() and stated.get("height", "").isdigit():
        return int(stated["width"]), int(stated["height"])
    if geometry := re.fullmatch(r"(\d+)x(\d+)", header.get("geometry", "")):
        return int(geometry[1]), int(geometry[2])
    generation = header.get("sensor_generation", header.get("generation"))
    names = f"{header.get('sensor_name')} {header.get('plugin_name')} gen{generation}".lower()
    return next((size for pattern, size in _SENSORS.items() if re.search(pattern, names)), _system(header)[1])


def _system(header: dict[str, str]) -> tuple[str, tuple[int, int] | None]:
    return _SYSTEMS.get(header.get("system_id", ""), ("", None))


class _WordFile(EventFile):
    def __init__(self, path: Path, header: dict[str, str], start: int, word: np.dtype) -> None:
        super().__init__(path)
        self.size, self._start, self._word = _size(header), start, word

    def _words(self, reading: Reading) -> Iterator[np.ndarray]:
        with self.file.open("rb") as file:
            file.seek(self._start)
            while data := file.read(_BLOCK_BYTES):
                if len(data) % self._word.itemsize:
                    self._damaged(reading, "it is cut short")
                if bytes(4096) in data:
                    self._damaged(reading, "part of it is blank (all zeros)")
                yield np.frombuffer(data, self._word, len(data) // self._word.itemsize)


class RawFile(_WordFile):
    """EVT 2.0, 2.1 or 3.0. Times wrap and words build on each other, so a later start is decoded up to."""

    def __init__(self, path: Path, header: dict[str, str], start: int) -> None:
        name = header.get("format", "").partition(";")[0] or f"EVT{header.get('evt', _system(header)[0])}"
        self._version = re.sub(r"^EVT|\.0$|\.", "", name.upper())
        if self._version not in _WORDS:
            fault = f"is a Prophesee file in {name}" if self._version else "has a header that names no format"
            raise HftrackError(
                f"{path}: {fault}, and only EVT 2.0, 2.1 and 3.0 are read; "
                "convert it with Metavision's `metavision_file_to_dat`"
            )
        super().__init__(path, header, start, _WORDS[self._version])
        self.kind = f"Prophesee raw (EVT {'.'.join(self._version.ljust(2, '0'))})"

    def _blocks(self, reading: Reading) -> Blocks:
        starting = self._version == "3"
        decoder = MaskDecoder(evt3.DIALECT) if starting else Evt2Decoder()
        for words in self._words(reading):
            if starting and len(highs := np.flatnonzero(words >> 12 == evt3.TIME_HIGH)):
                # Writers leave out a first low time of zero, which the decoder would wait for.
                words = np.frombuffer(
                    np.insert(words, highs[0] + 1, evt3.TIME_LOW << 12).tobytes(), words.dtype
                )
            events, _, _, unknown, _, triggers = decoder.decode(words, 0)
            if starting:  # a recording begins in mid-stream, with columns whose row went before it
                events, starting = events[(events.x < MAX_SIDE) & (events.y < MAX_SIDE)], not len(highs)
            if unknown:
                self._damaged(reading, "some of its words are of no known type")
            yield Block(events, triggers)


class DatFile(_WordFile):
    """Two bytes for the kind and size of an event, then a time in microseconds and an address for each."""

    kind = "Prophesee dat"

    def __init__(self, path: Path, header: dict[str, str], start: int) -> None:
        with path.open("rb") as file:
            marks = os.pread(file.fileno(), 2, start)
        if len(marks) < 2 or marks.startswith(b"%"):
            raise HftrackError(f"{path}: is damaged: it is cut short in its header")
        if marks[0] not in _DAT_KINDS or marks[1] != _DAT_EVENT.itemsize:
            raise HftrackError(
                f"{path}: is a Prophesee .dat file, but not of CD events: give the _cd.dat file"
            )
        super().__init__(path, header, start + 2, _DAT_EVENT)
        # Bits of x and of y, and the bit of the polarity.
        self._layout = (9, 8, 17) if header.get("version", "0") in ("0", "1") else (14, 14, 28)

    def _blocks(self, reading: Reading) -> Blocks:
        x_bits, y_bits, polarity = self._layout
        last = wraps = 0
        for words in self._words(reading):
            if not len(words):
                continue
            events, address = Events.empty(len(words)), np.ascontiguousarray(words["address"])
            t = events.t
            t[:] = words["t"]
            if max(last, t.max()) - t.min() > 2**31:  # the counter wraps every 71 minutes
                steps = np.diff(t, prepend=last)
                turns = np.cumsum(steps < -(2**31))
                last, t[:] = t.item(-1), t + ((wraps + turns) << 32)
                wraps += turns.item(-1)
            else:
                last = t.item(-1)
                t += wraps << 32
            t *= 1000
            events.x[:] = address & (2**x_bits - 1)
            events.y[:] = address >> x_bits & (2**y_bits - 1)
            events.p[:] = address >> polarity & 1
            yield Block(events)
