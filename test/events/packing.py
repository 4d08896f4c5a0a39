"""Messages as drivers would send them, serialized by rosbags rather than by our own encoder."""

import numpy as np

from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.recordings.writer import typestore

PACKET, ARRAY = "event_camera_msgs/msg/EventPacket", "dvs_msgs/msg/EventArray"
SIZE = (346, 260)
TYPES = typestore().types


def random_events(count, seed=0, start=0, span=10_000_000, size=SIZE):
    """Whole microseconds, in order."""
    random = np.random.default_rng(seed)
    t = start + np.sort(random.integers(0, span // 1000, count)) * 1000
    return Events(t, *(random.integers(0, side, count) for side in size), random.integers(0, 2, count))


def rows(events):
    return list(zip(*(each.tolist() for each in (events.t, events.x, events.y, events.p)), strict=True))


def time(ns):
    return TYPES["builtin_interfaces/msg/Time"](*divmod(int(ns), SECOND))


def header(stamp, frame_id):
    return TYPES["std_msgs/msg/Header"](time(stamp), frame_id)


def array_message(events, stamp=0, frame_id="dvs", size=SIZE):
    listed = [TYPES["dvs_msgs/msg/Event"](x, y, time(t), bool(p)) for t, x, y, p in rows(events)]
    return TYPES[ARRAY](header(stamp, frame_id), size[1], size[0], listed)


def packet(encoding, data, time_base=0, seq=0, stamp=0, size=SIZE, big_endian=False):
    payload = np.frombuffer(bytes(data), np.uint8)
    message = TYPES[PACKET](
        header(stamp, "dvs"), size[1], size[0], seq, time_base, encoding, big_endian, payload
    )
    return bytes(typestore().serialize_cdr(message, PACKET))


def words(encoding, events, time_base=0):
    """One event at a time, without masks."""
    out = []
    for t, x, y, p in rows(events):
        micros = (t - time_base) // 1000
        if encoding == "evt3":
            out += [0x8000 | micros >> 12 & 0xFFF, 0x6000 | micros & 0xFFF, y, 0x2000 | p << 11 | x]
        elif encoding == "libcaer_cmp":
            out += [micros >> 12, 0x1000 | micros & 0xFFF, 0x2000 | x, 0x3000 | p << 11 | y]
        elif encoding == "libcaer":
            out += [x << 17 | y << 2 | p << 1 | 1, micros % 2**31]
        else:
            out.append(p << 63 | y << 48 | x << 32 | t - time_base)
    return np.array(out, {"libcaer": "<u4", "mono": "<u8"}.get(encoding, "<u2"))
