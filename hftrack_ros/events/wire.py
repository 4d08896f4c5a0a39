"""Read and write the flat fields of a serialized ROS message, leaving its big array in place."""

import struct

import numpy as np

from hftrack_ros.errors import HftrackError
from hftrack_ros.events.types import SECOND

Buffer = bytes | bytearray | memoryview

_LAYOUTS = {order: {code: struct.Struct(order + code) for code in "BiIQ"} for order in "<>"}


class WireReader:
    """A cursor over one message: ROS 2's aligned CDR, or ROS 1's packed little-endian form."""

    def __init__(self, raw: Buffer, ros1: bool = False) -> None:
        self._data = memoryview(raw).toreadonly()
        self._position = 0
        self.ros1 = ros1
        self.order = "<"
        if not ros1:
            kind = bytes(self.take(4)[:2])
            if kind not in (b"\0\0", b"\0\1"):
                raise HftrackError(f"the message is not plain CDR: it starts with {kind.hex()}")
            self.order = "<" if kind[1] else ">"
        self._layouts = _LAYOUTS[self.order]

    def take(self, count: int) -> memoryview:
        """The next `count` bytes, not copied."""
        start, self._position = self._position, self._position + count
        if self._position > len(self._data):
            raise self._cut_short()
        return self._data[start : self._position]

    def number(self, code: str) -> int:
        """The next integer, of this `struct` code."""
        layout, at = self._layouts[code], self._position
        if not self.ros1:
            at += -(at - 4) % layout.size
        self._position = at + layout.size
        if self._position > len(self._data):
            raise self._cut_short()
        return layout.unpack_from(self._data, at)[0]

    def _cut_short(self) -> HftrackError:
        return HftrackError(f"the message is cut short: {len(self._data)} bytes of {self._position}")

    def blob(self) -> memoryview:
        """The next uint8[]."""
        return self.take(self.number("I"))

    def text(self) -> str:
        """The next string, cut to a length that is fit for an error message."""
        return str(self.blob()[:256], "utf-8", "replace").rstrip("\0")

    def header(self) -> tuple[int, str]:
        """The stamp in nanoseconds and the frame id of a std_msgs/Header."""
        if self.ros1:
            self.take(4)  # seq
        return self.number("i") * SECOND + self.number("I"), self.text()


class WireWriter:
    """Builds a little-endian CDR message that starts with a std_msgs/Header."""

    def __init__(self, stamp: int, frame_id: str) -> None:
        self._data = bytearray(b"\0\1\0\0")
        self.number("i", stamp // SECOND).number("I", stamp % SECOND).text(frame_id)

    def number(self, code: str, value: int) -> "WireWriter":
        """Append an integer of this `struct` code."""
        padding = -(len(self._data) - 4) % struct.calcsize(code)
        self._data += bytes(padding) + struct.pack("<" + code, value)
        return self

    def text(self, value: str) -> "WireWriter":
        """Append a string."""
        encoded = value.encode() + b"\0"
        self.number("I", len(encoded))
        self._data += encoded
        return self

    def finish(self, count: int, payload: Buffer | np.ndarray) -> bytes:
        """The whole message, ending in an array of `count` elements that `payload` holds."""
        self.number("I", count)
        return b"".join((self._data, payload))  # type: ignore[arg-type]
