"""From the serialized messages of any event driver to packets of events."""

import math

import numpy as np

from hftrack_ros.errors import HftrackError
from hftrack_ros.events.codecs import Decoded, event_array, evt3, libcaer, libcaer_cmp, mono
from hftrack_ros.events.codecs.evt3 import Evt3
from hftrack_ros.events.codecs.shedding import Shedder, compile_shedding
from hftrack_ros.events.jit import jit
from hftrack_ros.events.types import SECOND, Packet
from hftrack_ros.events.wire import Buffer, WireReader

PACKED_TYPES = ("event_camera_msgs/msg/EventPacket", "event_array_msgs/msg/EventArray")
MAX_SENSOR_SIDE = 4096

# encoding: bytes in a word, and in the smallest whole unit
_ENCODINGS = {"evt3": (2, 2), "libcaer_cmp": (2, 2), "libcaer": (4, 8), "mono": (8, 8)}
_STATELESS = {"libcaer_cmp": libcaer_cmp.decode, "libcaer": libcaer.decode, "mono": mono.decode}
_MASKED = {"evt3": (evt3.YIELDS, evt3.ADDR_X), "libcaer_cmp": (libcaer_cmp.YIELDS, libcaer_cmp.ADDR_Y)}


def is_event_type(msgtype: str) -> bool:
    """Whether `EventDecoder` reads this type. EventArray is the same message in every package but one."""
    return msgtype in PACKED_TYPES or msgtype.endswith("/EventArray")


class EventDecoder:
    """Decodes one topic's messages, in order. It notices lost messages and a publisher that starts again.

    With a `budget`, in million events a second, it may shed part of a flood undecoded.
    """

    def __init__(self, msgtype: str, ros1: bool = False, budget: float = math.inf) -> None:
        if not is_event_type(msgtype):
            raise HftrackError(f"{msgtype} is neither an EventArray nor an event_camera_msgs/msg/EventPacket")
        self._packed, self._ros1 = msgtype in PACKED_TYPES, ros1
        self._evt3, self._shedder = Evt3(), Shedder(budget)
        self._last: tuple[int, int] | None = None  # sequence number and stamp

    def decode(self, raw: Buffer, arrival: int | None = None) -> Packet:
        """The message's events, all inside the sensor. Malformed bytes raise HftrackError."""
        reader = WireReader(raw, self._ros1)
        stamp, frame_id = reader.header()
        height, width = reader.number("I"), reader.number("I")
        if max(width, height) > MAX_SENSOR_SIDE:
            raise HftrackError(
                f"a {width}x{height} event sensor is past the limit of {MAX_SENSOR_SIDE} a side"
            )
        found, lost, shed = (
            self._unpack(reader, stamp) if self._packed else (event_array.decode(reader), 0, 0)
        )
        events = found.events
        if len(events):
            if not width or not height:
                raise HftrackError(f"the event message gives its sensor's size as {width}x{height}")
            if _any_outside(events.x, events.y, width, height):
                events = events[(events.x.view(np.uint16) < width) & (events.y.view(np.uint16) < height)]
        return Packet(
            events,
            (width, height),
            stamp,
            frame_id,
            arrival,
            host_stamped=self._packed,
            until=found.until,
            triggers=found.triggers,
            lost=lost,
            shed=shed,
            invalid=found.unknown + len(found.events) - len(events),
        )

    def _unpack(self, reader: WireReader, stamp: int) -> tuple[Decoded, int, int]:
        sequence, time_base = reader.number("Q"), reader.number("Q")
        encoding, big_endian, data = reader.text(), reader.number("B"), reader.blob()
        if encoding not in _ENCODINGS:
            raise HftrackError(f"the event encoding {encoding!r} is not one of {', '.join(_ENCODINGS)}")
        word, unit = _ENCODINGS[encoding]
        if len(data) % unit:
            raise HftrackError(f"{len(data)} bytes are not a whole number of {encoding} words")
        if time_base >= 2**62:
            raise HftrackError(f"the event message's time base, {time_base} ns, is not a time")
        words = np.frombuffer(data, f"{'>' if big_endian else '<'}u{word}")
        if big_endian or not words.flags.aligned:
            words = words.astype(f"=u{word}")
            words.flags.writeable = False  # or numba would compile each loop a second time
        lost = self._follow(sequence, stamp)
        words, shed = self._shedder.thin(words, *_MASKED[encoding]) if encoding in _MASKED else (words, 0)
        found = self._evt3.decode(words) if encoding == "evt3" else _STATELESS[encoding](words, time_base)
        self._shedder.note(found.events.t, shed)
        return found, lost, shed

    def _follow(self, sequence: int, stamp: int) -> int:
        """Count the messages missed since the last, and keep the EVT 3.0 state in step."""
        (last_sequence, last_stamp), self._last = self._last or (sequence, stamp), (sequence, stamp)
        if sequence < last_sequence or (sequence == last_sequence and stamp < last_stamp - SECOND // 10):
            self._evt3 = Evt3()  # a restart or a looping bag, which would otherwise pass for a counter wrap
        elif sequence > last_sequence + 1:
            self._evt3.resync()
            return sequence - last_sequence - 1
        return 0


@jit
def _any_outside(x: np.ndarray, y: np.ndarray, width: int, height: int) -> bool:
    right = bottom = np.uint16(0)
    for i in range(len(x)):
        right, bottom = max(right, np.uint16(x[i])), max(bottom, np.uint16(y[i]))  # negative is huge
    return bool(right >= width or bottom >= height)


def compile_decoders() -> None:
    """Compile the decoding loops now, so that the first message does not wait for them."""
    words = np.frombuffer(bytes(2), np.uint16)
    Evt3().decode(words)
    events = libcaer_cmp.decode(words, 0).events
    _any_outside(events.x, events.y, 1, 1)
    compile_shedding(words, evt3.YIELDS)
