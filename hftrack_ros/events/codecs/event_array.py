"""EventArray: one struct for each event (uint16 x, uint16 y, time ts, bool polarity).

ROS 1 packs a struct into 13 bytes. CDR aligns each field, not each struct, so from the second event on
x follows the previous polarity after one byte of padding, and two more bytes stand between y and ts.
Seen from two bytes before the array, that is a regular 16-byte record, but for the first x and y.
"""

import numpy as np

from hftrack_ros.events.codecs import Decoded, room_for
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.events.wire import WireReader, WireWriter

_CDR_RECORD = np.dtype(
    {
        "names": ["x", "y", "sec", "nanosec", "p"],
        "formats": ["<i2", "<i2", "<i4", "<u4", "u1"],
        "offsets": [0, 2, 6, 10, 14],
        "itemsize": 16,
    }
)


def decode(reader: WireReader) -> Decoded:
    """Read the array at the cursor."""
    count = reader.number("I")
    if not count:
        return Decoded(Events.empty())
    stride = 13 if reader.ros1 else 16
    data = reader.take(stride * (count - 1) + 13)
    events = room_for(count)

    def column(code: str, offset: int, length: int = count) -> np.ndarray:
        return np.ndarray(length, reader.order + code, data, offset if length else 0, (stride,))

    for axis, offset in ((events.x, 0), (events.y, 2)):
        axis[:1] = column("i2", offset, 1)
        axis[1:] = column("i2", offset + (13 if reader.ros1 else 14), count - 1)
    np.multiply(column("i4", 4), SECOND, out=events.t, dtype=np.int64)
    np.add(events.t, column("u4", 8), out=events.t)
    np.not_equal(column("u1", 12), 0, out=events.p.view(bool))
    return Decoded(events)


def encode(events: Events, size: tuple[int, int], stamp: int, frame_id: str = "") -> bytes:
    """The CDR bytes of an EventArray, which are the same under each of its package names."""
    records = np.zeros(len(events), _CDR_RECORD)
    records["x"], records["y"], records["p"] = events.x, events.y, events.p > 0
    records["sec"], records["nanosec"] = np.divmod(events.t, SECOND)
    data = records.view(np.uint8)
    data[2:6] = data[:4].copy()
    writer = WireWriter(stamp, frame_id).number("I", size[1]).number("I", size[0])
    return writer.finish(len(events), data[2:-1])
