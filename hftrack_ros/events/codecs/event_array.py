"""EventArray: one struct for each event (uint16 x, uint16 y, time ts, bool polarity).

ROS 1 packs a struct into 13 bytes. CDR aligns each field, not each struct, so from the second event on
x follows the previous polarity after one byte of padding, and two more bytes stand between y and ts.
Seen from two bytes before the array, that is a regular 16-byte record, but for the first x and y.
"""

import numpy as np

from hftrack_ros.events.codecs import checked_count
from hftrack_ros.events.jit import jit
from hftrack_ros.events.slab import Slab
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.events.wire import Buffer, WireReader, WireWriter

_CDR_RECORD = np.dtype(
    {
        "names": ["x", "y", "sec", "nanosec", "p"],
        "formats": ["<i2", "<i2", "<i4", "<u4", "u1"],
        "offsets": [0, 2, 6, 10, 14],
        "itemsize": 16,
    }
)
_SWAPS = np.repeat([1, 3, 0, 1], [4, 8, 2, 2])  # XOR with a byte's place, to reverse each field of an event


def decode(reader: WireReader, raw: Buffer, count: int, slab: Slab) -> Events:
    """The events of the message that has just been read."""
    stride = 13 if reader.ros1 else 16
    data = reader.array(raw, max(stride * (count - 1) + 13, 0))
    slab.reserve(checked_count(count))
    if reader.order == ">":
        at = np.arange(len(data))
        data = data[at ^ _SWAPS[at % 16]]
    return slab.take(_decode(data, count, stride, *slab.arrays, slab.used))


@jit
def _decode(
    data: np.ndarray,
    count: int,
    stride: int,
    t: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    p: np.ndarray,
    first: int,
) -> int:
    def number(at: int, size: int) -> int:
        value = 0
        for k in range(size):
            value |= int(np.int64(data[np.uint64(at + k)])) << 8 * k
        return value

    for i in range(count):
        at, n = i * stride, np.uint64(first + i)
        place = at - 2 if i and stride == 16 else at
        t[n] = np.int32(number(at + 4, 4)) * SECOND + number(at + 8, 4)
        x[n], y[n], p[n] = number(place, 2), number(place + 2, 2), number(at + 12, 1) != 0
    return first + count


def encode(events: Events, size: tuple[int, int], stamp: int, frame_id: str = "") -> bytes:
    """The CDR bytes of an EventArray, which are the same under each of its package names."""
    records = np.zeros(len(events), _CDR_RECORD)
    records["x"], records["y"], records["p"] = events.x, events.y, events.p > 0
    records["sec"], records["nanosec"] = np.divmod(events.t, SECOND)
    data = records.view(np.uint8)
    data[2:6] = data[:4].copy()
    writer = WireWriter(stamp, frame_id).number("I", size[1]).number("I", size[0])
    return writer.finish(len(events), data[2:-1])
